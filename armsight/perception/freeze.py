"""Tell a frozen stream from a resting arm."""

import cv2
import numpy as np

from armsight.values import Array

SAME = 0.06
"""Frames whose mean difference in grey levels is under this may be one picture, encoded twice."""
DEAD_STOP_S, NOISELESS_S = 0.25, 1.0
_MOVING_SHARE = 0.001
_CLEAR_CHANGE = 25


def glimpse(image: Array) -> Array:
    return image[:: max(2, len(image) // 240)].copy()


def change(one: Array, other: Array) -> float:
    """Between two glimpses."""
    return float(cv2.norm(one, other, cv2.NORM_L1)) / one.size


class Freeze:
    """No arm goes from full speed to a dead stop within a frame, and no noisy camera repeats itself.

    `least_change` is the least that the camera showed in teaching. Where that is zero, as behind a strong encoder,
    a stream that freezes while the arm rests cannot be told from the rest.
    """

    def __init__(self, least_change: float) -> None:
        self._noiseless = min(SAME, least_change / 4)
        self._last: Array | None = None
        self._frozen_on: Array | None = None
        self._stopped_since = self._noiseless_since = self._alive_since = np.inf

    def is_frozen(self, image: Array, time: float, at_full_speed: bool) -> bool:
        last, self._last = self._last, glimpse(image)
        changed = np.inf if last is None else change(self._last, last)
        stopped = changed < SAME and (at_full_speed or self._stopped_since < time)
        self._stopped_since = min(self._stopped_since, time) if stopped else np.inf
        self._noiseless_since = min(self._noiseless_since, time) if changed < self._noiseless else np.inf
        self._alive_since = np.inf if stopped or changed < self._noiseless else min(self._alive_since, time)
        if time - self._stopped_since >= DEAD_STOP_S or time - self._noiseless_since >= NOISELESS_S - 1e-6:
            self._frozen_on = self._last
        elif self._frozen_on is not None and not self._is_encoded_anew(time):
            self._frozen_on = None
        return self._frozen_on is not None

    def _is_encoded_anew(self, time: float) -> bool:
        """A key frame changes every pixel a little, for a moment."""
        clearly = cv2.absdiff(self._last, self._frozen_on) > _CLEAR_CHANGE
        return clearly.mean() < _MOVING_SHARE and time - self._alive_since < 0.5
