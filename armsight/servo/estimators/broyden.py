"""Broyden's secant update."""

import numpy as np

from armsight.servo.estimators.estimator import Estimator
from armsight.values import Array

RATE = 0.5
"""The share of a step's miss that one update removes. The whole of it would copy the noise into the map."""


class Broyden(Estimator):
    """Makes the least change that explains a part of the last step: G += rate (ds - G dq) dq' / dq'dq."""

    def update(self, step: Array, change: Array) -> None:
        """Correct the map along the direction of the step."""
        self.jacobian += RATE * np.outer(change - self.jacobian @ step, step) / (step @ step)
