"""Predict the next posture with the winning unit's AR filter, in continuous time so that any frame rate serves.

Two taps on the joints' steps amount to `jerk = -stiffness * velocity - damping * acceleration + noise`. With both
constants kept above zero, a joint that is not seen coasts to a halt. For a jerky arm, a share of the noise is a random
walk of the joints' values alone.

The state is each joint's value, velocity and acceleration, with one covariance. A posture already holds the last
prediction as its prior, so it is taken as it is, and the rates follow by conditioning on it. A joint that only got the
prediction back therefore changes nothing.
"""

from functools import lru_cache

import numpy as np
from numba import njit

from armsight.description.arsom import TAPS, Arsom
from armsight.description.features import TICK_S
from armsight.geometry.arm import Arm
from armsight.geometry.matrices import inverse, row_products, times
from armsight.values import Array, Posture

LEAST_DAMPING = 2.0
"""In 1/s. An acceleration fades within about half a second."""
STIFFNESS_RANGE = (1.0, 40.0)
"""In 1/s^2. An unseen joint stops within seconds, and does not swing faster than once a second."""
JERK_FACTOR = 2.0
"""The steps are averages of the motion, so their errors show only about half of the jerk's power."""
_LEAST_DIVISOR = 0.1
"""It keeps the damping finite for a filter whose first tap is near 1."""
_WALK_HORIZON_S = 0.2
"""The time over which the random walk strays about as far as the smooth motion does."""
_DOUBLINGS = 7
"""A step is built from 2^7 short ones, which is exact to about 1% over a second."""
_FIRST_STDS = (0, 0.5, 1.0)
"""Of value, velocity and acceleration, before any rate is seen. The value's comes from the first posture."""
_WIDEST_STDS = (0.5, 1e2, 1e3)
"""A wider value would no longer hold an unseen joint in place. The rates' bounds only keep the numbers finite."""
_LEAP_STDS = 3.0
"""A posture further than this from its prediction is a leap, as when the tracker corrects a mistake, and no speed."""
_STEP_DIGITS = 5
"""Steps are rounded, so that the frames of a steady stream share one cached transition."""


class Predictor:
    """Follows one unbroken track, from a first posture. Its joints never jump by a whole turn."""

    def __init__(self, arsom: Arsom, arm: Arm, time: float, posture: Posture) -> None:
        self._arm = arm
        self._count = len(arm.joints)
        self._scales = arsom.scaler.scales
        self._covariance_scales = np.outer(self._scales, self._scales)
        self._roughness = arsom.roughness
        self._limits = (arm.lower / self._scales, arm.upper / self._scales)

        tap_before, tap_last = arsom.weights[:, -TAPS:].T
        half_damping = (1 + tap_before) / (1 - tap_before).clip(_LEAST_DIVISOR)
        half_damping = half_damping.clip(LEAST_DAMPING * TICK_S / 2, 1)
        self._dampings = 2 * half_damping / TICK_S
        self._stiffnesses = ((1 - tap_before - tap_last) * (1 + half_damping) / TICK_S**2).clip(*STIFFNESS_RANGE)
        self._jerk_powers = JERK_FACTOR * arsom.innovations * ((1 + half_damping) ** 2 / TICK_S**5)[:, None, None]
        self._walk_rates = _walk_rates(self._dampings)

        self.time = time
        """The time of the last posture."""
        self._state = np.outer((1, 0, 0), posture.joints / self._scales)
        self._covariance = np.diag(np.repeat(_FIRST_STDS, self._count) ** 2)
        self._covariance[: self._count, : self._count] = posture.covariance / self._covariance_scales
        self._cached_for: tuple[float, int] | None = None
        self._cached = (self._state, self._covariance)

    def predict(self, time: float, unit: int) -> Posture:
        """Predict the posture at a later time, with this unit's filter."""
        state, covariance = self._advanced(time, unit)
        return Posture(state[0] * self._scales, covariance[: self._count, : self._count] * self._covariance_scales)

    def correct(self, time: float, unit: int, posture: Posture) -> Array:
        """Take in a posture, and return its joints on the same turn as those before."""
        state, covariance = self._advanced(time, unit)
        residual = self._arm.difference(posture.joints, state[0] * self._scales) / self._scales
        seen_covariance = posture.covariance / self._covariance_scales
        self._state, self._covariance = _conditioned(state, covariance, residual, seen_covariance)
        self.time = time
        self._cached_for = None
        return self._state[0] * self._scales

    def _advanced(self, time: float, unit: int) -> tuple[Array, Array]:
        """The state and its covariance at a later time. Each frame asks for the same ones several times."""
        step = round(time - self.time, _STEP_DIGITS)
        if self._cached_for != (step, unit):
            self._cached = self._propagate(step, unit)
            self._cached_for = (step, unit)
        return self._cached

    def _propagate(self, step: float, unit: int) -> tuple[Array, Array]:
        transition, noise = transition_over(step, self._stiffnesses[unit], self._dampings[unit])
        noise = noise * (1 - self._roughness)
        noise[0, 0] += self._roughness * self._walk_rates[unit] * max(step, 0.0)
        state = _moved(transition, self._state, *self._limits)
        return state, _spread(transition, self._covariance, noise, self._jerk_powers[unit])


@njit(cache=True, nogil=True)
def _moved(transition: Array, state: Array, lower: Array, upper: Array) -> Array:
    """Advance a state, shaped (3, joints). No joint goes further beyond its limits than it is."""
    result = row_products(transition, state.T.copy())
    for joint in range(state.shape[1]):
        value = state[0, joint]
        result[0, joint] = min(max(result[0, joint], min(lower[joint], value)), max(upper[joint], value))
    return result


@njit(cache=True, nogil=True)
def _spread(transition: Array, covariance: Array, noise: Array, jerk_power: Array) -> Array:
    """Advance the state's covariance, add the Kronecker product of the noises, and keep it within `_WIDEST_STDS`."""
    count = len(jerk_power)
    result = np.empty_like(covariance)
    for a, b, i, j in np.ndindex(3, 3, count, count):
        total = noise[a, b] * jerk_power[i, j]
        for c in range(3):
            for d in range(3):
                total += transition[a, c] * covariance[c * count + i, d * count + j] * transition[b, d]
        result[a * count + i, b * count + j] = total
    for row in range(len(result)):
        widest = _WIDEST_STDS[row // count]
        if result[row, row] > widest**2:
            shrink = widest / np.sqrt(result[row, row])
            for column in range(len(result)):
                result[row, column] *= shrink
                result[column, row] *= shrink
    return result


@njit(cache=True, nogil=True)
def _conditioned(state: Array, covariance: Array, residual: Array, seen_covariance: Array) -> tuple[Array, Array]:
    """Give the joints their seen values and covariance, and let the rates follow."""
    count = len(residual)
    expected = covariance[:count, :count].copy()
    change = np.empty_like(expected)
    for i in range(count):
        for j in range(count):
            change[i, j] = seen_covariance[i, j] - expected[i, j]
        expected[i, i] += 1e-12
    precision = inverse(expected)
    gain = row_products(covariance[:, :count].copy(), precision)

    squared_distance = 0.0
    for joint, pull in enumerate(times(precision, residual)):
        squared_distance += residual[joint] * pull
    trust = 1 / max(1.0, np.sqrt(abs(squared_distance) / count) / _LEAP_STDS)
    state = state.copy()
    for row, step in enumerate(times(gain, residual)):
        state[row // count, row % count] += residual[row] if row < count else trust * step

    result = row_products(row_products(gain, change), gain)
    for i in range(len(result)):
        for j in range(i + 1):
            result[i, j] = result[j, i] = result[i, j] + covariance[i, j]
    return state, result


@lru_cache(1024)
def transition_over(seconds: float, stiffness: float, damping: float) -> tuple[Array, Array]:
    """Compute one joint's transition matrix, and the covariance that a jerk of unit power adds. Both are (3, 3).

    A very short step is doubled repeatedly.
    """
    short = max(seconds, 0.0) / 2**_DOUBLINGS
    change = short * np.array([[0, 1, 0], [0, 0, 1], [0, -stiffness, -damping]])
    transition = np.eye(3) + change + change @ change / 2
    noise = np.diag((0, 0, short))
    for _ in range(_DOUBLINGS):
        noise = noise + transition @ noise @ transition.T
        transition = transition @ transition
    return transition, noise


def _walk_rates(dampings: Array) -> Array:
    """The variance that the random walk adds in a second, for a jerk of unit power.

    Over a time t the smooth motion gains a variance of about t^5 / (20 + 11 d t + 3 (d t)^2), for a damping d. Its
    unknown velocity makes that about 2.5 times as much.
    """
    horizon = _WALK_HORIZON_S
    return 2.5 * horizon**4 / (20 + 11 * dampings * horizon + 3 * (dampings * horizon) ** 2)
