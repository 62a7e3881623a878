"""Which teaching frames serve what: learning, rehearsing, or being held back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from armsight.errors import ArmsightError
from armsight.perception.frame.change import NoiseMeter
from armsight.perception.frame.rectifier import Rectifier
from armsight.perception.training.samples import FOLDS, Sample
from armsight.recordings.recording import Recording
from armsight.values import Array, Progress

BLOCKS = 12
HELD_BACK = (2, 9)
MOST_SAMPLES = 360
MOST_SAMPLE_BYTES = 350e6
FEWEST_FRAMES = 3


@dataclass(frozen=True, eq=False)
class LoggedVideo:
    """One recording's frames, cut into the blocks that all recordings share."""

    recording: Recording
    times: Array
    joints: Array
    blocks: Array

    @property
    def is_video(self) -> bool:
        return not self.recording.footage.is_stills


@dataclass(frozen=True)
class TeachingSet:
    lessons: list[LoggedVideo]

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> Self:
        times = [recording.footage.times() for recording in recordings]
        ends = np.cumsum([len(part) for part in times])
        blocks = np.split(np.arange(ends[-1]) * min(BLOCKS, ends[-1]) // ends[-1], ends[:-1])
        parts = zip(recordings, times, blocks, strict=True)
        dataset = cls([LoggedVideo(one, at, one.log.at(at), block) for one, at, block in parts])
        if len(dataset.postures) < FEWEST_FRAMES:
            raise ArmsightError(
                f"{recordings[0].footage.path} gives {len(dataset.postures)} frames with joint values, but teaching "
                f"takes at least {FEWEST_FRAMES}. Record a minute of video, or more photographs."
            )
        return dataset

    def with_logs_of(self, recordings: Sequence[Recording]) -> Self:
        """Keep only the lessons of these recordings, and take their logs."""
        logs = {id(recording.footage): recording.log for recording in recordings}
        kept = [lesson for lesson in self.lessons if id(lesson.recording.footage) in logs]
        return replace(
            self, lessons=[replace(one, joints=logs[id(one.recording.footage)].at(one.times)) for one in kept]
        )

    @property
    def postures(self) -> Array:
        joints = np.concatenate([lesson.joints for lesson in self.lessons])
        return joints[np.isfinite(joints).all(axis=1)]

    def is_held_back(self, block: int) -> bool:
        """Of a few photographs none can be spared."""
        return block in HELD_BACK and sum(len(lesson.times) for lesson in self.lessons) >= BLOCKS

    def samples(self, view: Rectifier, progress: Progress) -> tuple[list[Sample], float]:
        """Frames spread evenly, and the least noise that the videos show."""
        most = min(MOST_SAMPLES, MOST_SAMPLE_BYTES / (3 * view.pinhole.width * view.pinhole.height))
        total = sum(len(lesson.times) for lesson in self.lessons)
        every = int(np.ceil(len(self.postures) / most))
        samples = []
        done = 0
        noise = NoiseMeter()
        for number, lesson in enumerate(self.lessons):
            logged = np.isfinite(lesson.joints).all(axis=1)
            wanted = logged & (np.cumsum(logged) % every == 1 % every)
            for index, frame in enumerate(lesson.recording.footage.frames()):
                if lesson.is_video:
                    noise.add(frame.image, frame.time)
                if wanted[index]:
                    block = int(lesson.blocks[index])
                    image = view.rectify(frame.image)
                    samples.append(Sample(image, lesson.joints[index], block % FOLDS, self.is_held_back(block), number))
                progress("Reading the recordings", (done := done + 1) / total)
        return samples, noise.least
