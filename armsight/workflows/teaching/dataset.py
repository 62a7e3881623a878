"""Split the teaching frames into blocks, for training, cross-validation and a held-back test."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from armsight.errors import ArmsightError
from armsight.parallel import side_by_side
from armsight.perception.frame.change import NOISELESS_S, NoiseMeter
from armsight.perception.frame.rectifier import Rectifier
from armsight.perception.training.samples import FOLDS, Sample
from armsight.recordings.footage.base import Frame
from armsight.recordings.recording import Recording
from armsight.values import Array, Progress

BLOCKS = 12
"""Frames are split by stretches of time, since neighbouring frames are nearly the same."""
HELD_BACK = (2, 9)
"""The blocks that no network trains on: an early and a late one, in different folds."""
MOST_SAMPLES = 360
MOST_SAMPLE_BYTES = 350e6
FEWEST_FRAMES = 3
MOST_READ = 6000
"""Of more frames of video than this, only stretches are decoded."""
_STRETCHES = 2 * BLOCKS
_SHORTEST_STRETCH_S = 2 * NOISELESS_S
_GOLDEN_RATIO = (5**0.5 - 1) / 2
"""Its multiples spread the stretches' places evenly, lest all show the same part of a repeated task."""
_ROUNDING_S = 5e-6
_STAGE = "Reading the recordings"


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

    def frames(self, indices: Array) -> Iterator[tuple[int, Frame]]:
        """Yield the undamaged frames from the first of these indices to the last, each with its index."""
        with closing(self.recording.footage.frames(start=self.times[indices[0]])) as frames:
            for frame in frames:
                index = int(np.searchsorted(self.times, frame.time - _ROUNDING_S))
                if index > indices[-1]:
                    return
                yield index, frame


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
        times = [recording.footage.listed_times() for recording in recordings]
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
        stretches = self._stretches()
        logged = [
            indices[np.isfinite(self.videos[number].joints[indices]).all(axis=1)] for number, indices in stretches
        ]
        counts = np.cumsum([0, *map(len, logged)])
        every = int(np.ceil(counts[-1] / most))
        jobs = [
            partial(self._read, rectifier, *stretch, indices[-before % every :: every])
            for stretch, indices, before in zip(stretches, logged, counts, strict=False)
        ]
        parts, noises = zip(*side_by_side(jobs, progress, _STAGE), strict=True)
        least_noise = min((noise for noise in noises if noise is not None), default=0.0)
        return [sample for part in parts for sample in part], least_noise

    def _stretches(self) -> list[tuple[int, Array]]:
        """Choose what to decode. Each stretch is a video's number, and the indices of some frames in a row."""
        total = sum(len(video.times) for video in self.videos)
        stretches: list[tuple[int, Array]] = []
        for number, video in enumerate(self.videos):
            logged = np.flatnonzero(np.isfinite(video.joints).all(axis=1))
            if total <= MOST_READ or not video.is_video:
                stretches.append((number, np.arange(len(video.times))))
            elif len(logged):
                fewest = int(np.searchsorted(video.times, _SHORTEST_STRETCH_S)) + 2
                for part in np.array_split(logged, int(np.ceil(_STRETCHES * len(logged) / total))):
                    count = max(len(part) * MOST_READ // total, fewest)
                    first = int(max(len(part) - count, 0) * (len(stretches) * _GOLDEN_RATIO % 1))
                    stretches.append((number, part[first : first + count]))
        return stretches

    def _read(
        self, rectifier: Rectifier, number: int, indices: Array, wanted: Array, progress: Progress
    ) -> tuple[list[Sample], float | None]:
        """Return the samples of the `wanted` frames, and the least noise if the stretch is long enough to tell it."""
        video = self.videos[number]
        samples = []
        noise = NoiseMeter()
        for index, frame in video.frames(indices):
            if video.is_video:
                noise.add(frame.image, frame.time)
            if index in wanted:
                block = int(video.blocks[index])
                image = rectifier.rectify(frame.image)
                samples.append(Sample(image, video.joints[index], block % FOLDS, self.is_held_back(block), number))
            progress(_STAGE, (index - indices[0]) / (indices[-1] + 1 - indices[0]))
        is_measured = video.times[indices[-1]] - video.times[indices[0]] >= _SHORTEST_STRETCH_S
        return samples, noise.least if is_measured else None
