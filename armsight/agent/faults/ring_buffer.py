"""Keep the last seconds of a stream of joint values, in arrays that need no copying to be read."""

import numpy as np

from armsight.geometry.arm import Arm
from armsight.values import Array

CAPACITY = 256
"""At least this many of the newest rows are kept."""
CLOSEST_S = 0.012
"""Rows must be this far apart for a buffer to span 3 s, which covers the longest delay."""
GAP_S = 1.5
"""The longest step that is interpolated. The rows are frames, which may come only once a second."""


class JointBuffer:
    """Rows of joint values at rising times. Unknown values are NaN."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self._count = 0
        self._times = np.empty(2 * CAPACITY)
        self._values = np.empty((2 * CAPACITY, len(arm.joints)))

    @property
    def times(self) -> Array:
        """The rows' times, oldest first."""
        return self._times[: self._count]

    @property
    def values(self) -> Array:
        """The rows, shaped (rows, joints)."""
        return self._values[: self._count]

    def add(self, time: float, values: Array | None) -> None:
        """Append a row. When the buffer is full, its older half is dropped."""
        if self._count == 2 * CAPACITY:
            self._times[:CAPACITY] = self._times[CAPACITY:]
            self._values[:CAPACITY] = self._values[CAPACITY:]
            self._count = CAPACITY
        self._times[self._count] = time
        self._values[self._count] = np.nan if values is None else values
        self._count += 1

    def at(self, times: Array) -> Array:
        """Interpolate the short way round, for times up to the last. Values are NaN before the first and in a gap."""
        after = np.searchsorted(self.times, times)
        before = np.maximum(after - 1, 0)
        back_s = self._times[after] - times
        width_s = self._times[after] - self._times[before]
        share = back_s / np.where((width_s > 0) & (width_s <= GAP_S), width_s, np.nan)
        ends = self._values[after]
        change = self._arm.difference(self._values[before], ends) * share[:, None]
        change[back_s == 0] = 0.0
        return ends + change
