"""Read from recordings, in bounded time, all that calibration needs: a few dozen views, and tracks."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

import cv2
import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.perception.calibration.moments import Moments
from armsight.perception.calibration.motion import coarse_delay, logged_speed
from armsight.perception.calibration.tracks import TRACK_POINTS, Follower
from armsight.recordings.joint_log import JointLog
from armsight.recordings.recording import Recording
from armsight.values import Array, Progress

VIDEO_SIDE_PX, STILLS_SIDE_PX = 640, 960
VIEWS = 48
MAX_TRACKS = 1200
MAX_RECORDINGS = 16
SPAN_S, FRAME_STEP_S = 10.0, 0.095
MAX_DECODED_PIXELS = 4e9


@dataclass(frozen=True)
class Survey:
    """Pictures and pixels are at a working size. Owners count the recordings that were read."""

    recordings: list[Recording]
    images: Array
    views: Moments
    track_pixels: Array
    tracks: Moments
    delays: Array
    """To within about a frame."""


def take_survey(arm: Arm, recordings: Sequence[Recording], seconds: float, progress: Progress) -> Survey:
    """Read about so many seconds of video in all, and less of a very large one."""
    chosen = [recordings[index] for index in spread(len(recordings), MAX_RECORDINGS)]
    first = chosen[0].footage
    side = STILLS_SIDE_PX if all(recording.footage.is_stills for recording in chosen) else VIDEO_SIDE_PX
    shrink = min(1, side / max(first.width, first.height))
    size = round(first.width * shrink), round(first.height * shrink)
    rate = (first.count or 30) / (first.duration or 1) * first.width * first.height
    seconds = min(seconds, max(MAX_DECODED_PIXELS / rate, 3 * SPAN_S))
    plans = [_spans(arm, recording, seconds / len(chosen)) for recording in chosen]
    images, views, tracks, delays = [], [], [], []
    for owner, (recording, spans) in enumerate(zip(chosen, plans, strict=True)):
        length = sum(end - start for start, end in spans) + 1e-6
        stills, own_tracks, changes, done = recording.footage.is_stills, [], [], 0.0
        view_step, own_views, due = length * len(chosen) / VIEWS, [], 0.0
        for start, end in spans:
            follower = Follower()
            for time, image in _frames(recording, start, end, view_step if stills else FRAME_STEP_S, size):
                if not stills:
                    follower.add(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), time)
                if (stills or done + time - start >= due) and np.isfinite(recording.log.at(time)).all():
                    own_views.append((time, image))
                    due = max(due + view_step, done + time - start)
                progress("Following the arm's motion", (owner + (done + time - start) / length) / len(chosen))
            done += end - start
            own_tracks.append(follower.finish())
            changes += follower.changes
        delays.append(delay := coarse_delay(arm, recording.log, np.reshape(changes, (-1, 3))))
        for time, image in own_views:
            if np.isfinite(recording.log.at(time + delay)).all():
                images.append(image)
                views.append((owner, time))
        found = np.concatenate(own_tracks)
        tracks.append(found[np.isfinite(recording.log.at(found[..., 0] + delay)).all(axis=(1, 2))])
    if not images:
        raise ArmsightError(f"{names(chosen)}: the log has all joints for no frame. Log every joint throughout.")

    logs = [partial(_without_gaps, _filled(recording.log)) for recording in chosen]
    tracks = [part[spread(len(part), MAX_TRACKS // len(chosen))] for part in tracks]
    owners = np.repeat(np.arange(len(chosen)), [len(part) for part in tracks])
    rows = np.concatenate(tracks).reshape(-1, TRACK_POINTS, 3)
    moments = Moments(logs, *map(np.array, zip(*views, strict=True)))
    return Survey(
        chosen, _same_exposure(images), moments, rows[..., 1:], Moments(logs, owners, rows[..., 0]), np.array(delays)
    )


def spread(total: int, count: int) -> Array:
    """At most `count` indices, evenly over `total`."""
    return np.linspace(0, total - 1, min(count, total)).round().astype(int)


def names(recordings: Sequence[Recording]) -> str:
    """For messages: the files, or the episodes of a data set."""
    paths = [str(recording.footage.path) for recording in recordings]
    named = [p if r.footage.path.stem == r.name else f"{p} ({r.name})" for p, r in zip(paths, recordings, strict=True)]
    return ", ".join(named[:3]) + (f" and {len(named) - 3} more" if len(named) > 3 else "")


def _spans(arm: Arm, recording: Recording, seconds: float) -> list[tuple[float, float]]:
    """The busiest stretch of each part of a recording, and the stillest of all, where a frozen log would show."""
    footage = recording.footage
    duration = float(footage.times()[-1] if footage.duration is None else footage.duration)
    if footage.is_stills or duration <= max(seconds, SPAN_S) + SPAN_S / 2:
        return [(0.0, duration)]
    times = np.linspace(0, duration, min(int(duration * 2), 20_000))
    travel = np.cumsum(np.nan_to_num(logged_speed(arm, recording.log, times, times + 0.5)))
    busy = np.interp(times + SPAN_S, times, travel) - travel
    starts = []
    for part in np.array_split(np.arange(len(times)), max(int(seconds / SPAN_S), 1)):
        fitting = part[times[part] <= max(times[part[-1]] - SPAN_S, times[part[0]])]
        starts.append(times[fitting[busy[fitting].argmax()]])
    quiet = busy[times <= duration - SPAN_S]
    if quiet.min() < 0.01 * quiet.max() and np.abs(np.subtract(starts, times[quiet.argmin()])).min() > SPAN_S:
        starts.append(times[quiet.argmin()])
    return [(start, start + SPAN_S) for start in sorted(starts)]


def _frames(
    recording: Recording, start: float, end: float, step: float, size: tuple[int, int]
) -> Iterator[tuple[float, Array]]:
    with closing(recording.footage.frames(start, step)) as frames:
        for time, image in takewhile(lambda frame: frame.time <= end + 1e-3, frames):
            yield time, cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _filled(log: JointLog) -> tuple[Array, Array]:
    assert log.times is not None
    known = np.isfinite(log.joints).all(axis=1)
    return log.times[known], np.ascontiguousarray(np.unwrap(log.joints[known], axis=0).T)


def _without_gaps(table: tuple[Array, Array], times: Array) -> Array:
    """Only logged moments are kept, but refining a delay may nudge one just into a gap or past the end."""
    return np.stack([np.interp(times, table[0], column) for column in table[1]], axis=-1)


def _same_exposure(images: list[Array]) -> Array:
    samples = np.array([image[::8, ::8].reshape(-1, 3) for image in images]) + 4.0
    gains = np.median(np.median(samples, axis=0) / samples, axis=1).clip(0.3, 3)
    return np.array([cv2.transform(image, np.diag(gain)) for image, gain in zip(images, gains, strict=True)])
