"""The last seconds of a stream of joint values."""

import numpy as np

from armsight.geometry.arm import Arm
from armsight.values import Array

KEPT = 256
CLOSEST_S = 0.012
"""Of frames closer than this only one is kept, so that a trace spans 3 s at any rate."""
GAP_S = 1.5


class Trace:
    """Unknown values are NaN."""

    def __init__(self, arm: Arm) -> None:
        self._arm, self._count = arm, 0
        self._times, self._values = np.empty(2 * KEPT), np.empty((2 * KEPT, len(arm.joints)))

    @property
    def times(self) -> Array:
        return self._times[: self._count]

    @property
    def values(self) -> Array:
        return self._values[: self._count]

    def add(self, time: float, values: Array | None) -> None:
        if self._count == 2 * KEPT:
            self._times[:KEPT], self._values[:KEPT], self._count = self._times[KEPT:], self._values[KEPT:], KEPT
        self._times[self._count], self._values[self._count] = time, np.nan if values is None else values
        self._count += 1

    def at(self, times: Array) -> Array:
        """Interpolated the short way round, for times up to the last. NaN before the first, and within a gap."""
        after = np.searchsorted(self.times, times)
        before = np.maximum(after - 1, 0)
        late, ends = self._times[after], self._values[after]
        back, width = late - times, late - self._times[before]
        share = back / np.where((width > 0) & (width <= GAP_S), width, np.nan)
        change = self._arm.difference(self._values[before], ends) * share[:, None]
        change[back == 0] = 0.0
        return ends + change
