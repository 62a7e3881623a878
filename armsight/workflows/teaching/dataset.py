"""Split the teaching frames into blocks, for training, cross-validation and a held-back test."""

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
"""Frames are split by stretches of time, since neighbouring frames are nearly the same."""
HELD_BACK = (2, 9)
"""The blocks that no network trains on: an early and a late one, in different folds."""
MOST_SAMPLES = 360
MOST_SAMPLE_BYTES = 350e6
FEWEST_FRAMES = 3


@dataclass(frozen=True, eq=False)
class LoggedVideo:
    """One recording's frames, each with its time, its joints (NaN outside the log) and its block."""

    recording: Recording
    times: Array
    joints: Array
    blocks: Array

    @property
    def is_video(self) -> bool:
        """Whether it is a video, and not a set of photographs."""
        return not self.recording.footage.is_stills


@dataclass(frozen=True)
class TeachingSet:
    """All recordings that a station is taught from."""

    videos: list[LoggedVideo]

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> Self:
        """Cut recordings into blocks of equal length.

        Raises:
            ArmsightError: Too few frames have joint values.
        """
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
        """Keep only the videos of these recordings, and take their logs."""
        logs = {id(recording.footage): recording.log for recording in recordings}
        kept = [video for video in self.videos if id(video.recording.footage) in logs]
        return replace(
            self, videos=[replace(one, joints=logs[id(one.recording.footage)].at(one.times)) for one in kept]
        )

    @property
    def postures(self) -> Array:
        """The joints of all frames that have them, shaped (frames, joints)."""
        joints = np.concatenate([video.joints for video in self.videos])
        return joints[np.isfinite(joints).all(axis=1)]

    def is_held_back(self, block: int) -> bool:
        """Say whether a block is kept from training. Of a few photographs none can be spared."""
        return block in HELD_BACK and sum(len(video.times) for video in self.videos) >= BLOCKS

    def samples(self, rectifier: Rectifier, progress: Progress) -> tuple[list[Sample], float]:
        """Read the recordings. Return evenly spread frames in the working view, and the videos' least noise."""
        most = min(MOST_SAMPLES, MOST_SAMPLE_BYTES / (3 * rectifier.pinhole.width * rectifier.pinhole.height))
        total = sum(len(video.times) for video in self.videos)
        every = int(np.ceil(len(self.postures) / most))
        samples = []
        done = 0
        noise = NoiseMeter()
        for number, video in enumerate(self.videos):
            logged = np.isfinite(video.joints).all(axis=1)
            wanted = logged & (np.cumsum(logged) % every == 1 % every)
            for index, frame in enumerate(video.recording.footage.frames()):
                if video.is_video:
                    noise.add(frame.image, frame.time)
                if wanted[index]:
                    block = int(video.blocks[index])
                    image = rectifier.rectify(frame.image)
                    samples.append(Sample(image, video.joints[index], block % FOLDS, self.is_held_back(block), number))
                done += 1
                progress("Reading the recordings", done / total)
        return samples, noise.least
