"""Read from recordings, in bounded time, all that calibration needs: a few dozen views, and tracks."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import takewhile
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from armsight.calibration.observations.clock import Clock, coarse_clock
from armsight.calibration.observations.joints_at_times import JointsAtTimes, LogTable
from armsight.calibration.observations.tracks import Follower, without_repeats
from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.geometry.joint_series import unwrap_joints
from armsight.parallel import side_by_side
from armsight.recordings.footage.shrink import shrink
from armsight.recordings.recording import Recording
from armsight.recordings.synchronise import logged_speed
from armsight.values import Array, Progress

VIDEO_SIDE_PX = 640
STILLS_SIDE_PX = 960
VIEWS = 60
MAX_TRACKS = 1200
MAX_RECORDINGS = 16
SPAN_S = 10.0
FRAME_STEP_S = 0.095
"""Frames are followed this far apart, which is every third one at 30 fps."""
MAX_DECODED_PIXELS = 4e9
_STAGE = "Following the arm's motion"
_STILL_SHARE = 0.01
"""A stretch with less than this share of the busiest one's motion may be a stuck log."""


@dataclass(frozen=True)
class Survey:
    """Views, which are pictures at a working size, and tracks of moving corners, each with its recording and time."""

    recordings: list[Recording]
    images: Array
    views: JointsAtTimes
    track_pixels: Array
    tracks: JointsAtTimes
    delays: Array
    """To within about a frame."""
    rates: Array
    rejected: tuple[tuple[int, float], ...] = ()
    """The recording and the time of each view that was left out."""

    @property
    def kept_recordings(self) -> list[int]:
        """The recordings that have views."""
        return np.unique(self.views.recording_indices).tolist()

    @cached_property
    def parts(self) -> list[Array]:
        """The views of each video and of each single photograph: what may be left out."""
        parts = []
        for index in self.kept_recordings:
            views = np.flatnonzero(self.views.recording_indices == index)
            parts += list(views[:, None]) if self.recordings[index].footage.is_stills else [views]
        return parts

    def name_of(self, part: Array) -> str:
        """For messages: a video, or one photograph."""
        recording = self.recordings[self.views.recording_indices[part[0]]]
        if not recording.footage.is_stills:
            return names([recording])
        number = np.searchsorted(recording.footage.times(), self.views.times[part[0]] - 1e-6) + 1
        return f"{names([recording])}, picture {number}"

    def keeping(self, views: Array) -> Self:
        """Keep the views that this mask marks, and the tracks of their recordings."""
        tracks = np.isin(self.tracks.recording_indices, self.views.recording_indices[views])
        gone = self.views[~views]
        return replace(
            self,
            rejected=(*self.rejected, *zip(gone.recording_indices.tolist(), gone.times.tolist(), strict=True)),
            images=self.images[views],
            views=self.views[views],
            track_pixels=self.track_pixels[tracks],
            tracks=self.tracks[tracks],
        )


class _Reading(NamedTuple):
    times: list[float]
    images: list[Array]
    tracks: Array
    clock: Clock


def take_survey(arm: Arm, recordings: Sequence[Recording], seconds: float, progress: Progress) -> Survey:
    """Read about so many seconds of video in all, and less of a very large one."""
    chosen = [recordings[index] for index in spread(len(recordings), MAX_RECORDINGS)]
    first = chosen[0].footage
    count = len(chosen)
    side = STILLS_SIDE_PX if all(recording.footage.is_stills for recording in chosen) else VIDEO_SIDE_PX
    shrink = min(1, side / max(first.width, first.height))
    size = round(first.width * shrink), round(first.height * shrink)
    pixel_rate = (first.count or 30) / (first.duration or 1) * first.width * first.height
    seconds = min(seconds, max(MAX_DECODED_PIXELS / pixel_rate, 3 * SPAN_S))
    jobs = [partial(_read, arm, one, _spans(arm, one, seconds / count), size, VIEWS / count) for one in chosen]
    readings = side_by_side(jobs, progress, _STAGE)
    images = [image for reading in readings for image in reading.images]
    if not images:
        raise ArmsightError(f"{names(chosen)}: the log has all joints for no frame. Log every joint throughout.")
    logs = LogTable(*zip(*(_table(arm, recording) for recording in chosen), strict=True))

    def moments(times: Sequence[Any]) -> JointsAtTimes:
        return JointsAtTimes(logs, np.repeat(np.arange(count), [len(part) for part in times]), np.concatenate(times))

    tracks = [reading.tracks[spread(len(reading.tracks), MAX_TRACKS // count)] for reading in readings]
    return Survey(
        chosen,
        _same_exposure(images),
        moments([reading.times for reading in readings]),
        np.concatenate(tracks)[..., 1:],
        moments([part[..., 0] for part in tracks]),
        np.array([reading.clock.delay_at(middle) for reading, middle in zip(readings, logs.middles, strict=True)]),
        np.array([reading.clock.rate for reading in readings]),
    )


def spread(total: int, count: int) -> Array:
    """At most `count` indices, evenly over `total`."""
    return np.linspace(0, total - 1, min(count, total)).round().astype(int)


def names(recordings: Sequence[Recording]) -> str:
    """For messages: the files, or the episodes of a data set."""
    paths = {recording.footage.path for recording in recordings}
    named = [str(one.footage.path) if one.footage.path.stem == one.name else one.name for one in recordings]
    listed = ", ".join(named[:3]) + (f" and {len(named) - 3} more" if len(named) > 3 else "")
    return f"{paths.pop()} ({listed})" if len(paths) == 1 and named[0] == recordings[0].name else listed


def _spans(arm: Arm, recording: Recording, seconds: float) -> list[tuple[float, float]]:
    """The busiest stretch of each part of a recording, and the stillest of all, where a frozen log would show."""
    footage = recording.footage
    span = float(np.clip(seconds, SPAN_S / 2, SPAN_S))
    duration = float(footage.times()[-1] if footage.duration is None else footage.duration)
    if footage.is_stills or duration <= max(seconds, span) + span / 2:
        return [(0.0, duration)]
    times = np.linspace(0, duration, min(int(duration * 2), 20_000))
    travel = np.cumsum(np.nan_to_num(logged_speed(arm, recording.log, times, times + 0.5)))
    busy = np.interp(times + span, times, travel) - travel
    starts = []
    for part in np.array_split(np.arange(len(times)), max(int(seconds / span), 1)):
        fitting = part[times[part] <= max(times[part[-1]] - span, times[part[0]])]
        starts.append(times[fitting[busy[fitting].argmax()]])
    quiet = busy[times <= duration - span]
    if quiet.min() < _STILL_SHARE * quiet.max():
        starts.append(times[quiet.argmin()])
    return [(start, start + span) for start in sorted(starts)]


def _read(
    arm: Arm,
    recording: Recording,
    spans: list[tuple[float, float]],
    size: tuple[int, int],
    view_count: float,
    progress: Progress,
) -> _Reading:
    """Views and tracks of the moments that the log covers."""
    length = sum(end - start for start, end in spans) + 1e-6
    stills = recording.footage.is_stills
    view_step = length / view_count
    due = 0.0
    done = 0.0
    views = {}
    tracks = []
    changes = []
    for start, end in spans:
        follower = Follower()
        for time, image in _frames(recording, start, end, view_step if stills else FRAME_STEP_S, size):
            if not stills:
                follower.add(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), time)
            read = done + time - start
            if read >= due or stills:
                views[time] = image
                due = max(due + view_step, read)
            progress(_STAGE, min(read / length, 1))
        done += end - start
        tracks.append(follower.finish())
        changes += follower.changes
    clock = coarse_clock(arm, recording.log, np.reshape(changes, (-1, 3)))
    log = clock.retimed(recording.log)
    found = np.concatenate(tracks)
    times = [time for time in sorted(views) if np.isfinite(log.at(time)).all()]
    logged = np.isfinite(log.at(found[..., 0])).all(axis=(1, 2))
    return _Reading(times, [views[time] for time in times], found[logged], clock)


def _frames(
    recording: Recording, start: float, end: float, step: float, size: tuple[int, int]
) -> Iterator[tuple[float, Array]]:
    """Frames at least `step` apart, at the working size. A video's picture counts only when it first appears."""
    footage = recording.footage
    with closing(footage.frames(start, step if footage.is_stills else step / 3.2)) as frames:
        within = takewhile(lambda frame: frame.time <= end + 1e-3, frames)
        for time, image in within if footage.is_stills else without_repeats(within, step):
            yield time, shrink(image, *size)


def _table(arm: Arm, recording: Recording) -> tuple[Array, Array]:
    """Give the times and the joints of a log's whole rows. In a video, no angle jumps by a turn."""
    log = recording.log
    assert log.times is not None
    known = np.isfinite(log.joints).all(axis=1)
    joints = log.joints[known] if recording.footage.is_stills else unwrap_joints(arm, log.joints[known])
    return log.times[known], joints


def _same_exposure(images: list[Array]) -> Array:
    samples = np.array([image[::8, ::8].reshape(-1, 3) for image in images]) + 4.0
    gains = np.median(np.median(samples, axis=0) / samples, axis=1).clip(0.3, 3)
    return np.array([cv2.transform(image, np.diag(gain)) for image, gain in zip(images, gains, strict=True)])
