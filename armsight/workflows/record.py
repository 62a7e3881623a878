"""Save a teaching recording: a camera's frames and another program's joints, on one clock."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from armsight.errors import ArmsightError, option
from armsight.geometry.arm import Arm
from armsight.recordings.joint_log import from_raw
from armsight.recordings.joint_log.mapping import Mapping
from armsight.recordings.joint_log.sources import mapped_joints, needed_joints, saved_names
from armsight.recordings.joint_log.writer import write_joint_log
from armsight.recordings.live.joint_stream import JointStream
from armsight.recordings.live.source import LiveFrame, LiveSource
from armsight.recordings.live.take import Take
from armsight.storage import check_output

START_WITHIN_S = 30.0
SILENCE_S = 10.0
"""Recording ends when the camera or the joints have been silent for this long."""
_ALL_JOINTS_WITHIN_S = 3.0
_SHOW_EVERY_S = 0.25
_BURSTS_JUDGED_S = 20.0
_MARGIN_S = 0.25
"""The log reaches this far before the first frame and after the last, so that both can be interpolated."""
_POLL_S = 0.1
_WARN_OF_SILENCE_S = 2.0


@dataclass(frozen=True)
class Coverage:
    """The part of a joint's range that it has been in, as shares from the lower limit (0) to the upper (1)."""

    joint: str
    low: float
    high: float


@dataclass(frozen=True)
class Tally:
    """How much has been recorded so far."""

    seconds: float
    frames: int
    readings: int
    coverage: tuple[Coverage, ...]
    warnings: tuple[str, ...] = ()


class _Unusable(ArmsightError):
    """What was recorded cannot be taught from."""


def record(
    source: LiveSource,
    joints: JointStream,
    arm: Arm,
    video: Path,
    *,
    mapping: Mapping,
    seconds: float = math.inf,
    stop: threading.Event,
    show: Callable[[Tally], None] = lambda tally: None,
) -> Tally:
    """Write `video` and the joint log beside it, until `stop` is set, `seconds` have passed or either input ends.

    Both files grow as the frames come, and are kept whatever ends the recording.
    """
    with source:
        first = _await_both(source, joints, arm, mapping, stop)
        joints.restart_tally()
        take = Take(video, first.image.shape[1::-1], saved_names(arm, mapping))
        recorder = _Recorder(source, joints, arm, mapping, take, first)
        try:
            with take:
                trouble = recorder.run(seconds, stop, show)
            doubt = recorder.retime_log()
        except _Unusable:
            take.discard()
            raise
        except OSError as error:
            with suppress(OSError):
                recorder.retime_log()
            raise ArmsightError(
                f"Cannot write {take.video} ({error.strerror}). What was recorded until then is kept there, with its "
                "log. Check the disk's free space."
            ) from error
    take.move_in()
    warnings = [*_warnings("", joints, recorder.last.time), trouble, doubt]
    return recorder.tally(tuple(warning for warning in warnings if warning))


class _Recorder:
    """Moves frames and joints into a take, with times from the first frame."""

    def __init__(
        self, source: LiveSource, joints: JointStream, arm: Arm, mapping: Mapping, take: Take, first: LiveFrame
    ) -> None:
        self._source = source
        self._joints = joints
        self._arm = arm
        self._mapping = mapping
        self._take = take
        self._start = first.time
        self._logged_until = -_MARGIN_S
        self.last = first

    def run(self, seconds: float, stop: threading.Event, show: Callable[[Tally], None]) -> str:
        """Record to the end, and return why if that came early."""
        frame: LiveFrame | None = self.last
        shown = -math.inf
        trouble = ""
        while not trouble:
            now = time.monotonic()
            if now > shown + _SHOW_EVERY_S:
                self._append_joints()
                if now < self._start + _BURSTS_JUDGED_S:
                    _check_timing(self._joints, self._start)
                show(self.tally(_warnings(self._source.problem, self._joints, now)))
                shown = now
            if frame is not None:
                self._take.writer.write(frame.image, frame.time - self._start)
                self.last = frame
            if stop.is_set() or self._joints.ended or self._source.ended or now - self._start >= seconds:
                break
            frame = self._source.next(_POLL_S)
            trouble = _trouble(frame, self.last, self._source, self._joints)
        if self._take.writer.count < 2:
            raise _Unusable(f"Recording ended after one frame, so nothing was saved. {trouble}".strip())
        self._append_joints()
        return trouble

    def tally(self, warnings: tuple[str, ...]) -> Tally:
        coverage = _coverage(self._joints, self._arm, self._mapping)
        return Tally(self.last.time - self._start, self._take.writer.count, self._joints.count, coverage, warnings)

    def retime_log(self) -> str:
        """Write the log anew, timed by all of its lines, and return any doubt about its values."""
        return _save_log(self._joints, self._arm, self._mapping, self._take.log, self._start, self.last.time)

    def _append_joints(self) -> None:
        news = self._joints.news()
        times = np.maximum.accumulate(np.asarray(news.stamps) - self._start)
        later = times > self._logged_until
        if later.any():
            self._take.add_joints(times[later], mapped_joints(news, self._arm, self._mapping)[later])
            self._logged_until = times[-1]


def vacant_video_path(out: Path, replace: bool, inputs: Sequence[Path | None] = ()) -> Path:
    """Name the video for `out`. Refuse if a file that is there would be lost, or be taken for part of it."""
    if out.is_dir():
        raise ArmsightError(f"{out} is a folder. Name the video, such as {out / 'first.mp4'}.")
    video = out if out.suffix.lower() == ".mp4" else out.with_name(f"{out.name}.mp4")
    labels = video.with_suffix(".labels.csv")
    if labels.exists():
        raise ArmsightError(
            f"{labels} would be taken for the new recording's labels. Move it, or choose another {option('out')}."
        )
    for path in (video, video.with_suffix(".csv")):
        check_output(path, replace, inputs)
    return video


def _await_both(
    source: LiveSource, joints: JointStream, arm: Arm, mapping: Mapping, stop: threading.Event
) -> LiveFrame:
    """Wait for a frame after every joint has been heard. Wrong names and units are refused before recording."""
    began = time.monotonic()
    heard = math.inf
    while not stop.is_set():
        frame = source.next(_POLL_S)
        now = time.monotonic()
        ended = joints.ended
        if joints.count:
            heard = min(heard, now)
            try:
                from_raw(joints.extremes(), arm, mapping, strict=True)
                if frame is not None and not ended:
                    return frame
            except ArmsightError:
                if ended or now > heard + _ALL_JOINTS_WITHIN_S:
                    raise
        elif ended or now > began + START_WITHIN_S:
            example = f" The last line was {joints.last_skipped!r}." if joints.skipped else ""
            raise ArmsightError(f"{joints.source} brought no joints.{example} {joints.remedy}")
        if ended:
            raise ArmsightError(f"{joints.source} ended before the first frame. Keep sending joints as they are read.")
        if source.ended or (source.problem and now > began + SILENCE_S):
            raise ArmsightError(source.problem or f"{source.name} has ended.")
    raise ArmsightError("Stopped before the first frame, so nothing was saved.")


def _check_timing(joints: JointStream, since: float) -> None:
    if joints.cannot_be_timed(since):
        raise _Unusable(
            f"{joints.source} brings its lines in bursts, so they cannot be timed. Flush after each line "
            "(`python -u`), or put a `time` in each."
        )


def _trouble(frame: LiveFrame | None, last: LiveFrame, source: LiveSource, joints: JointStream) -> str:
    """Say why the recording must end here, or nothing if it can go on."""
    if frame is not None and frame.image.shape != last.image.shape:
        return f"The recording ended early: {source.name} changed its picture size."
    if frame is None and time.monotonic() > last.time + SILENCE_S:
        return f"The recording ended early. {source.problem}"
    if time.monotonic() > joints.last_arrival + SILENCE_S:
        return f"The recording ended early: no joints came for {SILENCE_S:.0f} s."
    return ""


def _warnings(problem: str, joints: JointStream, now: float) -> tuple[str, ...]:
    silent = (
        f"No joints for {now - joints.last_arrival:.0f} s." if now > joints.last_arrival + _WARN_OF_SILENCE_S else ""
    )
    skipped = f"Lines without joints: {joints.skipped}, such as {joints.last_skipped!r}." if joints.skipped else ""
    return tuple(filter(None, (problem, silent, skipped)))


def _coverage(joints: JointStream, arm: Arm, mapping: Mapping) -> tuple[Coverage, ...]:
    """Measure how much of each joint's range was used. A joint without limits is measured against one turn."""
    ends = np.sort(mapped_joints(joints.extremes(), arm, mapping), axis=0)
    has_limits = np.isfinite(arm.lower)
    lower = np.where(has_limits, arm.lower, ends.mean(axis=0) - np.pi)
    span = np.where(has_limits, arm.upper - arm.lower, 2 * np.pi)
    low, high = ((ends - lower) / span).clip(0, 1)
    return tuple(Coverage(arm.joint_names[i], float(low[i]), float(high[i])) for i in needed_joints(arm))


def _save_log(joints: JointStream, arm: Arm, mapping: Mapping, path: Path, start: float, end: float) -> str:
    """Save the joints whatever their values, and return any doubt about them."""
    deadline = time.monotonic() + _MARGIN_S
    while not joints.ended and joints.last_arrival < end and time.monotonic() < deadline:
        time.sleep(0.01)
    raw = joints.log()
    raw = replace(raw, source=str(path), stamps=np.asarray(raw.stamps) - start)
    try:
        log = from_raw(raw, arm, mapping, strict=True)
        doubt = ""
        times = np.asarray(log.times)
        rows = log.joints
    except ArmsightError as error:
        times = np.asarray(raw.stamps)
        rows = mapped_joints(raw, arm, mapping)
        doubt = str(error)
    kept = times >= min(-_MARGIN_S, times[-1])
    times = times[kept]
    rows = rows[kept]
    if times[-1] < end - start - _MARGIN_S:  # An empty row says that the joints were not heard to the end.
        times = np.append(times, end - start)
        rows = np.vstack([rows, np.full(len(arm.joints), np.nan)])
    write_joint_log(path, saved_names(arm, mapping), times, rows)
    return doubt
