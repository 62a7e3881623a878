"""Reported joints, brought to the time of a frame."""

import math
import threading
from bisect import bisect_left
from collections.abc import Mapping

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.service.limits import MAX_NAMES
from armsight.values import Array

MAX_GAP_S = 0.5
MAX_LEAD_S = 0.1
SLOPE_OVER_S = 0.03
KEPT, KEPT_S = 10_000, 10.0
"""The most readings of each joint, and the oldest."""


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
    """Each joint has its own readings, for an arm and its gripper are often reported by different programs."""

    def __init__(self, arm: Arm, reading: LogReading | None = None) -> None:
        self._arm = arm
        self._reading = reading or LogReading()
        self._readings: list[list[tuple[float, float]]] = [[] for _ in arm.joints]
        self._lock = threading.Lock()

    def report(self, time: float, positions: Mapping[str, float]) -> None:
        values = in_joint_order(positions, self._arm, self._reading).tolist()
        with self._lock:
            for readings, value in zip(self._readings, values, strict=True):
                if not math.isnan(value):
                    place = bisect_left(readings, (time,))
                    repeated = place < len(readings) and readings[place][0] == time
                    readings[place : place + repeated] = [(time, value)]
                    del readings[: max(len(readings) - KEPT, bisect_left(readings, (time - KEPT_S,)))]

    def at(self, time: float) -> Array | None:
        """NaN for a joint with no readings near that time; None if no joint has any."""
        with self._lock:
            values = np.array([_at(*joint, time) for joint in zip(self._readings, self._arm.slides, strict=True)])
        return None if np.isnan(values).all() else values


def _at(readings: list[tuple[float, float]], slides: bool, time: float) -> float:
    """On the line between the readings on either side, or, as a frame waits for none, briefly beyond the last two."""
    after = bisect_left(readings, (time,))
    if after < len(readings):
        if readings[after][0] == time:
            return readings[after][1]
        before = after - 1
    elif readings and time - readings[-1][0] <= MAX_LEAD_S:
        # Readings that arrive together would give any slope at all.
        after, before = -1, bisect_left(readings, (readings[-1][0] - SLOPE_OVER_S,)) - 1
    else:
        return math.nan
    if before < 0 or readings[after][0] - readings[before][0] > MAX_GAP_S:
        return math.nan
    (early, first), (late, second) = readings[before], readings[after]
    step = second - first
    if not slides and abs(abs(step) - math.tau) < 1:
        step -= math.copysign(math.tau, step)
    return second + step * (time - late) / (late - early)
