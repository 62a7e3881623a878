"""The joint readings that clients report, interpolated to the time of a frame."""

import math
import threading
from bisect import bisect_left
from collections.abc import Mapping

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.geometry.joint_series import short_way
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.service.limits import MAX_NAMES
from armsight.values import Array

MAX_GAP_S = 0.5
"""The longest gap between two readings that is interpolated. An arm can turn back within a longer one."""
MAX_LEAD_S = 0.1
"""How far beyond the newest reading a joint is extrapolated: one period of a client that reports at 10 Hz."""
SLOPE_OVER_S = 0.03
"""The least time over which that slope is taken. Readings that arrive together would give any slope at all."""
KEPT = 10_000
"""The most readings that are kept of each joint."""
KEPT_S = 10.0
"""The age of the oldest reading that is kept."""


def in_joint_order(positions: Mapping[str, float], arm: Arm, reading: LogReading) -> Array:
    """Bring a reading to the URDF's angles, with the station's correction. A joint that is missing is NaN."""
    names = reading.names(arm)
    given = {name.strip(): value for name, value in positions.items()} if len(positions) <= MAX_NAMES else {}
    values = [given[name] for name in map(str.strip, names) if name in given]
    if not values:
        raise ArmsightError(
            f"A reading needs a joint of this arm, and at most {MAX_NAMES} names. Use: {', '.join(names)}."
        )
    if any(map(math.isinf, values)):
        raise ArmsightError("A joint's position is infinite. Send radians or metres, or NaN where it is not known.")
    return reading.positions(given, arm)


class Encoders:
    """The recent readings of each joint. Safe from any thread.

    Each joint has its own series, since an arm and its gripper are often reported by different programs.
    """

    def __init__(self, arm: Arm, reading: LogReading | None = None) -> None:
        self._arm = arm
        self._reading = reading or LogReading()
        self._readings: list[list[tuple[float, float]]] = [[] for _ in arm.joints]
        self._taken_until = -math.inf
        self._lock = threading.Lock()

    def report(self, time: float, positions: Mapping[str, float]) -> None:
        """Store joint positions by name, which were read at `time` in Unix seconds."""
        values = in_joint_order(positions, self._arm, self._reading).tolist()
        with self._lock:
            for readings, value in zip(self._readings, values, strict=True):
                if not math.isnan(value):
                    _insert(readings, time, value)

    def at(self, time: float) -> Array | None:
        """Return the joints at a time, with NaN for one that has no readings near it, or None if none has."""
        with self._lock:
            joints = zip(self._readings, self._arm.slides, strict=True)
            values = np.array([_at(readings, slides, time) for readings, slides in joints])
        return None if np.isnan(values).all() else values

    def take_rows(self, until: float) -> Array:
        """Return the readings up to a time that are newer than those taken before, shaped (rows, joints).

        There is a row for each time at which any joint was read, in which the other joints keep their last value.
        """
        with self._lock:
            times = sorted({time for each in self._readings for time in _times_between(each, self._taken_until, until)})
            columns = [[_held(readings, time) for time in times] for readings in self._readings]
            self._taken_until = max(times, default=self._taken_until)
        return np.array(columns).T


def _times_between(readings: list[tuple[float, float]], start: float, end: float) -> list[float]:
    """The times of the readings after `start` and up to `end`."""
    first = bisect_left(readings, (start, math.inf))
    last = bisect_left(readings, (end, math.inf))
    return [time for time, _ in readings[first:last]]


def _held(readings: list[tuple[float, float]], time: float) -> float:
    """The value of the last reading up to this time, or NaN."""
    count = bisect_left(readings, (time, math.inf))
    return readings[count - 1][1] if count else math.nan


def _insert(readings: list[tuple[float, float]], time: float, value: float) -> None:
    """Add a reading in order of time, in place of one with the same time, and drop the oldest."""
    place = bisect_left(readings, (time,))
    if place < len(readings) and readings[place][0] == time:
        readings[place] = (time, value)
    else:
        readings.insert(place, (time, value))
    too_many = len(readings) - KEPT
    too_old = bisect_left(readings, (time - KEPT_S,))
    del readings[: max(too_many, too_old)]


def _at(readings: list[tuple[float, float]], slides: bool, time: float) -> float:
    """Interpolate one joint's (time, value) readings. A frame waits for no reading, so extrapolate briefly too."""
    after = bisect_left(readings, (time,))
    if after < len(readings):
        if readings[after][0] == time:
            return readings[after][1]
        before = after - 1
    elif readings and time - readings[-1][0] <= MAX_LEAD_S:
        after = -1
        before = bisect_left(readings, (readings[-1][0] - SLOPE_OVER_S,)) - 1
    else:
        return math.nan
    if before < 0 or readings[after][0] - readings[before][0] > MAX_GAP_S:
        return math.nan
    early, first = readings[before]
    late, second = readings[after]
    step = second - first if slides else float(short_way(first, second))
    return second + step * (time - late) / (late - early)
