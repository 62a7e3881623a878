"""Save a teaching recording: the frames of one or more cameras and another program's joints, on one clock."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from armsight.errors import ArmsightError, option
from armsight.geometry.arm import Arm
from armsight.recordings import folders
from armsight.recordings.joint_log import from_raw
from armsight.recordings.joint_log.mapping import Mapping
from armsight.recordings.joint_log.sources import mapped_joints, needed_joints, saved_names
from armsight.recordings.joint_log.writer import write_joint_log
from armsight.recordings.live.joint_stream import JointStream
from armsight.recordings.live.source import LiveFrame, LiveSource
from armsight.recordings.live.take import Take, log_path, video_path
from armsight.storage import check_output

START_WITHIN_S = 30.0
SILENCE_S = 10.0
"""Recording ends when all cameras or the joints have been silent for this long."""
_ALL_JOINTS_WITHIN_S = 3.0
_SHOW_EVERY_S = 0.25
_BURSTS_JUDGED_S = 20.0
_MARGIN_S = 0.25
"""The log reaches this far before the first frame and after the last, so that both can be interpolated."""
_POLL_S = 0.1
_TURN_S = 0.002
"""Of several cameras, each is awaited only this long, so that a slow one costs a fast one no frames."""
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
    sources: dict[str, LiveSource],
    joints: JointStream,
    arm: Arm,
    path: Path,
    *,
    mapping: Mapping,
    seconds: float = math.inf,
    stop: threading.Event,
    show: Callable[[Tally], None] = lambda tally: None,
) -> Tally:
    """Write the recording and its joint log, until `stop` is set, `seconds` have passed or either input ends.

    `path` is the video of the one source named "", or else a folder with a video for each of the named `sources`.
    The files grow as the frames come, and are kept whatever ends the recording.
    """
    with ExitStack() as stack:
        for source in sources.values():
            stack.enter_context(source)
        firsts = _await_all(sources, joints, arm, mapping, stop)
        joints.restart_tally()
        sizes = {name: frame.image.shape[1::-1] for name, frame in firsts.items()}
        take = Take(path, sizes, saved_names(arm, mapping))
        recorder = _Recorder(sources, joints, arm, mapping, take, firsts)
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
                f"Cannot write {take.path} ({error.strerror}). What was recorded until then is kept there, with its "
                "log. Check the disk's free space."
            ) from error
    take.move_in()
    warnings = [*_warnings(recorder.dropouts(), joints, recorder.end), trouble, doubt]
    return recorder.tally(tuple(warning for warning in warnings if warning))


class _Recorder:
    """Moves frames and joints into a take, with times from the moment at which every camera had a frame."""

    def __init__(
        self,
        sources: dict[str, LiveSource],
        joints: JointStream,
        arm: Arm,
        mapping: Mapping,
        take: Take,
        firsts: dict[str, LiveFrame],
    ) -> None:
        self._sources = sources
        self._joints = joints
        self._arm = arm
        self._mapping = mapping
        self._take = take
        self._last = dict(firsts)
        self._start = self.end
        self._logged_until = -_MARGIN_S

    @property
    def end(self) -> float:
        """When the latest frame came."""
        return max(frame.time for frame in self._last.values())

    def run(self, seconds: float, stop: threading.Event, show: Callable[[Tally], None]) -> str:
        """Record to the end, and return why if that came early."""
        frames = dict(self._last)
        shown = -math.inf
        trouble = ""
        while not trouble:
            now = time.monotonic()
            if now > shown + _SHOW_EVERY_S:
                self._append_joints()
                if now < self._start + _BURSTS_JUDGED_S:
                    _check_timing(self._joints, self._start)
                show(self.tally(_warnings([source.problem for source in self._sources.values()], self._joints, now)))
                shown = now
            for name, frame in frames.items():
                # A video's times count from its first frame, so those that came a little earlier are put at 0 too.
                self._take.writers[name].write(frame.image, max(frame.time - self._start, 0))
                self._last[name] = frame
            have_ended = all(source.ended for source in self._sources.values())
            if stop.is_set() or self._joints.ended or have_ended or now - self._start >= seconds:
                break
            frames = _next_frames(self._sources)
            trouble = self._trouble(frames)
        if max(writer.count for writer in self._take.writers.values()) < 2:
            raise _Unusable(f"Recording ended after one frame, so nothing was saved. {trouble}".strip())
        self._append_joints()
        return trouble

    def tally(self, warnings: tuple[str, ...]) -> Tally:
        coverage = _coverage(self._joints, self._arm, self._mapping)
        frames = sum(writer.count for writer in self._take.writers.values())
        return Tally(self.end - self._start, frames, self._joints.count, coverage, warnings)

    def dropouts(self) -> list[str]:
        """Say which cameras stopped before the others."""
        return [
            f"Camera {name} brought no frames after {max(frame.time - self._start, 0):.1f} s."
            for name, frame in self._last.items()
            if frame.time < self.end - _WARN_OF_SILENCE_S
        ]

    def retime_log(self) -> str:
        """Write the log anew, timed by all of its lines, and return any doubt about its values."""
        return _save_log(self._joints, self._arm, self._mapping, self._take.log, self._start, self.end)

    def _trouble(self, frames: dict[str, LiveFrame]) -> str:
        """Say why the recording must end here, or nothing if it can go on."""
        for name, frame in frames.items():
            if frame.image.shape != self._last[name].image.shape:
                return f"The recording ended early: {self._sources[name].name} changed its picture size."
        if not frames and time.monotonic() > self.end + SILENCE_S:
            return " ".join(["The recording ended early.", *(source.problem for source in self._sources.values())])
        if time.monotonic() > self._joints.last_arrival + SILENCE_S:
            return f"The recording ended early: no joints came for {SILENCE_S:.0f} s."
        return ""

    def _append_joints(self) -> None:
        news = self._joints.news()
        times = np.maximum.accumulate(np.asarray(news.stamps) - self._start)
        later = times > self._logged_until
        if later.any():
            self._take.add_joints(times[later], mapped_joints(news, self._arm, self._mapping)[later])
            self._logged_until = times[-1]


def vacant_path(out: Path, cameras: Sequence[str], replace: bool, inputs: Sequence[Path | None] = ()) -> Path:
    """Name the recording of these cameras for `out`. Refuse if a file would be lost, or be taken for part of it."""
    is_folder = any(cameras)
    if out.is_dir() and not is_folder:
        raise ArmsightError(f"{out} is a folder. Name the video, such as {out / 'first.mp4'}.")
    folder = out.with_suffix("") if out.suffix.lower() == ".mp4" else out.resolve() if out.is_dir() else out
    video = out if out.suffix.lower() == ".mp4" else folder.with_name(f"{folder.name}.mp4")
    path = folder if is_folder else video
    videos = [video_path(path, camera) for camera in cameras]
    log = log_path(path, is_folder)
    labels = log.with_suffix(".labels.csv")
    if labels.exists():
        raise ArmsightError(
            f"{labels} would be taken for the new recording's labels. Move it, or choose another {option('out')}."
        )
    for other in (video, *folders.camera_files(folder).values()):
        if other.exists() and other not in videos:
            raise ArmsightError(
                f"{other} would be taken to go with the new joint log. Move it, or choose another {option('out')}."
            )
    if is_folder and folder.is_file():
        raise ArmsightError(f"{folder} is a file, but the videos need a folder. Choose another {option('out')}.")
    for file in (*videos, log):
        check_output(file, replace, inputs)
    return path


def _next_frames(sources: dict[str, LiveSource]) -> dict[str, LiveFrame]:
    """Wait a little for new frames, and give those that came."""
    frames = {name: source.next(_POLL_S if len(sources) == 1 else _TURN_S) for name, source in sources.items()}
    return {name: frame for name, frame in frames.items() if frame is not None}


def _await_all(
    sources: dict[str, LiveSource], joints: JointStream, arm: Arm, mapping: Mapping, stop: threading.Event
) -> dict[str, LiveFrame]:
    """Wait for each camera's frame after every joint has been heard. Wrong names and units are refused here."""
    frames: dict[str, LiveFrame] = {}
    began = time.monotonic()
    heard = math.inf
    while not stop.is_set():
        fresh = _next_frames(sources)
        frames |= fresh
        now = time.monotonic()
        ended = joints.ended
        if joints.count:
            heard = min(heard, now)
            try:
                from_raw(joints.extremes(), arm, mapping, strict=True)
                if fresh and len(frames) == len(sources) and not ended:
                    return {name: frames[name] for name in sources}
            except ArmsightError:
                if ended or now > heard + _ALL_JOINTS_WITHIN_S:
                    raise
        elif ended or now > began + START_WITHIN_S:
            example = f" The last line was {joints.last_skipped!r}." if joints.skipped else ""
            raise ArmsightError(f"{joints.source} brought no joints.{example} {joints.remedy}")
        if ended:
            raise ArmsightError(f"{joints.source} ended before the first frame. Keep sending joints as they are read.")
        for source in sources.values():
            if source.ended or (source.problem and now > began + SILENCE_S):
                raise ArmsightError(source.problem or f"{source.name} has ended.")
    raise ArmsightError("Stopped before the first frame, so nothing was saved.")


def _check_timing(joints: JointStream, since: float) -> None:
    if joints.cannot_be_timed(since):
        raise _Unusable(
            f"{joints.source} brings its lines in bursts, so they cannot be timed. Flush after each line "
            "(`python -u`), or put a `time` in each."
        )


def _warnings(problems: Sequence[str], joints: JointStream, now: float) -> tuple[str, ...]:
    silent = (
        f"No joints for {now - joints.last_arrival:.0f} s." if now > joints.last_arrival + _WARN_OF_SILENCE_S else ""
    )
    skipped = f"Lines without joints: {joints.skipped}, such as {joints.last_skipped!r}." if joints.skipped else ""
    return tuple(filter(None, (*problems, silent, skipped)))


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
