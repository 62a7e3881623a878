"""Watch the teaching recordings as if they were new, to learn how large the errors are, and to report them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from armsight.agent.agent import Agent
from armsight.agent.station import Station
from armsight.calibration.checks.objections import Objection
from armsight.calibration.observations.survey import names
from armsight.description.arsom import Arsom
from armsight.geometry.arm import Arm
from armsight.perception.model import PerceptionModel
from armsight.perception.training.samples import FOLDS
from armsight.perception.uncertainty import Uncertainty
from armsight.values import Array, Interpretation, Progress
from armsight.workflows.teaching.dataset import BLOCKS, LoggedVideo, TeachingSet

MOST_FRAMES = 1800
MOST_STILLS = 12
WIDEST_MISS = 0.04
"""A frame is tracked rightly if its links are, on average, within this share of the arm's length of the log's."""
MOST_DISAGREEING = 0.3
TRIED_SHARE = 0.6
"""How many frames the finished station is tried on, as a share of those that were rehearsed."""
_STRIDE = 5
"""It has no factor in common with `BLOCKS`."""


@dataclass(frozen=True, eq=False)
class ValidatedFrame:
    lesson: LoggedVideo
    index: int
    seen: Interpretation
    held_back: bool
    image: Array | None
    """Kept for the middle frame of each stretch."""

    @property
    def truth(self) -> Array:
        return self.lesson.joints[self.index]


def rehearse(
    dataset: TeachingSet, folds: Sequence[PerceptionModel], arsom: Arsom | None, effort: float, progress: Progress
) -> list[ValidatedFrame]:
    """Watch the start of each block from nothing, with an appearance and a background that were learned without it."""

    def agent(lesson: LoggedVideo, block: int) -> Agent:
        return Agent(folds[block % FOLDS], arsom if lesson.is_video else None)

    stretches = [(lesson, block, indices[:most]) for lesson, block, indices, most in _blocks(dataset, effort)]
    return _watch(dataset, stretches, agent, partial(progress, "Rehearsing"))


def try_out(dataset: TeachingSet, station: Station, effort: float, progress: Progress) -> list[ValidatedFrame]:
    """Watch a stretch of each block as `armsight watch` would: with the finished station, from a cold start.

    The stretches begin at evenly spread places in their blocks, lest all show the same part of a repeated task.
    """
    stretches = []
    for lesson, block, indices, most in _blocks(dataset, effort):
        count = max(int(TRIED_SHARE * most), 1)
        start = max(len(indices) - count, 0) * (_STRIDE * block % BLOCKS) // (BLOCKS - 1)
        stretches.append((lesson, block, indices[start : start + count]))
    tell = partial(progress, "Trying the station")
    return _watch(dataset, stretches, lambda lesson, _: station.agent(stills=not lesson.is_video), tell)


def disagreement(arm: Arm, frames: Sequence[ValidatedFrame]) -> Objection | None:
    """Object to a station that sees, in its own teaching videos, other postures than their logs have."""
    tracked = [
        (frame.seen.posture.joints, frame.truth) for frame in frames if frame.seen.posture and frame.lesson.is_video
    ]
    if not tracked:
        return None
    seen, logged = (arm.skeleton(joints) for joints in np.swapaxes(tracked, 0, 1))
    share = np.mean(np.linalg.norm(seen - logged, axis=-1).mean(axis=-1) > WIDEST_MISS * arm.length)
    if share < MOST_DISAGREEING:
        return None
    return Objection(
        cause="wrong log",
        where=names(list({id(frame.lesson): frame.lesson.recording for frame in frames}.values())),
        reason=f"the taught station sees another posture than the log has in {share:.0%} of the frames",
        remedy="Check that the log is from these recordings and this URDF. If you know its columns, give a mapping.",
    )


def measure_uncertainty(model: PerceptionModel, frames: Sequence[ValidatedFrame]) -> Uncertainty:
    tracked = [(frame.seen.posture, frame.truth) for frame in frames if frame.seen.posture]
    errors = np.array([model.arm.difference(posture.joints, truth) for posture, truth in tracked])
    covariances = np.array([posture.covariance for posture, _ in tracked]) / model.uncertainty.scale
    return Uncertainty.measured(errors.reshape(-1, len(model.arm.joints)), covariances)


def seen_joints(lesson: LoggedVideo, frames: Sequence[ValidatedFrame]) -> Array:
    joints = np.full_like(lesson.joints, np.nan)
    for frame in frames:
        if frame.lesson is lesson and frame.seen.posture:
            joints[frame.index] = frame.seen.posture.joints
    return joints


def _blocks(dataset: TeachingSet, effort: float) -> Iterator[tuple[LoggedVideo, int, Array, int]]:
    """Each block's frames in the recording that has most of them, and how many of them may be watched."""
    for block in range(BLOCKS):
        lesson = max(dataset.lessons, key=lambda lesson: np.count_nonzero(lesson.blocks == block))
        most = max(30, int(MOST_FRAMES * min(effort, 1))) if lesson.is_video else MOST_STILLS
        indices = np.flatnonzero(lesson.blocks == block)
        if len(indices):
            yield lesson, block, indices, most // BLOCKS


def _watch(
    dataset: TeachingSet,
    stretches: Sequence[tuple[LoggedVideo, int, Array]],
    new_agent: Callable[[LoggedVideo, int], Agent],
    tell: Callable[[float], None],
) -> list[ValidatedFrame]:
    frames = []
    for done, (lesson, block, indices) in enumerate(stretches):
        agent = new_agent(lesson, block)
        with closing(lesson.recording.footage.frames(start=lesson.times[indices[0]])) as footage:
            for index, frame in zip(indices, islice(footage, len(indices)), strict=False):
                seen = agent.interpret(frame.image, frame.time)
                image = frame.image if index == indices[len(indices) // 2] else None
                if np.isfinite(lesson.joints[index]).all():
                    frames.append(ValidatedFrame(lesson, index, seen, dataset.is_held_back(block), image))
        tell((done + 1) / len(stretches))
    return frames
