"""Importance sampling whose degenerate particles a learning estimator repairs."""

import numpy as np

from armsight.servo.estimators.sampling import Sampling
from armsight.values import Array

UNITS = 32
STEEPNESS = 0.6
"""Of the hidden units, for a radian."""
PRIOR = 1.5
"""The deviation of the network's weights, as a share of the size of the map's entries."""
REDRAWN_DRIFT = 100
"""A particle is drawn anew with the drift of a step that is this many times shorter, to stay near the learner."""


class Remedied(Sampling):
    """Importance sampling in which a learned map replaces the particles that have lost their weight.

    When the effective sample size falls under half, each particle with less than an even share of the weight is
    drawn anew about the learner's map, where plain sampling would copy the few survivors. All are weighted again.
    The paper leaves the learner's form open, and `MapLearner` is our choice.
    """

    def start(self, jacobian: Array, joints: Array, noise_px: float) -> None:
        """Begin the particles and the learner at the probed map."""
        super().start(jacobian, joints, noise_px)
        self._learner = MapLearner(jacobian, self.noise_px, self._rng)

    def update(self, step: Array, change: Array) -> None:
        """Train the learner, weigh the particles, and redraw the light ones if they have degenerated."""
        self._learner.learn(step, change)
        self._particles = self._drifted(self._particles, step)
        self._weigh(step, change)
        if self._degenerate():
            spent = self._weights < 1 / self._count
            learned = np.broadcast_to(self._learner.jacobian(), self._particles[spent].shape)
            self._particles[spent] = self._drifted(learned, step / REDRAWN_DRIFT)
            self._even_weights()
            self._weigh(step, change)
        self._average()


class MapLearner:
    """A small network for how the map changes with the joints q, counted from where it was probed:

    s(q) = s0 + G0 q + W h(q),   h(q) = tanh(A q + b) - (1 - tanh^2 b) A q,   G(q) = ds/dq

    A and b are random and fixed; h is flat at q = 0, so G(0) = G0. Recursive least squares trains W on each step.
    """

    def __init__(self, jacobian: Array, noise_px: float, rng: np.random.Generator) -> None:
        features, joints = jacobian.shape
        self._probed = jacobian
        self._variance = 2 * noise_px**2
        self._slopes = rng.normal(0, STEEPNESS, (UNITS, joints))
        self._biases = rng.uniform(-1, 1, UNITS)
        self._flat = 1 - np.tanh(self._biases) ** 2
        self._weights = np.zeros((features, UNITS))
        self._covariance = PRIOR**2 * np.mean(jacobian**2) / UNITS * np.eye(UNITS)
        self._joints = np.zeros(joints)
        self._activity = np.tanh(self._biases)

    def learn(self, step: Array, change: Array) -> None:
        """Train the output weights on one step of the joints and the features' change."""
        self._joints = self._joints + step
        activity = np.tanh(self._slopes @ self._joints + self._biases)
        hidden = activity - self._activity - self._flat * (self._slopes @ step)
        self._activity = activity
        spread = self._covariance @ hidden
        gain = spread / (hidden @ spread + self._variance)
        self._weights += np.outer(change - self._probed @ step - self._weights @ hidden, gain)
        self._covariance -= np.outer(gain, spread)

    def jacobian(self) -> Array:
        """Compute the map at the present joints."""
        return self._probed + (self._weights * (1 - self._activity**2 - self._flat)) @ self._slopes
