"""A Kalman filter on the map."""

import numpy as np

from armsight.servo.estimators.estimator import Estimator
from armsight.servo.estimators.probe import AMPLITUDE
from armsight.values import Array

DRIFT = 0.1
"""The deviation of an entry after one radian of travel, as a share of the entries' size."""


class Kalman(Estimator):
    """Filters G as a random walk along the joints' path.

    Its rows are all measured through dq, so they share a covariance:

        P += Q |dq|,   k = P dq / (dq' P dq + R),   G += (ds - G dq) k',   P -= k dq' P
    """

    def start(self, jacobian: Array, joints: Array, noise_px: float) -> None:
        """Begin with the uncertainty that a probing leaves."""
        super().start(jacobian, joints, noise_px)
        self._drift = DRIFT**2 * np.mean(jacobian**2) * np.eye(len(joints))
        self._covariance = (self.noise_px / AMPLITUDE / 2) ** 2 * np.eye(len(joints))

    def update(self, step: Array, change: Array) -> None:
        """Let the map drift by the step's length, and correct it by the change."""
        self._covariance += self._drift * np.sqrt(step @ step)
        spread = self._covariance @ step
        gain = spread / (step @ spread + 2 * self.noise_px**2)
        self.jacobian += np.outer(change - self.jacobian @ step, gain)
        self._covariance -= np.outer(gain, spread)
