"""One joint's recent readings, as a list of (time, value) in order of time. The server and the ROS 2 node keep them."""

import math
from bisect import bisect_left

from armsight.geometry.joint_series import short_way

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


def insert_reading(readings: list[tuple[float, float]], time: float, value: float) -> None:
    """Add a reading in order of time, in place of one with the same time, and drop the oldest."""
    place = bisect_left(readings, (time,))
    if place < len(readings) and readings[place][0] == time:
        readings[place] = (time, value)
    else:
        readings.insert(place, (time, value))
    too_many = len(readings) - KEPT
    too_old = bisect_left(readings, (time - KEPT_S,))
    del readings[: max(too_many, too_old)]


def reading_at(readings: list[tuple[float, float]], slides: bool, time: float) -> float:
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
