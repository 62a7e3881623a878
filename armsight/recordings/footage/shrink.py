"""Shrink a picture as OpenCV's INTER_AREA does, which is quick only for a factor of two."""

from functools import lru_cache

import cv2
import numpy as np
from numba import njit
from numpy.lib.stride_tricks import as_strided

from armsight.values import Array

_WHOLE = 256
"""The weights of a pixel's sources add up to this along each axis, so that each sum fits in 16 bits."""


def shrink(image: Array, width: int, height: int) -> Array:
    """Give each pixel of a smaller RGB picture the mean of the area that it covers."""
    if image.shape[:2] in ((height, width), (2 * height, 2 * width)):
        return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return _means(np.ascontiguousarray(image), *_sources(len(image), height), *_sources(image.shape[1], width))


@lru_cache(maxsize=32)
def _sources(before: int, after: int) -> tuple[Array, Array]:
    """Return the first old pixel under each new one along an axis, and the weights of it and of the next few."""
    edges = np.arange(after + 1) * before / after
    taps = int((np.ceil(edges[1:]) - np.floor(edges[:-1])).max())
    firsts = np.minimum(edges[:-1].astype(int), before - taps)
    covered = (firsts[:, None] + np.arange(taps + 1) - edges[:-1, None]) * after / before
    return firsts.astype(np.uint32), np.diff(np.rint(_WHOLE * covered.clip(0, 1))).astype(np.uint16)


@njit(cache=True, nogil=True)
def _means(image: Array, tops: Array, row_weights: Array, lefts: Array, column_weights: Array) -> Array:
    rows = image.reshape(len(image), -1)
    result = np.empty((len(tops), len(lefts), 3), np.uint8)
    sums = np.zeros(rows.shape[1] + 1, np.uint16)
    pixels = as_strided(sums[:4].view(np.uint64), (image.shape[1],), (6,))  # A word holds all of a pixel's channels.
    for y in range(len(tops)):
        for n in range(len(sums)):
            sums[n] = _WHOLE // 2
        for tap in range(row_weights.shape[1]):
            row = rows[tops[y] + tap]
            weight = row_weights[y, tap]
            for n in range(len(row)):
                sums[n] += weight * row[n]
        for n in range(len(sums)):
            sums[n] //= _WHOLE
        for x in range(len(lefts)):
            total = np.uint64(_WHOLE // 2 * 0x1_0001_0001)
            tap = 0
            while tap < column_weights.shape[1]:  # A `for` would be set up for vector instructions.
                total += column_weights[x, tap] * pixels[np.uint32(lefts[x] + tap)]
                tap += 1
            for channel in range(3):
                result[y, x, channel] = total >> np.uint64(16 * channel + 8)
    return result
