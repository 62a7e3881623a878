"""Quintic joint trajectories: q(t) = q0 + (q1 - q0) (10 s^3 - 15 s^4 + 6 s^5), with s = t / T."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import ArrayLike

from armsight.values import Array

_BLEND = Polynomial([0, 0, 0, 10, -15, 6])
_PEAK_OVER_MEAN_SPEED = 15 / 8


@dataclass(frozen=True)
class Quintic:
    """A straight move in joint space from rest to rest, with no acceleration at either end.

    Attributes:
        start: The joints at the start.
        end: The joints at the end.
        duration: In seconds.
    """

    start: Array
    end: Array
    duration: float

    @classmethod
    def fastest(cls, start: Array, end: Array, max_speeds: Array) -> Self:
        """Make the shortest move in which no joint passes its speed limit."""
        at_full_speed = float((np.abs(end - start) / max_speeds).max())
        return cls(start, end, max(_PEAK_OVER_MEAN_SPEED * at_full_speed, 1e-6))

    def at(self, times: ArrayLike, derivative: int = 0) -> Array:
        """Compute the joints, or their speeds (1) or accelerations (2), shaped (..., joints)."""
        share = np.clip(np.divide(times, self.duration), 0, 1)
        change = np.multiply.outer(_BLEND.deriv(derivative)(share), self.end - self.start)
        return change / self.duration**derivative if derivative else self.start + change

    def sampled(self, period: float) -> Array:
        """Compute the joints after each period, up to the end."""
        return self.at(period * np.arange(1, np.ceil(self.duration / period) + 1))
