"""Watch the teaching recordings as if they were new, to learn how large the errors are."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

import numpy as np

from armsight.agent.agent import Agent
from armsight.description.arsom import Arsom
from armsight.perception.learning.samples import FOLDS
from armsight.perception.senses import Senses
from armsight.perception.uncertainty import Uncertainty
from armsight.values import Array, Interpretation, Progress
from armsight.workflows.teaching.syllabus import BLOCKS, Lesson, Syllabus

MOST_FRAMES, MOST_STILLS = 1800, 12


@dataclass(frozen=True, eq=False)
class Rehearsed:
    lesson: Lesson
    index: int
    seen: Interpretation
    held_back: bool
    image: Array | None
    """Kept for the middle frame of each stretch."""

    @property
    def truth(self) -> Array:
        return self.lesson.joints[self.index]


def rehearse(
    syllabus: Syllabus, folds: Sequence[Senses], arsom: Arsom | None, effort: float, progress: Progress
) -> list[Rehearsed]:
    """Each block is watched from nothing, with an appearance and a background that were learned without it."""
    stretches, frames = list(_stretches(syllabus, effort)), []
    for done, (lesson, block, indices) in enumerate(stretches):
        agent = Agent(folds[block % FOLDS], arsom if lesson.is_video else None)
        with closing(lesson.recording.footage.frames(start=lesson.times[indices[0]])) as footage:
            for index, frame in zip(indices, islice(footage, len(indices)), strict=False):
                seen, is_middle = agent.interpret(frame.image, frame.time), index == indices[len(indices) // 2]
                if np.isfinite(lesson.joints[index]).all():
                    frames.append(
                        Rehearsed(lesson, index, seen, syllabus.is_held_back(block), frame.image if is_middle else None)
                    )
        progress("Rehearsing", (done + 1) / len(stretches))
    return frames


def measure_uncertainty(senses: Senses, frames: Sequence[Rehearsed]) -> Uncertainty:
    tracked = [(frame.seen.posture, frame.truth) for frame in frames if frame.seen.posture]
    errors = np.array([senses.arm.difference(posture.joints, truth) for posture, truth in tracked])
    covariances = np.array([posture.covariance for posture, _ in tracked]) / senses.uncertainty.scale
    return Uncertainty.measured(errors.reshape(-1, len(senses.arm.joints)), covariances)


def seen_joints(lesson: Lesson, frames: Sequence[Rehearsed]) -> Array:
    joints = np.full_like(lesson.joints, np.nan)
    for frame in frames:
        if frame.lesson is lesson and frame.seen.posture:
            joints[frame.index] = frame.seen.posture.joints
    return joints


def _stretches(syllabus: Syllabus, effort: float) -> Iterator[tuple[Lesson, int, Array]]:
    """The start of each block, in the recording that has most of it."""
    for block in range(BLOCKS):
        lesson = max(syllabus.lessons, key=lambda lesson: np.count_nonzero(lesson.blocks == block))
        most = max(30, int(MOST_FRAMES * min(effort, 1))) if lesson.is_video else MOST_STILLS
        if len(indices := np.flatnonzero(lesson.blocks == block)[: most // BLOCKS]):
            yield lesson, block, indices
