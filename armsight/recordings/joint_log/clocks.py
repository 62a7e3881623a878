"""Bring a log's stamps to seconds, and those to the video's clock."""

import numpy as np

from armsight.errors import ArmsightError
from armsight.values import Array

OWN_CLOCK_FROM_S = 1000.0
"""A log that starts later than this does not count from the video's first frame."""
_UNITS_S = np.array([1, 1e-3, 1e-6, 1e-9])
_EPOCH_S = (9e8, 5e9)
_LARGEST_STEP_BACK_S = 1.0


def are_set(stamps: Array) -> Array:
    """Among dates, a stamp of zero is one that a driver had not set yet."""
    later = stamps[stamps > 0]
    counts_from_zero = len(later) < 2 or later.min() < max(_EPOCH_S[0], 10 * np.ptp(later))
    return np.isfinite(stamps) & ((stamps != 0) | counts_from_zero)


def stamp_unit(stamps: Array, duration: float | None) -> float:
    """The seconds in one unit of stamps that name none. `duration` is the video's.

    Stamps that step by less than 1 are seconds. Otherwise the candidates lie a factor of 1000 apart, so the length of
    the video settles it, or else the only unit that makes the stamps a date of our time.
    """
    steps = np.diff(np.unique(stamps))
    if len(steps) and np.median(steps) < 1:
        return 1.0
    if duration and len(steps):
        return float(_UNITS_S[np.abs(np.log(np.ptp(stamps) * _UNITS_S / duration)).argmin()])
    dates = _UNITS_S[(stamps.min() * _UNITS_S > _EPOCH_S[0]) & (stamps.min() * _UNITS_S < _EPOCH_S[1])]
    return float(dates[0]) if len(dates) else 1e-9 if len(steps) and np.median(steps) >= 1e6 else 1.0


def check_order(source: str, times: Array) -> None:
    """Rows may be a little out of order, or newest first, but the clock may not start again."""
    steps = np.diff(times) * (-1 if len(times) > 1 and np.mean(np.diff(times) < 0) > 0.9 else 1)
    if (steps < -_LARGEST_STEP_BACK_S).any():
        row = int(np.argmax(steps < -_LARGEST_STEP_BACK_S))
        raise ArmsightError(
            f"{source}: after row {row + 1} the time jumps back from {times[row]:.3f} s to {times[row + 1]:.3f} s. "
            "Keep one recording in a log, in order of time."
        )


def check_resolution(source: str, times: Array, joints: Array) -> None:
    """Refuse stamps that were rounded so far that different postures share them."""
    repeats = np.flatnonzero(np.diff(times) == 0)
    shared = (np.abs(joints[repeats + 1] - joints[repeats]) > 0).any(axis=1).sum()
    if len(times) <= 4 or shared <= 0.3 * (len(times) - 1):
        return
    steps = np.diff(np.unique(times))
    if not len(steps) or steps.min() > 0.09:
        raise ArmsightError(
            f"{source}: many rows share each time, so the stamps were rounded, as spreadsheets do. "
            "Save them with all their digits."
        )
