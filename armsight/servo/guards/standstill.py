"""Stop the arm for a moment, to tell whether the target moves.

While the arm goes, a target that moves looks much like backlash, or like a camera that is mounted otherwise than was
said. Only the target goes on when the arm stands still.
"""

import numpy as np

from armsight.values import Array

BRAKING_S = 0.1
"""The arm needs so long to stop, and a picture may be somewhat later than it is taken to be."""
SHIFT_DEVIATIONS = 4.0
"""Noise alone shifts the features by 1.8 times its deviation from one picture to another."""
SHORTEST_LOOK_S = 0.1
"""The features must go as far as the target would take them in this time, which a trembling arm does not."""
PATIENCE = 2.5
"""They get so many times as long as that should take."""
LONGEST_LOOK_S = 1.0


class Standstill:
    """One such stop.

    Args:
        time: When it begins.
        latency: How old a picture is.
        speed_px: How fast the features would go on if the target moved, in pixels a second.
    """

    def __init__(self, time: float, latency: float, speed_px: float) -> None:
        self._still_from = time + latency + BRAKING_S
        self._speed_px = speed_px
        self._first: Array | None = None

    def target_moves(self, time: float, features: Array, noise_px: float) -> bool | None:
        """Take a picture, and give the answer, or None while the arm must go on standing."""
        if self._first is None:
            if time >= self._still_from - 1e-6:
                self._first = features
                self._still_from = time
            return None
        needed_px = max(SHIFT_DEVIATIONS * noise_px, SHORTEST_LOOK_S * self._speed_px)
        if np.linalg.norm(features - self._first, axis=1).mean() > needed_px:
            return True
        look_s = min(PATIENCE * needed_px / self._speed_px, LONGEST_LOOK_S)
        return False if time - self._still_from > look_s else None
