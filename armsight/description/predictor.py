"""The winning unit's AR filter, run in continuous time so that it predicts over any step.

Two taps on the joints' steps amount to `jerk = -stiffness * velocity - damping * acceleration + noise`. With both
constants kept above zero, a joint that is not seen coasts to a halt. The state is each joint's value, velocity and
acceleration, with one covariance. A posture already holds the last prediction as its prior, so it is taken as it is,
and the rates follow by conditioning on it: a joint that only got the prediction back teaches nothing. For a
jerky arm, a share of the noise is a random walk of the values alone.
"""

from functools import lru_cache

import numpy as np

from armsight.description.arsom import Arsom
from armsight.description.features import TICK_S
from armsight.geometry.arm import Arm
from armsight.values import Array, Posture

LEAST_DAMPING, STIFFNESS_RANGE = 2.0, (1.0, 40.0)
JERK_FACTOR = 2.0
"""The steps are averages of the motion, so their errors show only about half of the jerk's power."""
_ROUGH_S = 0.2
_DOUBLINGS = 7
_FIRST_RATES = (0.5, 1.0)
"""The deviations of velocity and acceleration before any is seen, in the gauge's scales."""
_WIDEST = 0.5
_SURPRISE = 3.0


class Predictor:
    """Follows one unbroken track. Its joints never jump by a whole turn."""

    def __init__(self, arsom: Arsom, arm: Arm, time: float, posture: Posture) -> None:
        self._arm, self._scales, self._count = arm, arsom.gauge.scales, len(arm.joints)
        self._squares = np.outer(self._scales, self._scales)
        before, last = arsom.weights[:, -2:].T
        half_damping = ((1 + before) / (1 - before).clip(0.1)).clip(LEAST_DAMPING * TICK_S / 2, 1)
        self._dampings = 2 * half_damping / TICK_S
        self._stiffnesses = ((1 - before - last) * (1 + half_damping) / TICK_S**2).clip(*STIFFNESS_RANGE)
        self._jerks = JERK_FACTOR * arsom.innovations * ((1 + half_damping) ** 2 / TICK_S**5)[:, None, None]
        self._roughness = arsom.roughness
        # A walk that strays in `_ROUGH_S` about as far as the smooth motion does, its unknown velocity included.
        self._walks = 2.5 * _ROUGH_S**4 / (20 + 11 * self._dampings * _ROUGH_S + 3 * (self._dampings * _ROUGH_S) ** 2)
        self.time = time
        self._state = np.outer((1, 0, 0), posture.joints / self._scales)
        self._covariance = np.diag(np.repeat((0, *_FIRST_RATES), self._count) ** 2)
        self._covariance[: self._count, : self._count] = posture.covariance / self._squares
        self._asked: tuple[float, int] | None = None
        self._answer = self._state, self._covariance

    def predict(self, time: float, unit: int) -> Posture:
        state, covariance = self._advance(time, unit)
        return Posture(state[0] * self._scales, covariance[: self._count, : self._count] * self._squares)

    def correct(self, time: float, unit: int, posture: Posture) -> Array:
        """Take in a posture, and return its joints on the same turn as those before."""
        (state, covariance), count = self._advance(time, unit), self._count
        surprise = self._arm.difference(posture.joints, state[0] * self._scales) / self._scales
        expected = covariance[:count, :count]
        precision = np.linalg.inv(expected + 1e-12 * np.eye(count))
        gain = covariance[:, :count] @ precision
        # A leap, as when the tracker finds its mistake, is no velocity.
        belief = 1 / max(1.0, float(np.sqrt(abs(surprise @ precision @ surprise) / count)) / _SURPRISE)
        self._state = state + np.vstack([surprise, belief * (gain[count:] @ surprise).reshape(2, count)])
        covariance = covariance + gain @ (posture.covariance / self._squares - expected) @ gain.T
        self.time, self._covariance, self._asked = time, (covariance + covariance.T) / 2, None
        return self._state[0] * self._scales

    def _advance(self, time: float, unit: int) -> tuple[Array, Array]:
        step = round(time - self.time, 5)
        if self._asked != (step, unit):
            transition, spread = transition_over(step, self._stiffnesses[unit], self._dampings[unit])
            spread = spread * (1 - self._roughness)
            spread[0, 0] += self._roughness * self._walks[unit] * max(step, 0.0)
            state, whole = transition @ self._state, _kron(transition, np.eye(self._count))
            covariance = whole @ self._covariance @ whole.T + _kron(spread, self._jerks[unit])
            lower, upper = self._arm.lower / self._scales, self._arm.upper / self._scales
            state[0] = state[0].clip(np.minimum(lower, self._state[0]), np.maximum(upper, self._state[0]))
            shrink = np.ones(len(covariance))
            shrink[: self._count] = _WIDEST / np.sqrt(covariance.diagonal()[: self._count].clip(_WIDEST**2))
            self._asked, self._answer = (step, unit), (state, covariance * shrink * shrink[:, None])
        return self._answer


@lru_cache(1024)
def transition_over(seconds: float, stiffness: float, damping: float) -> tuple[Array, Array]:
    """One joint's transition matrix, and the covariance that unit noise adds: a very short step, doubled repeatedly."""
    short = max(seconds, 0.0) / 2**_DOUBLINGS
    change = short * np.array([[0, 1, 0], [0, 0, 1], [0, -stiffness, -damping]])
    transition, spread = np.eye(3) + change + change @ change / 2, np.diag((0, 0, short))
    for _ in range(_DOUBLINGS):
        transition, spread = transition @ transition, spread + transition @ spread @ transition.T
    return transition, spread


def _kron(a: Array, b: Array) -> Array:
    return (a[:, None, :, None] * b[:, None]).reshape(len(a) * len(b), -1)
