"""Find the arm with no posture to start from: the detector proposes postures, and the snakes decide among them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from armsight.geometry.arm import joint_units
from armsight.perception.detection.schedule import News
from armsight.perception.detection.search import Search
from armsight.perception.frame.pyramid import FramePyramid
from armsight.perception.model import CameraModel
from armsight.perception.posture_prior import PosturePrior
from armsight.perception.snakes.fit import SnakeFit
from armsight.perception.snakes.snakes import Snakes
from armsight.perception.snakes.update import Prior
from armsight.values import Array

_START_STD = 0.3
"""In radians: how far the snakes may take a proposal."""
_DISTINCT = 0.15
"""In radians. Postures that differ by less in every joint settle to the same fit."""
_LANDMARK_WEIGHT = 0.03
"""What a nat of the landmarks' mean log probability is worth in support. It decides only close calls."""
_CLOSE_CALL = 0.008
"""A posture with this much less merit than the best is e times less likely."""
_TWIN_SHARE = 0.03
"""A twin has its links within this share of the arm's length of the winner's, as with a hand turned by half a turn."""
_MOST_BLUR = 4.0
"""Only colours tell twins apart. Far from the taught postures they are guessed, so a call this much wider is close."""
_SAME_TOOL_POSE = 0.1
"""Three joints are a roll, a bend and a roll if mirroring them changes no entry of the tool's pose by more."""
_OPENINGS = 3


@dataclass(frozen=True, kw_only=True)
class _Budget:
    """How much each stage of a search tries."""

    candidates: int
    polished: int
    completion_attempts: int
    completions: int
    turned_joints: int
    turns: Array


_QUICK = _Budget(
    candidates=4, polished=1, completion_attempts=2, completions=5, turned_joints=1, turns=np.array([-0.6, 0.6, np.pi])
)
_THOROUGH = _Budget(
    candidates=24, polished=4, completion_attempts=6, completions=12, turned_joints=3, turns=np.arange(1, 8) * np.pi / 4
)


class Ambiguity(NamedTuple):
    """How far off a posture may be because others fitted almost as well."""

    covariance: Array | float = 0.0
    position_std: Array | float = 0.0
    """For each place in the arm's skeleton. A mirrored shoulder is far off in its joints, but not in these."""


class _Trial(NamedTuple):
    merit: float
    fit: SnakeFit


class Acquisition:
    """One search of one frame. A `thorough` one suits a photograph, which no later frame will correct."""

    def __init__(
        self,
        model: CameraModel,
        snakes: Snakes,
        posture_prior: PosturePrior,
        frame: FramePyramid,
        *,
        thorough: bool = False,
    ) -> None:
        self._arm = snakes.arm
        self._baseline = model.baseline
        self._snakes = replace(snakes, outvoted=None)
        self._posture_prior = posture_prior
        self._frame = frame
        self._budget = _THOROUGH if thorough else _QUICK
        heatmaps = model.detector.detect(frame, snakes.background)
        self._search = Search(snakes.arm, snakes.camera, model.detector, posture_prior, heatmaps)
        self._trials: list[_Trial] = []  # The best comes first.

    def news(self, current: SnakeFit | None) -> News:
        """Say what the detector sees that the current fit, if there is one, does not explain."""
        is_unexplained = self._search.unexplained(current.joints if current else None)
        is_on_hand = self._arm.tree.drivers[self._search.detector.links] >= self._arm.chain_joints[-1]
        return News(int(is_unexplained.sum()), int(is_unexplained[is_on_hand].sum()))

    def find(self, seed: int = 0, far: bool = True) -> SnakeFit:
        """Return the best fit that is found, however poor.

        Args:
            seed: Varies where links are sought, so that a search that failed is not just repeated.
            far: Whether to seek unsupported links far from the taught postures too.
        """
        budget = self._budget
        self._try(self._search.candidates(budget.candidates), (3, 2, 2, 1))
        self._try([trial.fit.joints for trial in self._trials[: budget.polished]], (1, 1))
        if far:
            for attempt in range(budget.completion_attempts):
                self._complete(seed, attempt)
        self._try(self._mirrored(self._best.joints), (2, 2, 1, 1))
        chain = self._arm.chain_joints
        hand = range(len(chain), len(self._arm.joints))
        for joint in (*chain[-budget.turned_joints :], *hand):
            self._try(self._turned(self._best.joints, joint), (2, 1, 1))
        return self._settle(self._best.joints, (1, 0, 0))

    def ambiguity(self, joints: Array) -> Ambiguity:
        """Measure how the other postures that were tried differ from `joints`, each weighted by how nearly it won."""
        arm = self._arm
        others = np.array([trial.fit.joints for trial in self._trials])
        merits = np.array([trial.merit for trial in self._trials])
        moves = np.linalg.norm(arm.skeleton(others) - arm.skeleton(joints), axis=2)
        is_twin = moves.max(axis=1) < _TWIN_SHARE * arm.length
        blur = np.where(is_twin, np.clip(self._posture_prior.remoteness(joints), 1, _MOST_BLUR), 1)
        weights = np.exp((merits - merits[0]) / (_CLOSE_CALL * blur))
        turns = arm.difference(others, joints)
        is_distinct = (np.abs(turns) > _DISTINCT * joint_units(arm)).any(axis=1)
        weights *= is_distinct / weights.sum()
        return Ambiguity((turns.T * weights) @ turns, np.sqrt(weights @ moves**2))

    def merit(self, fit: SnakeFit) -> float:
        """Score a fit by its support and, a little, by the landmarks, which also know of parts that it leaves out."""
        landmarks = self._search.score(fit.joints[None])[0] / len(self._search.detector.links)
        return fit.mean_support + _LANDMARK_WEIGHT * float(landmarks)

    @property
    def _best(self) -> SnakeFit:
        return self._trials[0].fit

    def _complete(self, seed: int, attempt: int) -> None:
        """Keep the joints that come well before the first unsupported link, and search for the rest again."""
        arm = self._arm
        supported = self._baseline.supported_links(self._best, arm.chain)
        missing = [link for link, is_shown in supported.items() if not is_shown]
        if not missing:
            return
        doubted = 1 + (seed + attempt) % 3
        trusted = max(0, arm.links[missing[0]].joint - doubted)
        search = replace(self._search, posture_prior=self._posture_prior.loosened(arm))
        starts = search.completions(self._best.joints, trusted, self._budget.completions, 10 * seed + attempt + 1)
        self._try(starts, (3, 2, 2, 1))

    def _try(self, starts: Iterable[Array], levels: tuple[int, ...]) -> None:
        for start in starts:
            fit = self._settle(start, levels)
            self._trials.append(_Trial(self.merit(fit), fit))
        self._trials.sort(key=lambda trial: -trial.merit)

    def _settle(self, start: Array, levels: tuple[int, ...]) -> SnakeFit:
        near = Prior.independent(start, _START_STD * joint_units(self._arm))
        return self._snakes.settle(self._frame, start, self._posture_prior.gaussian(start).times(near), levels)

    def _mirrored(self, joints: Array) -> Iterator[Array]:
        """Yield postures with a bend between two rolls made the other way round, whose outline is much the same."""
        arm = self._arm
        for roll in arm.chain_joints[:-2]:
            other = joints.copy()
            other[[roll, roll + 2]] += np.pi
            other[roll + 1] *= -1
            other = self._near_taught(other)
            if np.abs(arm.tool_pose(other) - arm.tool_pose(joints)).max() < _SAME_TOOL_POSE:
                yield other

    def _turned(self, joints: Array, joint: int) -> Iterator[Array]:
        """Yield other turns of a joint that an outline barely shows, or other openings of the hand."""
        if joint in self._arm.chain_joints:
            values = joints[joint] + self._budget.turns
        else:
            taught = self._posture_prior.examples[:, joint]
            values = np.linspace(taught.min(), taught.max(), _OPENINGS)
        for value in values:
            start = joints.copy()
            start[joint] = value
            start = self._near_taught(start)
            if abs(start[joint] - joints[joint]) > _DISTINCT * joint_units(self._arm)[joint]:
                yield start

    def _near_taught(self, joints: Array) -> Array:
        """Add the whole turns that bring each joint nearest to its taught mean, and keep it within its limits."""
        mean = self._posture_prior.mean
        return np.clip(mean + self._arm.difference(joints, mean), self._arm.lower, self._arm.upper)
