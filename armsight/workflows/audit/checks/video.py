"""Check one camera's pictures against the log, without tracking the arm. This serves wrist cameras too."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from armsight.agent.audit_format import AuditFinding
from armsight.geometry.arm import Arm
from armsight.geometry.joint_series import JointSeries
from armsight.values import Array
from armsight.workflows.audit.checks.holds import flicker, still_rows
from armsight.workflows.audit.checks.pairing import runs_of
from armsight.workflows.audit.checks.wording import say_camera, say_span
from armsight.workflows.audit.pictures import PictureTrace

_SHORTEST_FREEZE_S = 0.6
"""Cameras that repeat a few frames are common."""
_LEAST_MOTION = 0.015
_PLAIN_MOTION = 0.05
"""Shares of the arm's length. A loose joint can hide the first from the picture, but not the second."""
_JUMP = 1.3
"""A picture catches up with a jump if it changes this many times as much as it usually does while the arm moves."""
_MOVING_SHARE = 0.002
"""Something moves in a picture of which more than this share changes."""
_NEARLY_ALL = 0.9
_DARK_SHARE = 0.2
"""A picture is dark if it has less than this share of the brightness that the episode has at its best."""
_BLACK = 12
_SHORTEST_DARK_S = 1.0
_SHORTEST_IDLE_S = 2.0
_BRISK_QUANTILE = 0.9
_SHORTEST_GAP_S = 0.5


class Standstill(NamedTuple):
    """A stretch in which one camera's picture stays the same while the log moves."""

    start: float
    end: float
    is_certain: bool
    """The picture then catches up with a jump, or never changes at all, or is that of a camera on the arm. Otherwise
    the arm may be out of view, or its log wrong."""


def standstills(
    trace: PictureTrace, arm: Arm, log: JointSeries, delay: float, rides: bool = False
) -> Iterator[Standstill]:
    """Find the stretches in which the picture may be frozen."""
    moving = trace.changes[trace.changes > _MOVING_SHARE]
    usual_change = np.median(moving) if len(moving) else _MOVING_SHARE
    is_lit = ~_is_dark(trace)
    for frames in runs_of((trace.holds > 0) & is_lit):
        times = trace.times[max(frames.start - 1, 0) : frames.stop]
        if times[-1] - times[0] < _SHORTEST_FREEZE_S:
            continue
        motion = _logged_motion(arm, log, times + delay)
        if motion < _LEAST_MOTION:
            continue
        jumps = frames.stop < len(trace.times) and trace.changes[frames.stop] > _JUMP * usual_change
        must_move = rides or len(times) > _NEARLY_ALL * len(trace.times)
        middle = times[len(times) // 4 : len(times) - len(times) // 4]  # The delay may not be known.
        is_certain = jumps or (must_move and _logged_motion(arm, log, middle + delay) > _PLAIN_MOTION)
        yield Standstill(float(times[0]), float(times[-1]), bool(is_certain))


def frozen_picture(camera: str, start: float, end: float, times: Array) -> AuditFinding:
    """Make the finding for a picture that stands still while the arm moves."""
    message = f"The picture of {say_camera(camera)} is frozen {say_span(start, end, times)}, while the log moves on."
    return _finding("frozen", message, camera, start, end)


def blind_spells(camera: str, trace: PictureTrace, rides: bool) -> Iterator[AuditFinding]:
    """Find where a video is damaged or dark. A camera that `rides` on the arm may well look into the dark."""
    step = float(np.median(np.diff(trace.times))) if len(trace.times) > 1 else 0.0
    spells = [("damaged", frames) for frames in runs_of(np.isnan(trace.changes))]
    spells += [("dark", frames) for frames in runs_of(_is_dark(trace))]
    for nature, frames in spells:
        start = float(trace.times[frames.start])
        end = float(trace.times[frames.stop - 1]) + step
        is_whole = frames.stop - frames.start == len(trace.times)
        if nature == "damaged" or is_whole or (end - start >= _SHORTEST_DARK_S and not rides):
            message = f"The video of {say_camera(camera)} is {nature} {say_span(start, end, trace.times)}."
            yield _finding(nature, message, camera, start, end)


def idle_log(traces: list[PictureTrace], arm: Arm, log: JointSeries, is_compared: bool) -> list[AuditFinding]:
    """Find a log that stands still while the pictures are busy.

    People may work beside a resting arm. So the log must stand for nearly the whole episode. Or else, where it is not
    compared with postures, it must stop dead from full speed or go on with a jump.
    """
    chain = list(arm.chain_joints)
    joints = _without_lacking(log.joints)
    is_known = np.isfinite(joints).all(axis=1)
    times = log.times[is_known]
    joints = joints[is_known]
    steps = np.linalg.norm(np.diff(arm.moving_link_centres(joints), axis=0), axis=-1).max(axis=-1) / arm.length
    for rows in still_rows(times, joints[:, chain], flicker(arm)[chain]):
        start, end = times[[rows.start, rows.stop - 1]].tolist()
        is_whole = rows.stop - rows.start > _NEARLY_ALL * len(times)
        if not is_whole and (is_compared or end - start < _SHORTEST_IDLE_S):
            continue
        brisk = max(np.quantile(steps, _BRISK_QUANTILE), _LEAST_MOTION / 10)
        stops_dead = rows.start > 0 and rows.stop == len(times) and steps[rows.start - 1] > brisk / 2
        jumps = rows.stop < len(times) and steps[rows.stop - 1] > max(2 * brisk, _PLAIN_MOTION)
        if (is_whole or stops_dead or jumps) and any(_is_busy(trace, start, end) for trace in traces):
            message = f"The log stands still {say_span(start, end, times)}, while the pictures keep moving."
            return [AuditFinding(kind="log", nature="frozen", message=message, start=max(start, 0.0), end=end)]
    return []


def log_gaps(log: JointSeries, times: Array) -> Iterator[AuditFinding]:
    """Find the stretches within a log that lack values. It may begin and end a little apart from its video."""
    within = times[(times >= log.times[0]) & (times <= log.times[-1])]
    is_logged = np.isfinite(log.joints).any(axis=0)
    for frames in runs_of(np.isnan(log.at(within)[:, is_logged].sum(axis=1))):
        start, end = within[[frames.start, frames.stop - 1]].tolist()
        if end - start >= _SHORTEST_GAP_S:
            message = f"The log lacks values {say_span(start, end, times)}."
            yield AuditFinding(
                kind="log", nature="gap", message=message, start=start, end=end, size=end - start, unit="s"
            )


def _logged_motion(arm: Arm, log: JointSeries, times: Array) -> float:
    """Measure how far the link that moves most goes, as a share of the arm's length."""
    places = arm.moving_link_centres(_without_lacking(log.at(times)))
    places = places[np.isfinite(places).all(axis=(1, 2))]
    return float(np.linalg.norm(np.ptp(places, axis=0), axis=-1).max()) / arm.length if len(places) else 0.0


def _is_busy(trace: PictureTrace, start: float, end: float) -> bool:
    changes = trace.changes[(trace.times > start) & (trace.times <= end)]
    return 2 * int(np.count_nonzero(changes > _MOVING_SHARE)) > len(changes)


def _is_dark(trace: PictureTrace) -> Array:
    return trace.brightness < max(_BLACK, _DARK_SHARE * np.nan_to_num(trace.brightness).max())


def _without_lacking(joints: Array) -> Array:
    """Put the joints that a log lacks altogether at zero."""
    return np.where(np.isnan(joints).all(axis=0), 0.0, joints)


def _finding(nature: str, message: str, camera: str, start: float, end: float) -> AuditFinding:
    return AuditFinding(
        kind="video", nature=nature, message=message, camera=camera, start=start, end=end, size=end - start, unit="s"
    )
