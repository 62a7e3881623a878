"""Keeps features that jump from reaching the control law, and measures the features' noise.

Each feature is expected where its recent velocity takes it. One that misses that place by far more than the others do
is a stray: it is ignored, and carried along with the others. A jump of them all must show in two pictures.
"""

import math

import numpy as np
from numba import njit

from armsight.servo.features import error_and_size
from armsight.values import Array

LONGEST_STRAY_S = 0.3
"""How long a stray is carried along, and how far ahead a feature is predicted."""
STRAY_DEVIATIONS = 6.0
"""A feature that misses its place by this many times the noise, beyond the others' miss, is a stray."""
JUMP_PX = 20.0
"""More than an arm's acceleration moves the features off their course in one picture."""
FIRST_NOISE_PX = 1.5
"""On the high side, so that noise is not taken for movement before it has been measured."""
LEAST_NOISE_PX = 0.1
NOISE_STEP = 1.06
"""The estimate goes up or down by this factor with each picture, so it settles on the median and ignores strays."""
_MISS_PER_NOISE = 2.15
"""The median distance between a feature and its prediction, for noise with a standard deviation of 1 px."""
_RANK_TOLERANCE = 1e-3
"""An affine fit leaves out a direction in which the points spread by under this share."""


class StrayFilter:
    """Cleans one run's features, picture by picture."""

    def __init__(self, goal_px: Array) -> None:
        self.noise_px = FIRST_NOISE_PX
        """The standard deviation of a feature's coordinate."""
        self.note = ""
        """Says what was ignored in the last picture."""
        self.has_begun = False
        """Whether two pictures have agreed yet. Until then there is no telling which of them has a stray."""
        self.has_lost_one = False
        """Whether a stray has stayed away for too long to be carried any further."""
        self.is_holding = False
        """Whether the last picture was held back, to wait for the next."""
        self._goal = goal_px
        self._features: Array | None = None
        self._rates = np.zeros_like(goal_px)
        self._time = -math.inf
        self._doubted_since = math.inf
        _compare(goal_px, goal_px, self._rates, 1.0, 1.0)  # Compiles now, and not in the control loop.

    def clean(self, features: Array, time: float, *, is_degenerate: bool, is_probing: bool) -> Array:
        """Return the features, which must be finite, with any strays put where they should be.

        Probing jerks the features on purpose, so it counts neither as noise nor as a jump of them all.
        """
        was_holding = self.is_holding
        self.note = ""
        self.has_lost_one = False
        self.is_holding = False
        if self._features is None:
            return features if is_degenerate else self._keep(features, time, self._rates)
        elapsed = min(time - self._time, LONGEST_STRAY_S)
        gate_px = STRAY_DEVIATIONS * self.noise_px
        strays, count, miss_px, step_px, rates = _compare(features, self._features, self._rates, elapsed, gate_px)
        has_strays = 0 < count < len(features) / 2
        if is_degenerate and not (has_strays and self.has_begun):
            return features
        if has_strays and not self.has_begun:
            self.note = f"Feature {strays.argmax() + 1} jumped. The arm waits for two pictures that agree."
            return self._keep(features, time, self._rates)

        may_hold = self.has_begun and not (was_holding or is_probing)
        self.has_begun = True
        if miss_px < 0:  # The same picture again, as from a camera that is slower than the loop.
            return features
        if not is_probing:
            factor = NOISE_STEP if miss_px > _MISS_PER_NOISE * self.noise_px else 1 / NOISE_STEP
            self.noise_px = max(factor * self.noise_px, LEAST_NOISE_PX)
        if has_strays:
            return self._without(strays, features, time, elapsed)
        self._doubted_since = math.inf
        if may_hold and miss_px > JUMP_PX + gate_px + 2 * step_px:
            self.is_holding = True
            self.note = "The features jumped. They are ignored until the next picture confirms it."
            return self._keep(self._features + self._rates * elapsed, time, self._rates)
        return self._keep(features, time, rates)

    def _keep(self, features: Array, time: float, rates: Array) -> Array:
        self._features = features
        self._time = time
        self._rates = rates
        return features

    def _without(self, strays: Array, features: Array, time: float, elapsed: float) -> Array:
        """Carries the strays along with the others. In the end they are believed, unless they spoil the shape."""
        assert self._features is not None
        steps = _affine_fit(self._features, features - self._features, ~strays)
        carried = np.where(strays[:, None], self._features + steps, features)
        rates = 0.5 * (self._rates + (carried - self._features) / elapsed)
        self._doubted_since = min(self._doubted_since, time)
        name = f"Feature {strays.argmax() + 1}"
        if time - self._doubted_since < LONGEST_STRAY_S:
            self.note = f"{name} jumped away from the others, and is ignored."
        elif self._misshape_px(features) < self._misshape_px(carried) + STRAY_DEVIATIONS * self.noise_px:
            self._doubted_since = math.inf
            return self._keep(features, time, rates)
        else:
            self.note = f"{name} jumped away from the others, and has not come back. Find the target anew."
            self.has_lost_one = True
        return self._keep(carried, time, rates)

    def _misshape_px(self, features: Array) -> float:
        """How far the features are from any affine image of the goal."""
        return error_and_size(_affine_fit(self._goal, features, slice(None)), features)[0]


def _affine_fit(points: Array, values: Array, used: Array | slice) -> Array:
    """At all the points, the affine function that best gives the `used` values."""
    terms = np.column_stack([points - points[used].mean(axis=0), np.ones(len(points))])
    return terms @ np.linalg.lstsq(terms[used], values[used], rcond=_RANK_TOLERANCE)[0]


@njit(cache=True, nogil=True)
def _compare(
    features: Array, last: Array, rates: Array, elapsed: float, gate_px: float
) -> tuple[Array, int, float, float, Array]:
    """Which features are strays and how many; the median miss, the longest expected step, and the new rates.

    The miss is -1 if no feature has moved at all.
    """
    count = len(features)
    misses = np.empty((3, count))
    new_rates = np.empty((count, 2))
    step_px = moved_px = 0.0
    for i in range(count):
        across = features[i, 0] - last[i, 0]
        down = features[i, 1] - last[i, 1]
        misses[0, i] = across - rates[i, 0] * elapsed
        misses[1, i] = down - rates[i, 1] * elapsed
        misses[2, i] = np.hypot(misses[0, i], misses[1, i])
        new_rates[i, 0] = (rates[i, 0] + across / elapsed) / 2
        new_rates[i, 1] = (rates[i, 1] + down / elapsed) / 2
        step_px = max(step_px, np.hypot(rates[i, 0], rates[i, 1]) * elapsed)
        moved_px = max(moved_px, np.hypot(across, down))
    shared_x = _median(misses[0])
    shared_y = _median(misses[1])
    miss_px = _median(misses[2])
    strays = np.empty(count, np.bool_)
    stray_count = 0
    for i in range(count):
        strays[i] = np.hypot(misses[0, i] - shared_x, misses[1, i] - shared_y) > gate_px + 2 * miss_px
        strays[i] &= moved_px > 0
        stray_count += strays[i]
    return strays, stray_count, miss_px if moved_px else -1.0, step_px, new_rates


@njit(cache=True, nogil=True)
def _median(values: Array) -> float:
    """By insertion sort, which for a few values is quicker to run and to compile than NumPy's."""
    ranked = np.empty(len(values))
    for i in range(len(values)):
        place = i
        while place and ranked[place - 1] > values[i]:
            ranked[place] = ranked[place - 1]
            place -= 1
        ranked[place] = values[i]
    return (ranked[len(values) // 2] + ranked[(len(values) - 1) // 2]) / 2
