"""Detects an error that keeps growing."""

from bisect import bisect_right

SPAN_S = 0.3
"""The time over which one rise is measured."""
SPAN_M = 0.01
"""A span also ends once the arm has gone this far, so that a fast arm is stopped no farther away than a slow one."""
SHORTEST_SPAN_S = 0.1
LEAST_RISE_PX = 3.0
"""A smaller rise in a span, or one under twice the noise, does not count."""
SPANS = 3
"""A knock raises the error in one span, or in two if it falls on their border."""
STEADY = 0.7
"""An error whose latest rise is under this share of its greatest is levelling off."""
_KEPT_S = (SPANS + 1) * SPAN_S


class Trend:
    """Tells an error that runs away from one that jumps (a knock) or levels off (a moving target)."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Begins anew."""
        self._times: list[float] = []
        self._paths: list[float] = []
        self._distances: list[float] = []

    def runs_away(self, time: float, path: float, distance: float, noise_px: float) -> bool:
        """Whether the distance rose in each of the last three spans, and not ever more slowly.

        `path` is the length of the arm's way so far, in metres.
        """
        self._times.append(time)
        self._paths.append(path)
        self._distances.append(distance)
        index = len(self._times) - 1
        rises = []
        for _ in range(SPANS):
            earlier = self._span_start(index)
            if earlier < 0:
                return False
            rises.append(self._distances[index] - self._distances[earlier])
            index = earlier
        if len(self._times) > 1 and self._times[0] < time - 2 * _KEPT_S:
            old = min(index, bisect_right(self._times, time - _KEPT_S) - 1)
            del self._times[:old], self._paths[:old], self._distances[:old]
        return min(rises) > max(LEAST_RISE_PX, 2 * noise_px) and rises[0] > STEADY * max(rises)

    def _span_start(self, end: int) -> int:
        time = self._times[end]
        by_time = bisect_right(self._times, time - SPAN_S)
        by_path = bisect_right(self._paths, self._paths[end] - SPAN_M)
        if by_path > by_time:
            return min(by_path, bisect_right(self._times, time - SHORTEST_SPAN_S + 1e-6)) - 1
        return by_time - 1
