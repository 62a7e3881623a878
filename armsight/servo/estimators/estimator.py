"""The estimators' interface, and its plainest member."""

import numpy as np

from armsight.values import Array

LEAST_NOISE_PX = 0.25
"""A probing that finds less noise is not believed, since the map's curvature adds as much."""


class Estimator:
    """Keeps the image Jacobian G, for which ds = G dq. This base class never updates it."""

    jacobian: Array = np.zeros((0, 0))
    noise_px = LEAST_NOISE_PX

    def start(self, jacobian: Array, joints: Array, noise_px: float) -> None:
        """Begin anew from a map that was probed at these joints."""
        self.jacobian = jacobian.copy()
        self.noise_px = max(noise_px, LEAST_NOISE_PX)

    def update(self, step: Array, change: Array) -> None:
        """Learn from one `step` of the joints, dq, and the `change` of the features that it caused, ds."""
