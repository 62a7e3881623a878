"""Put a joint log on its footage's clock, and check that it spans the footage."""

from pathlib import Path

import cv2
import numpy as np

from armsight.errors import ArmsightError, option
from armsight.geometry.arm import Arm
from armsight.recordings.footage.base import Footage
from armsight.recordings.joint_log.log import JointLog
from armsight.values import Array

SLACK_S = 0.5
"""How much of each end of a video may go unlogged, and how much longer a log may be that starts with its video."""
_SAME_CLOCK_WITHIN_S = 86_400
"""A log and a video whose stamps are within a day of each other were stamped by one clock."""
_LARGEST_UNLOGGED_END = 0.25
_LEAST_LOGGED = 0.5
"""Shares of the video. With less of it logged, the log is more likely another recording's."""
_STEP_S = 0.02
"""The start is searched in steps of less than a frame."""
_WINDOW_S = 0.2
"""Motion is measured over this long, so that a slow arm still changes some pixels."""
_SHORTEST_COMPARED_S = 1
_LONGEST_COMPARED_S = 120
_LONGEST_SEARCHED_S = 7200
"""These bound the work on long videos and logs."""
_LEAST_CORRELATION = 0.5
_LEAST_LEAD = 0.1
_PEAK_WIDTH_S = 1
"""The best start must correlate this well, and lead all that lie outside its own peak by this much."""
_THUMBNAIL_WIDTH = 160
_CHANGE = 15
"""Grey levels. Noise and compression change a thumbnail by less."""
_POSTURES_AT_ONCE = 5000


def synchronise(log: JointLog, source: Path, footage: Footage, arm: Arm, offset: float | None = None) -> JointLog:
    """Shift a log so that its time 0 is the footage's first frame.

    Photographs, and a log without times, are paired row by row. Stamps of one clock are believed. Otherwise both are
    taken to start together, unless the log is the longer: then the start is found from the motion.

    Args:
        log: The log.
        source: Its file, for messages.
        footage: The footage.
        arm: The arm that both show.
        offset: Seconds to add to the log's times. With it, the start is not searched for.
    """
    if footage.is_stills:
        return _row_for_each_frame(log, source, footage)
    if log.times is None:
        return _row_for_each_frame(log, source, footage).shifted(offset or 0)
    if offset is not None and not np.isfinite(offset):
        raise ArmsightError(f"{option('time_offset')} is {offset}. Give a number of seconds.")
    duration = footage.times()[-1] if footage.duration is None else footage.duration
    logged_s = log.times[-1] - log.times[0]
    lead = np.inf if log.clock_start is None or footage.clock_start is None else footage.clock_start - log.clock_start
    if abs(lead) < _SAME_CLOCK_WITHIN_S:
        log = log.shifted(-lead)
    elif log.clock_start is not None and offset is None and logged_s > duration + SLACK_S:
        offset = -_start_by_motion(log, source, footage, arm, duration)
    log = log.shifted(offset or 0)
    _check_span(log, source, footage, duration)
    return log


def logged_speed(arm: Arm, log: JointLog, starts: Array, ends: Array) -> Array:
    """Measure the links' mean speed over each span of time, in metres a second. It is NaN where it is not logged.

    This is what a log is matched to its video by: the faster the links move, the more pixels change.
    """
    moves = arm.moving_link_centres(log.at(ends)) - arm.moving_link_centres(log.at(starts))
    return np.linalg.norm(moves, axis=-1).mean(axis=-1) / (ends - starts)


def _row_for_each_frame(log: JointLog, source: Path, footage: Footage) -> JointLog:
    times = footage.times_with_gaps()
    if len(times) != len(log.joints):
        kind = "pictures" if footage.is_stills else "frames"
        remedy = (
            "add a `time` column" if log.times is None else f"pass {option('fps')} if they are the frames of a video"
        )
        raise ArmsightError(
            f"{source} has {len(log.joints)} rows, but {footage.path} has {len(times)} {kind}. "
            f"Give one row for each, in order, or {remedy}."
        )
    return JointLog(times, log.joints)


def _check_span(log: JointLog, source: Path, footage: Footage, duration: float) -> None:
    assert log.times is not None
    slack = _LARGEST_UNLOGGED_END * duration
    if source != footage.path:  # Topics of one bag start and stop as they are discovered, but share their clock.
        slack = min(SLACK_S + log.step, slack) + 1e-3
    if log.times[0] > slack or log.times[-1] < duration - slack:
        raise ArmsightError(
            f"{source} does not span {footage.path}: it runs from {log.times[0]:.2f} s to {log.times[-1]:.2f} s, and "
            f"the video from 0 to {duration:.2f} s. Give this video's log, or shift it with {option('time_offset')}."
        )
    known = np.isfinite(log.at(np.linspace(0, duration, 1000))).all(axis=1).mean()
    if known < _LEAST_LOGGED:
        raise ArmsightError(
            f"{source} does not span {footage.path}: it has all joints for only {known:.0%} of the video, and gaps "
            "elsewhere. Log every joint throughout."
        )


def _start_by_motion(log: JointLog, source: Path, footage: Footage, arm: Arm, duration: float) -> float:
    """Find the log's time at the first frame: where the arm's speed correlates best with the pictures' change."""
    assert log.times is not None
    change = _picture_change(footage)
    latest = min(log.times[-1] - duration, _LONGEST_SEARCHED_S)
    grid = np.arange(-SLACK_S, latest + SLACK_S + len(change) * _STEP_S, _STEP_S)
    correlations = np.zeros(1)
    if len(change) * _STEP_S > _SHORTEST_COMPARED_S and change.std() > 0:
        speed = _arm_speed(log, arm, grid)
        correlations = cv2.matchTemplate(speed[None], change[None], cv2.TM_CCOEFF_NORMED)[0]
    best = int(correlations.argmax())
    from_best_s = np.abs(np.arange(len(correlations)) - best) * _STEP_S
    rival = correlations[from_best_s > _PEAK_WIDTH_S].max(initial=0)
    if correlations[best] < max(_LEAST_CORRELATION, rival + _LEAST_LEAD):
        raise ArmsightError(
            f"{source} has a clock of its own and is {log.times[-1] - duration:.1f} s longer than {footage.path}, and "
            f"the motion does not show where the video starts. Pass {option('time_offset')}: 0 if both start together, "
            "-2 if the log starts 2 s earlier."
        )
    return float(grid[best])


def _picture_change(footage: Footage) -> Array:
    """The root of the share of pixels that change within a window, at even steps from the first frame."""
    size = _THUMBNAIL_WIDTH, max(round(_THUMBNAIL_WIDTH * footage.height / footage.width), 1)
    recent: list[tuple[float, Array]] = []
    middles = []
    shares = []
    for time, image in footage.frames():
        recent.append((time, cv2.resize(image, size, interpolation=cv2.INTER_AREA)))
        if time - recent[0][0] >= 0.99 * _WINDOW_S:
            earlier, picture = recent.pop(0)
            middles.append((earlier + time) / 2)
            shares.append(np.mean(cv2.absdiff(picture, recent[-1][1]) > _CHANGE))
        if time > _LONGEST_COMPARED_S:
            break
    if not middles:
        return np.zeros(1, np.float32)
    return np.sqrt(np.interp(np.arange(0, middles[-1], _STEP_S), middles, shares)).astype(np.float32)


def _arm_speed(log: JointLog, arm: Arm, times: Array) -> Array:
    """The root of the links' speed over a window about each time, and its mean where the log has a gap."""
    parts = np.array_split(times, len(times) // _POSTURES_AT_ONCE + 1)
    speeds = [logged_speed(arm, log, part - _WINDOW_S / 2, part + _WINDOW_S / 2) for part in parts]
    roots = np.sqrt(np.concatenate(speeds))
    return np.nan_to_num(roots, nan=np.nansum(roots) / len(roots)).astype(np.float32)
