"""The joint readings that clients report, interpolated to the time of a frame."""

import math
import threading
from bisect import bisect_left
from collections.abc import Mapping

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.service.joint_readings import insert_reading, reading_at
from armsight.service.limits import MAX_NAMES
from armsight.values import Array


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
                    insert_reading(readings, time, value)

    def at(self, time: float) -> Array | None:
        """Return the joints at a time, with NaN for one that has no readings near it, or None if none has."""
        with self._lock:
            joints = zip(self._readings, self._arm.slides, strict=True)
            values = np.array([reading_at(readings, slides, time) for readings, slides in joints])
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
