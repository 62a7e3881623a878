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

from armsight.description.arsom import TAPS, Arsom
from armsight.description.features import TICK_S
from armsight.geometry.arm import Arm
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
        self._widest = np.repeat(_WIDEST_STDS, self._count) ** 2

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
        count = self._count
        state, covariance = self._advanced(time, unit)
        residual = self._arm.difference(posture.joints, state[0] * self._scales) / self._scales
        expected = covariance[:count, :count]
        precision = np.linalg.inv(expected + 1e-12 * np.eye(count))
        gain = covariance[:, :count] @ precision

        distance = float(np.sqrt(abs(residual @ precision @ residual) / count))
        trust = 1 / max(1.0, distance / _LEAP_STDS)
        rate_changes = trust * (gain[count:] @ residual).reshape(2, count)
        self._state = state + np.vstack([residual, rate_changes])
        covariance = covariance + gain @ (posture.covariance / self._covariance_scales - expected) @ gain.T
        self._covariance = (covariance + covariance.T) / 2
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

        state = transition @ self._state
        lower = np.minimum(self._arm.lower / self._scales, self._state[0])
        upper = np.maximum(self._arm.upper / self._scales, self._state[0])
        state[0] = state[0].clip(lower, upper)

        all_joints = _kron(transition, np.eye(self._count))
        covariance = all_joints @ self._covariance @ all_joints.T + _kron(noise, self._jerk_powers[unit])
        shrink = np.sqrt(self._widest / np.maximum(covariance.diagonal(), self._widest))
        return state, covariance * shrink * shrink[:, None]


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


def _kron(a: Array, b: Array) -> Array:
    """The Kronecker product, without the overhead that `np.kron` has on small matrices."""
    return (a[:, None, :, None] * b[:, None]).reshape(len(a) * len(b), -1)
