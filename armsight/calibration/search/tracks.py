"""Search for the camera and the discrete part of the correction that together explain the tracks.

Each hypothesis gets a camera from nothing and a short fit of its zeros. The best one's neighbours, which differ from
it by one sign, one turn of a joint or one swap of columns, are tried next, until none of them is better.

Tracks on something else, such as a second arm, draw a camera from nothing towards them. So while many tracks are
unexplained, the best hypothesis gets its camera once more, from those that it explains best.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from armsight.calibration.observations.survey import spread
from armsight.calibration.observations.tracks import travels
from armsight.calibration.parameters import POSE, Estimate, Hypothesis
from armsight.calibration.search.viewpoints import poses_towards, random_rotations
from armsight.calibration.terms.tracks import TrackTerm
from armsight.geometry.arm import Arm
from armsight.values import Array

TURN_PENALTY = 6.0
SWAP_PENALTY = 4.0
"""For columns that have only numbers. Named columns are seldom swapped, and pay twice."""
MOST_TRIES = 110
"""Hypotheses that are fitted in all, which bounds the time that a wrong log takes."""
NEARLY_RIGHT = 0.6
"""With this share of the tracks explained, the camera is about right, and so are the joints near the base."""
SMALL_ZERO = np.radians(10)
"""A larger zero may be making up for swapped columns."""
SEARCH_SCALE_PX = 1.0

_SEARCHED_TRACKS = 120
_LIKELIEST_SHARE = 0.3
_SEARCHED_POINTS = np.array([0, 2, 5, 7])
_ROTATIONS = 1500
_DISTINCT_RADIANS = 0.5


class Candidate(NamedTuple):
    """An estimate, with its cost over all tracks."""

    cost: float
    estimate: Estimate


class TrackSearch:
    """A greedy search over hypotheses, each fitted to a sample of the tracks."""

    def __init__(self, tracks: TrackTerm, free: Array) -> None:
        rng = np.random.default_rng(0)
        self.arm = tracks.arm
        self._free = free
        self._tracks = tracks
        self._few = tracks.subset(rng.permutation(len(tracks))[:_SEARCHED_TRACKS], _SEARCHED_POINTS)
        self._rotations = random_rotations(self.arm.up, _ROTATIONS, rng)
        self._tried: dict[tuple[float, ...], Candidate] = {}
        self._sifted: set[tuple[float, ...]] = set()

    def run(self, starts: Sequence[Estimate], *, is_posed: bool, may_change: bool) -> list[Candidate]:
        """Fit `starts`, and if the log `may_change` their neighbours too. The best candidate comes first."""
        for start in starts:
            self._try(self._few, start, cameras=4, is_posed=is_posed)
        self._try_without_strays()
        unchanged = self._ranked()[0].estimate
        expanded: set[tuple[Hypothesis, bool]] = set()
        while may_change and len(self._tried) < MOST_TRIES:
            best, *others = (candidate.estimate for candidate in self._ranked())
            is_near = self._few.explained(best).mean() >= NEARLY_RIGHT
            is_plain = not best.hypothesis.penalty and np.abs(best.values[best.layout.zeros]).max() < SMALL_ZERO
            moves = [(best, False)]
            if not (is_near and is_plain):
                moves.append((unchanged, True))
            if not is_near:
                moves += [*((second, False) for second in others[:1]), (best, True)]
            moves = [(leader, is_far) for leader, is_far in moves if (leader.hypothesis, is_far) not in expanded]
            if not moves:
                break
            leader, is_far = moves[0]
            expanded.add((leader.hypothesis, is_far))
            for neighbour in self._far_neighbours(leader) if is_far else flips(self.arm, leader):
                if neighbour.hypothesis.key not in self._tried and len(self._tried) < MOST_TRIES:
                    self._try(self._few, neighbour, cameras=1 if is_near else 2, is_posed=True)
            self._try_without_strays()
        return self._ranked()

    def _try_without_strays(self) -> None:
        best = self._ranked()[0].estimate
        if best.hypothesis.key in self._sifted or self._few.explained(best).mean() >= NEARLY_RIGHT:
            return
        self._sifted.add(best.hypothesis.key)
        misses = self._tracks.assign(best, SEARCH_SCALE_PX).errors / travels(self._tracks.pixels)
        likeliest = np.sort(misses.argsort()[: max(round(_LIKELIEST_SHARE * len(misses)), _SEARCHED_TRACKS // 4)])
        chosen = likeliest[spread(len(likeliest), _SEARCHED_TRACKS)]
        self._try(self._tracks.subset(chosen, _SEARCHED_POINTS), best, cameras=2, is_posed=False)

    def _ranked(self) -> list[Candidate]:
        return sorted(self._tried.values(), key=lambda candidate: candidate.cost)

    def _try(self, few: TrackTerm, start: Estimate, cameras: int, is_posed: bool) -> None:
        assumed = start.with_values(np.arange(start.layout.delays[0]), 0.0)
        rough = [few.refine(guess, np.array(POSE), 8.0, 4) for guess in self._cameras(few, assumed, 2 * cameras)]
        rough = sorted(rough, key=lambda guess: few.cost(guess, 8.0))[:cameras] + [start] * is_posed
        closer = [few.refine(guess, self._free, 4.0, 6) for guess in rough]
        closer = sorted(closer, key=lambda guess: few.cost(guess, 4.0))[: (cameras + 1) // 2]
        fitted = [few.refine(few.refine(guess, self._free, 2.0, 5), self._free, SEARCH_SCALE_PX, 6) for guess in closer]
        candidates = [Candidate(self._tracks.cost(guess, SEARCH_SCALE_PX), guess) for guess in fitted]
        key = start.hypothesis.key
        candidates += [self._tried[key]] if key in self._tried else []
        self._tried[key] = min(candidates, key=lambda candidate: candidate.cost)

    def _cameras(self, few: TrackTerm, start: Estimate, count: int) -> Iterator[Estimate]:
        """Distinct cameras under which the wrist moves in the directions that the tracks take."""
        arm = self.arm
        poses = few.link_poses(start)[:, :, arm.tool_link]
        wrist = poses[..., :3, :3] @ arm.link_centres[arm.tool_link] + poses[..., :3, 3]
        pivot = wrist.mean(axis=(0, 1))
        plane = few.rays(start.camera)[0]
        middles = plane.mean(axis=1)
        flows = plane[:, -1] - plane[:, 0]
        matrices = self._rotations.as_matrix()
        moves = (wrist[:, -1] - wrist[:, 0]) @ matrices.transpose(0, 2, 1)
        expected = moves[..., :2] - middles * moves[..., 2:]
        lengths = np.linalg.norm(expected, axis=-1) + 1e-6 * arm.length
        seen_lengths = np.linalg.norm(flows, axis=-1) + 1e-6
        cosines = (expected * flows).sum(axis=-1) / (lengths * seen_lengths)
        scores = -np.log(1.05 - cosines).mean(axis=1)
        for _ in range(count):
            best = int(scores.argmax())
            agrees = cosines[best] >= np.median(cosines[best])
            depth = max(float(np.median((lengths[best] / seen_lengths)[agrees])), 0.1 * arm.length)
            offsets = (wrist.mean(axis=1) - pivot)[agrees] @ matrices[best].T
            across = np.median(middles[agrees] * (depth + offsets[:, 2:]) - offsets[:, :2], axis=0)
            pose = poses_towards(self._rotations[[best]], pivot, np.append(across, depth))[0]
            yield replace(start, pose=pose, pivot=pivot)
            traces = np.einsum("nij,ij->n", matrices, matrices[best])
            scores[traces > 1 + 2 * np.cos(_DISTINCT_RADIANS)] = -np.inf

    def _far_neighbours(self, estimate: Estimate) -> Iterator[Estimate]:
        """A quarter or a half turn of one joint, or two columns swapped."""
        hypothesis = estimate.hypothesis
        assumed = hypothesis.correction
        joints = self.arm.chain_joints
        for joint in joints[1:-1]:
            for turn in () if self.arm.slides[joint] else (np.pi / 2, -np.pi / 2):
                turned = hypothesis.changed(joint, assumed.gains[joint], assumed.offsets[joint] + turn, TURN_PENALTY)
                yield estimate.reading(joint, turned)
        penalty = hypothesis.penalty + SWAP_PENALTY * (1 + hypothesis.convention.is_ordered)
        for order in _other_orders(joints, len(assumed.sources), hypothesis.convention.is_ordered):
            swapped = replace(assumed, sources=assumed.sources[order])
            afresh = estimate.with_values(np.r_[estimate.layout.zeros, estimate.layout.scales], 0.0)
            anchors = hypothesis.anchors[order]
            yield replace(afresh, hypothesis=replace(hypothesis, correction=swapped, anchors=anchors, penalty=penalty))


def flips(arm: Arm, estimate: Estimate) -> Iterator[Estimate]:
    """The same estimate with one joint's sign changed, for each joint from the base to the tool."""
    for joint in arm.chain_joints:
        yield estimate.reading(joint, estimate.hypothesis.flipped(joint))


def _other_orders(joints: Sequence[int], count: int, is_ordered: bool) -> Iterator[Array]:
    """Named columns are tried with neighbours swapped; numbered ones backwards, and with any two swapped."""
    pairs = list(pairwise(joints) if is_ordered else combinations(joints, 2))
    for chosen in pairs if is_ordered else [tuple(joints), *pairs]:
        order = np.arange(count)
        order[list(chosen)] = chosen[::-1]
        yield order
