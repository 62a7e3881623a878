"""Find the arm with no posture to start from: the detector proposes, and the snakes decide."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armsight.geometry.arm import joint_units
from armsight.perception.detection.search import Search
from armsight.perception.model import PerceptionModel
from armsight.perception.snakes.snakes import FramePyramid, Prior, SnakeFit, Snakes
from armsight.values import Array

QUICK, THOROUGH = 4, 24
"""How many of the detector's candidates the snakes try, in a video and in a photograph."""
_LANDMARK_WEIGHT = 0.03
_CLOSE_CALL = 0.008
_TWIN_SHARE = 0.03
"""A twin has its links within this share of the arm's length of the winner's, as with a hand turned by half a turn."""
_MOST_BLUR = 4.0
"""Only colours tell twins apart. Far from the taught postures they are guessed, so a call this much wider is close."""


class Ambiguity(NamedTuple):
    covariance: Array | float = 0.0
    spreads: Array | float = 0.0
    """Of each place in the arm's skeleton. A mirrored shoulder is far off in its joints, but not in these."""


class Acquisition:
    def __init__(
        self, model: PerceptionModel, snakes: Snakes, picture: FramePyramid, *, thorough: bool = False
    ) -> None:
        self._arm, self._posture_prior, self._snakes, self._picture = model.arm, model.posture_prior, snakes, picture
        self._search = Search(model.arm, snakes.camera, model.camera_model.detector, model.posture_prior)
        self._sighting = model.camera_model.detector.detect(picture.levels[0], picture.gain, snakes.background)
        self._baseline, self._thorough = model.camera_model.baseline, thorough
        self._tried: list[tuple[float, SnakeFit]] = []

    def find(self, seed: int = 0, far: bool = True) -> SnakeFit:
        """With `far`, links that are not borne out are sought far from the habits too, in places that `seed` varies."""
        self._try(self._search.candidates(self._sighting, THOROUGH if self._thorough else QUICK), (3, 2, 2, 1))
        self._try([fit.joints for _, fit in self._tried[: 4 if self._thorough else 1]], (1, 1))
        for attempt in range(far * (6 if self._thorough else 2)):
            self._complete(seed, attempt)
        self._try(self._mirrored(self._best.joints), (2, 2, 1, 1))
        chain = self._arm.chain_joints
        for joint in (*chain[-3 if self._thorough else -1 :], *range(len(chain), len(self._arm.joints))):
            self._try(self._turned(self._best.joints, joint), (2, 1, 1))
        return self._settle(self._best.joints, (1, 0, 0))

    def ambiguity(self, joints: Array) -> Ambiguity:
        """How the other postures that were tried differ from `joints`, each weighted by how nearly it won."""
        arm = self._arm
        others = np.array([fit.joints for _, fit in self._tried])
        moves = np.linalg.norm(arm.skeleton(others) - arm.skeleton(joints), axis=2)
        is_twin = moves.max(axis=1) < _TWIN_SHARE * arm.length
        blur = np.where(is_twin, np.clip(self._posture_prior.remoteness(joints), 1, _MOST_BLUR), 1)
        shortfalls = self._tried[0][0] - np.array([merit for merit, _ in self._tried])
        weights = np.exp(-shortfalls / (_CLOSE_CALL * blur))
        turns = arm.difference(others, joints)
        weights *= (np.abs(turns) > 0.15 * joint_units(arm)).any(axis=1) / weights.sum()
        return Ambiguity((turns.T * weights) @ turns, np.sqrt(weights @ moves**2))

    def merit(self, fit: SnakeFit) -> float:
        """The snakes' support, with a say for the landmarks, which also know of parts that a posture leaves out."""
        landmarks = self._search.score(self._sighting, fit.joints[None])[0] / len(self._sighting.absent)
        return fit.mean_support + _LANDMARK_WEIGHT * float(landmarks)

    @property
    def _best(self) -> SnakeFit:
        return self._tried[0][1]

    def _complete(self, seed: int, attempt: int) -> None:
        """Keep the joints that come well before the first missing link, and search for the rest again."""
        arm, best = self._arm, self._best
        missing = [link for link, is_shown in self._baseline.supported_links(best, arm.chain).items() if not is_shown]
        if missing:
            trusted = max(0, arm.links[missing[0]].joint - 1 - (seed + attempt) % 3)
            search, count = (
                replace(self._search, posture_prior=self._posture_prior.loosened(arm)),
                12 if self._thorough else 5,
            )
            starts = search.completions(self._sighting, best.joints, trusted, count, 10 * seed + attempt + 1)
            self._try(starts, (3, 2, 2, 1))

    def _try(self, starts: Iterable[Array], levels: tuple[int, ...]) -> None:
        fits = [self._settle(start, levels) for start in starts]
        self._tried = sorted([*self._tried, *((self.merit(fit), fit) for fit in fits)], key=lambda pair: -pair[0])

    def _settle(self, start: Array, levels: tuple[int, ...]) -> SnakeFit:
        near = Prior(start, np.diag((0.3 * joint_units(self._arm)) ** -2))
        return self._snakes.settle(self._picture, start, self._posture_prior.prior(start).with_(near), levels)

    def _mirrored(self, joints: Array) -> Iterator[Array]:
        """A bend between two rolls can be made the other way round, and the outline is much the same."""
        arm = self._arm
        for roll in arm.chain_joints[:-2]:
            other = joints.copy()
            other[roll : roll + 3] = joints[roll] + np.pi, -joints[roll + 1], joints[roll + 2] + np.pi
            other = self._habitual_turn(other)
            if np.abs(arm.tool_pose(other) - arm.tool_pose(joints)).max() < 0.1:
                yield other

    def _turned(self, joints: Array, joint: int) -> Iterator[Array]:
        """Other turns of a joint that an outline barely shows, or other openings of the hand."""
        arm, taught = self._arm, self._posture_prior.examples[:, joint]
        if joint not in arm.chain_joints:
            values = np.linspace(taught.min(), taught.max(), 3)
        else:
            values = joints[joint] + (np.arange(1, 8) * np.pi / 4 if self._thorough else np.array([-0.6, 0.6, np.pi]))
        for value in values:
            start = self._habitual_turn(np.where(np.arange(len(joints)) == joint, value, joints))
            if abs(start[joint] - joints[joint]) > 0.15 * joint_units(arm)[joint]:
                yield start

    def _habitual_turn(self, joints: Array) -> Array:
        arm, mean = self._arm, self._posture_prior.mean
        return np.clip(mean + arm.difference(joints, mean), arm.lower, arm.upper)
