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
_STEP_S = 0.02
_WINDOW_S = 0.2
_LONGEST_COMPARED_S = 120
_LONGEST_SEARCHED_S = 7200
_LEAST_CORRELATION = 0.5
_LEAST_LEAD = 0.1


def synchronise(log: JointLog, source: Path, footage: Footage, arm: Arm, offset: float | None = None) -> JointLog:
    """`offset` is added to the log's times, which start at 0 if nothing relates its clock to the footage's."""
    if footage.is_stills or log.times is None:
        return _row_for_each_frame(log, source, footage).shifted(0 if footage.is_stills else offset or 0)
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
    # Topics of one bag start and stop as they are discovered, and their clock is not in doubt.
    slack = duration / 4 if source == footage.path else min(SLACK_S + log.step, duration / 4) + 1e-3
    if log.times[0] > slack or log.times[-1] < duration - slack:
        raise ArmsightError(
            f"{source} does not span {footage.path}: it runs from {log.times[0]:.2f} s to {log.times[-1]:.2f} s, and "
            f"the video from 0 to {duration:.2f} s. Give this video's log, or shift it with {option('time_offset')}."
        )
    if (known := np.isfinite(log.at(np.linspace(0, duration, 1000))).all(axis=1).mean()) < 0.5:
        raise ArmsightError(
            f"{source} does not span {footage.path}: it has all joints for only {known:.0%} of the video, and gaps "
            "elsewhere. Log every joint throughout."
        )


def _start_by_motion(log: JointLog, source: Path, footage: Footage, arm: Arm, duration: float) -> float:
    """The log's time at the first frame: where the arm's speed correlates best with the change in the pictures."""
    assert log.times is not None
    change = _picture_change(footage)
    latest = min(log.times[-1] - duration, _LONGEST_SEARCHED_S)
    grid = np.arange(-SLACK_S, latest + SLACK_S + len(change) * _STEP_S, _STEP_S)
    correlations = np.zeros(1)
    if len(change) * _STEP_S > 1 and change.std() > 0:
        speed = _arm_speed(log, arm, grid)
        correlations = cv2.matchTemplate(speed[None], change[None], cv2.TM_CCOEFF_NORMED)[0]
    best = int(correlations.argmax())
    rival = correlations[np.abs(np.arange(len(correlations)) - best) * _STEP_S > 1].max(initial=0)
    if correlations[best] < max(_LEAST_CORRELATION, rival + _LEAST_LEAD):
        raise ArmsightError(
            f"{source} has a clock of its own and is {log.times[-1] - duration:.1f} s longer than {footage.path}, and "
            f"the motion does not show where the video starts. Pass {option('time_offset')}: 0 if both start together, "
            "-2 if the log starts 2 s earlier."
        )
    return float(grid[best])


def _picture_change(footage: Footage) -> Array:
    """The root of the share of pixels that change within a window, at even steps from the first frame."""
    size = 160, max(round(160 * footage.height / footage.width), 1)
    recent: list[tuple[float, Array]] = []
    middles = []
    shares = []
    for time, image in footage.frames():
        recent.append((time, cv2.resize(image, size, interpolation=cv2.INTER_AREA)))
        if time - recent[0][0] >= 0.99 * _WINDOW_S:
            earlier, picture = recent.pop(0)
            middles.append((earlier + time) / 2)
            shares.append(np.mean(cv2.absdiff(picture, recent[-1][1]) > 15))
        if time > _LONGEST_COMPARED_S:
            break
    if not middles:
        return np.zeros(1, np.float32)
    return np.sqrt(np.interp(np.arange(0, middles[-1], _STEP_S), middles, shares)).astype(np.float32)


def _arm_speed(log: JointLog, arm: Arm, times: Array) -> Array:
    """The root of the mean distance that the links move within a window; its mean where the log has a gap."""

    def places(when: Array) -> Array:
        poses = arm.link_poses(log.at(when))
        return np.einsum("nlij,lj->nli", poses[..., :3, :3], arm.link_centres) + poses[..., :3, 3]

    parts = np.array_split(times, len(times) // 5000 + 1)
    moves = [np.linalg.norm(places(part + _WINDOW_S / 2) - places(part - _WINDOW_S / 2), axis=2) for part in parts]
    speed = np.sqrt(np.concatenate(moves).mean(axis=1))
    return np.nan_to_num(speed, nan=speed[np.isfinite(speed)].sum() / len(speed)).astype(np.float32)
