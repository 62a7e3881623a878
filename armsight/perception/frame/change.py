"""Measure how a picture changes from frame to frame, tile by tile, and how much of that is the camera's noise."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from armsight.values import Array

TILES = (30, 40)
"""Rows and columns."""
CLEAR_CHANGE = 25
"""In grey levels: more than noise or an encoder makes."""
NOISELESS_S = 1.0
"""Single frames may have no noise, as when they are repeated. So noise is judged by the noisiest frame of so long."""
_ROWS_READ = 60
_ROW_STRIDE = 4
"""One in so many of those rows tells which earlier frame is the more alike."""
_FLICKERING_TILES = 24
"""So many of the noisiest tiles are left out too: an encoder keeps touching up the letters of a caption."""


class Change(NamedTuple):
    """How one frame differs from an earlier one. Each field is shaped as `TILES`."""

    levels: Array
    """The mean difference, in grey levels."""
    is_clear: Array
    """Whether something in the tile has clearly changed."""

    @property
    def noise(self) -> float:
        """The whole picture's mean difference, with the tiles about a clear change counted as unchanged."""
        is_busy = cv2.dilate(self.is_clear.view(np.uint8), np.ones((3, 3))).view(bool)
        return float(np.sort(self.levels[~is_busy])[:-_FLICKERING_TILES].sum()) / self.levels.size


class Changes:
    """Compares each frame with the more alike of the two before it, since some encoders alternate between two."""

    def __init__(self) -> None:
        self._recent: deque[Array] = deque(maxlen=2)

    def measure(self, image: Array) -> Change | None:
        """Take the next frame. The first has no change."""
        rows = image[:: max(2, len(image) // _ROWS_READ)].copy().reshape(-1, image[0].size)
        some = rows[::_ROW_STRIDE]
        nearest = min(self._recent, key=lambda old: cv2.norm(some, old[::_ROW_STRIDE], cv2.NORM_L1), default=None)
        self._recent.append(rows)
        return None if nearest is None else Change(*_tiles(rows, nearest))


class NoiseMeter:
    """Finds the least noise that a camera shows for as long as `NOISELESS_S`."""

    def __init__(self) -> None:
        self._changes = Changes()
        self._window: deque[tuple[float, float]] = deque()
        self._least = np.inf

    @property
    def least(self) -> float:
        """The least noise so far, in grey levels, or 0 if no video was long enough to tell."""
        return self._least if self._least < np.inf else 0.0

    def add(self, image: Array, time: float) -> None:
        """Take the next frame. A time that does not rise begins another video."""
        if self._window and time <= self._window[-1][0]:
            self._window.clear()
        change = self._changes.measure(image)
        self._window.append((time, change.noise if change else np.inf))
        while time - self._window[0][0] >= NOISELESS_S:
            self._least = min(self._least, max(noise for _, noise in self._window))
            self._window.popleft()


@njit(cache=True, nogil=True)
def _tiles(rows: Array, earlier: Array) -> tuple[Array, Array]:
    """Return each tile's mean difference between two pictures, and whether its largest is a clear change."""
    height, width = rows.shape
    levels = np.zeros(TILES)
    is_clear = np.zeros(TILES, np.bool_)
    sums = np.empty(width, np.uint16)
    peaks = np.empty(width, np.uint8)
    for row in range(TILES[0]):
        top = row * height // TILES[0]
        bottom = (row + 1) * height // TILES[0]
        sums[:] = 0
        peaks[:] = 0
        for y in range(top, bottom):
            now = rows[y]
            before = earlier[y]
            for x in range(width):
                difference = np.uint8(max(now[x], before[x]) - min(now[x], before[x]))
                sums[x] += difference
                peaks[x] = max(peaks[x], difference)
        for column in range(TILES[1]):
            left = column * width // TILES[1]
            right = (column + 1) * width // TILES[1]
            total = np.uint32(0)
            peak = np.uint8(0)
            for x in range(right - left):
                total = np.uint32(total + sums[np.uint32(left + x)])
                peak = max(peak, peaks[np.uint32(left + x)])
            levels[row, column] = total / max((bottom - top) * (right - left), 1)
            is_clear[row, column] = peak > CLEAR_CHANGE
    return levels, is_clear
