"""Tell a frozen stream from a resting arm."""

import cv2
import numpy as np

from armsight.values import Array

SAME = 0.03
"""Frames whose mean difference in grey levels is under this are one picture, encoded twice."""
NOISY = 0.1
DEAD_STOP_S, NOISELESS_S = 0.25, 1.5
_MOVING_SHARE = 0.001
_CLEAR_CHANGE = 25


def change(image: Array, other: Array) -> float:
    return float(cv2.norm(image, other, cv2.NORM_L1)) / image.size


class Freeze:
    """No arm goes from full speed to a dead stop within a frame, and no noisy camera ever repeats itself.

    Behind a clean camera or a strong encoder, a stream that freezes while the arm rests cannot be told from the rest.
    """

    def __init__(self, has_noise: bool) -> None:
        self._patience = NOISELESS_S if has_noise else np.inf
        self._last: Array | None = None
        self._held: Array | None = None
        self._since, self._limit, self._frozen = 0.0, np.inf, False
        self._alive_since = np.inf

    def is_frozen(self, image: Array, time: float, arm_was_fast: bool) -> bool:
        last, self._last = self._last, image
        if last is None:
            self._held, self._since, self._limit = image, time, self._patience
            return False
        is_same = change(image, last) < SAME
        self._alive_since = np.inf if is_same else min(self._alive_since, time)
        if self._held is not None and not is_same and not self._only_encoded_again(image, time):
            self._held = None
        if self._held is None and is_same:
            self._held, self._since, self._limit = image, time, DEAD_STOP_S if arm_was_fast else self._patience
        self._frozen = self._held is not None and time - self._since >= self._limit
        return self._frozen

    def _only_encoded_again(self, image: Array, time: float) -> bool:
        """A key frame changes every pixel a little, for a moment."""
        changed = np.count_nonzero(cv2.absdiff(image, self._held) > _CLEAR_CHANGE) / image.size
        return self._frozen and changed < _MOVING_SHARE and time - self._alive_since < 0.5
