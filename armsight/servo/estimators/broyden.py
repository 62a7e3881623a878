"""Broyden's secant update."""

import numpy as np

from armsight.servo.estimators.estimator import Estimator
from armsight.values import Array

RATE = 0.5


class Broyden(Estimator):
    """G += rate (ds - G dq) dq' / dq'dq: the least change that explains a part of the last step."""

    def update(self, step: Array, change: Array) -> None:
        self.jacobian += RATE * np.outer(change - self.jacobian @ step, step) / (step @ step)
