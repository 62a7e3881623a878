"""The last few pixels, for a run whose own law does not get through them.

Some moves hardly show in the picture, such as a tilt with the shift that hides it. Every law makes such moves in
answer to noise, and they cancel only if all joints go exactly as told. With backlash, or an inexact map, they keep the
error up. The finish makes only the smallest move that brings the features within the tolerance.
"""

import math

import numpy as np

from armsight.values import Array

NEAR_PX = 20.0
"""The finish is for errors under this. It hands back to the law at twice as much."""
PATIENCE = 1.5
"""It takes over if the error has not halved in this many of the law's time constants, where 0.7 should do."""
LEFT = 0.3
"""The share of the tolerance that its move may leave."""
LEAST_SPEED_PX_S = 15.0
"""It takes up play no slower than this, which overshoots by a pixel or two. Any slower, that takes many seconds."""
MAX_LAG = 0.5
"""But its gain times the latency stays under this, or it would oscillate."""
_DAMPINGS = np.geomspace(0.2, 1e-3, 12)[:, None]


class Finish:
    """Decides when to take over from the law, and gives the velocity from then on."""

    def __init__(self, gain: float, tolerance_px: float) -> None:
        self._gain = gain
        self._tolerance_px = tolerance_px
        self.forget()

    def forget(self) -> None:
        """Hands back to the law."""
        self.is_active = False
        self._halved_at = 0.0
        self._halved_px = math.inf

    def watch(self, time: float, error_px: float, smoothing: float) -> None:
        """Takes the smoothed error of each step in which the run is servoing."""
        if error_px > 2 * NEAR_PX:
            self.is_active = False
        if not self._tolerance_px < error_px < NEAR_PX:
            self._halved_px = math.inf
        elif error_px < self._halved_px / 2:
            self._halved_at = time
            self._halved_px = error_px
        elif time - self._halved_at > PATIENCE / self._gain + smoothing:
            self.is_active = True

    def velocity(self, jacobian: Array, error: Array, smoothed: Array, latency: float) -> Array:
        """Solve by least squares, with the most damping that leaves little of the `smoothed` error.

        Both errors are the goal minus the features, flat and in pixels.
        """
        u, singular_values, vh = np.linalg.svd(jacobian, full_matrices=False)
        parts = u.T @ smoothed
        inverses = singular_values / (singular_values**2 + (_DAMPINGS * singular_values[0]) ** 2 + 1e-300)
        points = math.sqrt(len(error) / 2)
        left_px = np.linalg.norm((1 - inverses * singular_values) * parts, axis=1) / points
        enough = np.argmax(left_px <= left_px[-1] + LEFT * self._tolerance_px)
        hurried = LEAST_SPEED_PX_S * points / max(float(np.linalg.norm(smoothed)), 1e-9)
        gain = max(self._gain, min(hurried, MAX_LAG / latency))
        return gain * (inverses[enough] * (u.T @ error)) @ vh
