"""Is an error running away?"""

from bisect import bisect_right


class Trend:
    """Tells an error that runs away from one that jumps (a knock) or levels off (a moving target)."""

    SPAN_S = 0.3
    LEAST_RISE_PX = 3.0

    def __init__(self) -> None:
        self._times: list[float] = []
        self._distances: list[float] = []

    def forget(self) -> None:
        self._times, self._distances = [], []

    def runs_away(self, time: float, distance: float) -> bool:
        """Whether the distance rose in each of the last three spans, and not ever more slowly."""
        self._times.append(time)
        self._distances.append(distance)
        index, rises = len(self._times) - 1, []
        for _ in range(3):
            if (earlier := bisect_right(self._times, self._times[index] - self.SPAN_S) - 1) < 0:
                return False
            rises.append(self._distances[index] - self._distances[earlier])
            index = earlier
        del self._times[:index], self._distances[:index]
        return min(rises) > self.LEAST_RISE_PX and rises[0] > 0.7 * max(rises)
