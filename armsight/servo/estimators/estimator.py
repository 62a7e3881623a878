"""The estimators' interface, and its plainest member."""

import numpy as np

from armsight.values import Array

LEAST_NOISE_PX = 0.25


class Estimator:
    """Keeps G, the map in: change of the features = G (step of the joints). This one never updates it."""

    jacobian: Array = np.zeros((0, 0))
    noise_px = LEAST_NOISE_PX

    def start(self, jacobian: Array, joints: Array, noise_px: float) -> None:
        """Begin anew from a map that was probed at these joints."""
        self.jacobian = jacobian.copy()
        self.noise_px = max(noise_px, LEAST_NOISE_PX)

    def update(self, step: Array, change: Array) -> None:
        """The joints went on by `step`, and the features by `change`."""
