"""Bring a log's stamps to seconds, and its rows into order of time."""

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.joint_series import JointSeries
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.joint_log.mapping import Mapping
from armsight.recordings.joint_log.raw_log import RawLog
from armsight.values import Array

_OWN_CLOCK_FROM_S = 1000.0
"""A log that starts later than this does not count from the video's first frame."""
_UNITS_S = np.array([1, 1e-3, 1e-6, 1e-9])
_EARLIEST_DATE_S = 9e8
_LATEST_DATE_S = 5e9
"""Unix times from 1998 to 2128."""
_DATE_OVER_SPAN = 10
"""A date is at least this many times the log's length. Nanoseconds that count from zero are as large, but spread."""
_LEAST_STEP_NS = 1e6
"""Stamps that step by this much are nanoseconds: in any other unit, the rows would be a second or more apart."""
_LARGEST_STEP_BACK_S = 1.0
"""Rows from several publishers come a little out of order."""
_NEWEST_FIRST_SHARE = 0.9
"""If this share of the steps go back, the rows are newest first."""
_FEWEST_JUDGED_ROWS = 5
_MOST_SHARED_STAMPS = 0.3
_COARSE_STEP_S = 0.09
"""Stamps were rounded if that share of the rows repeat one with another posture, and none steps by less than this."""


def on_clock(raw: RawLog, joints: Array, mapping: Mapping, duration: float | None = None) -> JointLog:
    """Put `joints`, which has a row for each of the raw log's, in order of time. `duration` is the video's."""
    if raw.stamps is None:
        return JointLog(None, joints)
    stamped = _are_set(raw.stamps)
    if not stamped.any():
        raise ArmsightError(f"{raw.source}: its time column is empty. Fill it in, or remove it.")
    stamps = raw.stamps[stamped]
    if not stamped.all():
        joints = joints[stamped]
    unit = mapping.time_unit.in_si if mapping.time_unit else raw.stamp_unit or _guess_unit(stamps, duration)
    _check_order(raw.source, stamps * unit)
    _check_resolution(raw.source, stamps * unit, joints)
    has_own_clock = raw.own_clock or stamps.min() * unit > _OWN_CLOCK_FROM_S
    origin = stamps.min() if has_own_clock else 0
    times = ((stamps - origin) * unit).round(6)
    return JointLog(*_merged(times, joints), float(origin * unit) if has_own_clock else None)


def _are_set(stamps: Array) -> Array:
    """Tell which stamps were set. Among dates, a stamp of zero is one that a driver had not set yet."""
    later = stamps[stamps > 0]
    counts_from_zero = len(later) < 2 or later.min() < max(_EARLIEST_DATE_S, _DATE_OVER_SPAN * np.ptp(later))
    return np.isfinite(stamps) & ((stamps != 0) | counts_from_zero)


def _guess_unit(stamps: Array, duration: float | None) -> float:
    """Find the seconds in one unit of stamps that name none.

    Stamps that step by less than 1 are seconds. Otherwise the candidates lie a factor of 1000 apart, so the length of
    the video settles it, or else the only unit that makes the stamps a date of our time.
    """
    steps = np.diff(np.unique(stamps))
    usual_step = np.median(steps) if len(steps) else np.nan
    if usual_step < 1:
        return 1.0
    if duration and len(steps):
        misfits = np.abs(np.log(np.ptp(stamps) * _UNITS_S / duration))
        return float(_UNITS_S[misfits.argmin()])
    for unit in _UNITS_S:
        if _EARLIEST_DATE_S < stamps.min() * unit < _LATEST_DATE_S:
            return float(unit)
    return 1e-9 if usual_step >= _LEAST_STEP_NS else 1.0


def _check_order(source: str, times: Array) -> None:
    """Refuse a clock that starts again. Rows may be a little out of order, or newest first."""
    steps = np.diff(times)
    if len(steps) and np.mean(steps < 0) > _NEWEST_FIRST_SHARE:
        steps = -steps
    jumps = np.flatnonzero(steps < -_LARGEST_STEP_BACK_S)
    if len(jumps):
        row = jumps[0]
        raise ArmsightError(
            f"{source}: after row {row + 1} the time jumps back from {times[row]:.3f} s to {times[row + 1]:.3f} s. "
            "Keep one recording in a log, in order of time."
        )


def _check_resolution(source: str, times: Array, joints: Array) -> None:
    """Refuse stamps that were rounded so far that different postures share them."""
    repeats = np.flatnonzero(np.diff(times) == 0)
    shared = (np.abs(joints[repeats + 1] - joints[repeats]) > 0).any(axis=1).sum()
    if len(times) < _FEWEST_JUDGED_ROWS or shared <= _MOST_SHARED_STAMPS * (len(times) - 1):
        return
    steps = np.diff(np.unique(times))
    if not len(steps) or steps.min() > _COARSE_STEP_S:
        raise ArmsightError(
            f"{source}: many rows share each time, so the stamps were rounded, as spreadsheets do. "
            "Save them with all their digits."
        )


def _merged(times: Array, joints: Array) -> tuple[Array, Array]:
    """Make one row for each time, in order. A joint that is logged at times of its own is interpolated to the rest."""
    is_known = np.isfinite(joints)
    is_whole_or_empty = is_known.all(axis=0) | ~is_known.any(axis=0)
    if (np.diff(times) > 0).all() and is_whole_or_empty.all():
        return times, joints
    merged_times = np.unique(times)
    return merged_times, np.hstack([_column_at(merged_times, times, values) for values in joints.T])


def _column_at(wanted: Array, times: Array, values: Array) -> Array:
    """Give one joint at the `wanted` times, shaped (times, 1). Of values that share a time, the last counts."""
    newest_first = np.flatnonzero(np.isfinite(values))[::-1]
    if not len(newest_first):
        return np.full((len(wanted), 1), np.nan)
    own_times, latest = np.unique(times[newest_first], return_index=True)
    column = values[newest_first[latest], None]
    return JointSeries(own_times, column).at(wanted) if len(column) < len(wanted) else column
