"""Colours along the snakes' search lines, and how they compare with the arm drawn over the background."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import as_strided

from armsight.perception.frame.background import Background
from armsight.perception.frame.pyramid import LEVELS, FramePyramid
from armsight.perception.snakes.outline import RenderedOutline
from armsight.values import Array

REACH = 4
"""A line offers the offsets -REACH to REACH, in steps of 2 ** level pixels."""
WINDOW = 3
"""Each offset is judged by this many steps to either side of it."""
OFFSETS = 2 * REACH + 1
TAPS = 2 * WINDOW + 1
_SUMMARIES = 6
FEATURES = _SUMMARIES + 10 * TAPS + LEVELS
"""After the summaries, each tap has three comparisons of three channels, and its transparency. Last comes the level."""


class Profiles(NamedTuple):
    """The colours along search lines, in the frame, the background and the rendering. The lines are the last axis."""

    frame: Array
    """(taps, RGB, lines), brought to the background's light."""
    background: Array
    arm: Array
    """(TAPS, RGBA, lines): what the rendering shows across its own point."""
    levels: Array
    """Each line's level in the pyramid."""


class LinePictures(NamedTuple):
    """The three pictures at one level of their pyramids, and where the search lines lie in them."""

    frame: Array
    gain: Array
    background: Array
    pixels: Array
    """The middle of each line, at level 0."""
    rendering: Array
    rendered_pixels: Array
    normals: Array
    level: int

    @classmethod
    def of(
        cls, frame: FramePyramid, background: Background, rendered: RenderedOutline, pixels: Array, level: int
    ) -> "LinePictures":
        """Lay lines through `pixels`, in the directions of an outline's normals."""
        outline = rendered.outline
        drawn = (rendered.rendering.levels[level], outline.pixels, outline.normals)
        return cls(frame.levels[level], frame.gain, background.levels[level], pixels, *drawn, level)


@njit(cache=True, nogil=True)
def read_profiles(lines: LinePictures, chosen: Array, reach: int) -> Profiles:
    """Read the colours along the `chosen` lines, far enough to judge the offsets up to `reach`."""
    taps = 2 * reach + TAPS
    return Profiles(
        sample(lines.frame, lines.pixels, lines.normals, chosen, lines.level, taps, lines.gain),
        sample(lines.background, lines.pixels, lines.normals, chosen, lines.level, taps, np.ones(3)),
        sample(
            lines.rendering, lines.rendered_pixels, lines.normals, chosen, lines.level, taps - 2 * reach, np.ones(4)
        ),
        np.full(len(chosen), lines.level),
    )


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", forceinline=True)
def sample(image: Array, centres: Array, normals: Array, chosen: Array, level: int, taps: int, gain: Array) -> Array:
    """Sample one level of a pyramid bilinearly, about centres given at level 0, and multiply each channel by its gain.

    The result is shaped (taps, channels, chosen lines). Two neighbouring pixels are fetched as one 64-bit word, and
    all else runs along the lines, so that it compiles to vector instructions.
    """
    height, width, channels = image.shape
    count = len(chosen)
    words = as_strided(image.ravel()[:8].view(np.uint64), (image.size - 7,), (1,))
    spare = 8 - 2 * channels  # The lower word begins so many bytes early, lest it run past the image's end.
    lines = np.empty((4, count), np.float32)
    for n in range(count):
        for axis in range(2):
            lines[axis, n] = centres[chosen[n], axis] * 0.5**level
            lines[2 + axis, n] = normals[chosen[n], axis]
    result = np.empty((taps, channels, count), np.float32)
    places = np.empty(count, np.uint32)
    across = np.empty(count, np.float32)
    down = np.empty(count, np.float32)
    corners = np.empty((4, count), np.uint32)
    for tap in range(taps):
        along = np.float32(tap - taps // 2)
        for n in range(count):
            x = min(max(lines[0, n] + along * lines[2, n], np.float32(0)), np.float32(width - 1.001))
            y = min(max(lines[1, n] + along * lines[3, n], np.float32(0)), np.float32(height - 1.001))
            across[n] = x - np.floor(x)
            down[n] = y - np.floor(y)
            places[n] = (np.int32(y) * width + np.int32(x)) * channels
        for n in range(count):
            upper = words[places[n]]
            lower = words[np.uint32(places[n] + width * channels - spare)] >> np.uint64(8 * spare)
            corners[0, n] = upper
            corners[1, n] = upper >> np.uint64(8 * channels)
            corners[2, n] = lower
            corners[3, n] = lower >> np.uint64(8 * channels)
        for c in range(channels):
            factor = np.float32(gain[c])
            for n in range(count):
                above = _between(_channel(corners[0, n], c), _channel(corners[1, n], c), across[n])
                below = _between(_channel(corners[2, n], c), _channel(corners[3, n], c), across[n])
                result[tap, c, n] = factor * _between(above, below, down[n])
    return result


@njit(cache=True, inline="always")
def _channel(pixel: Any, channel: int) -> Any:
    return np.float32(np.uint8(np.uint32(pixel) >> np.uint32(8 * channel & 31)))


@njit(cache=True, inline="always")
def _between(one: Any, other: Any, share: Any) -> Any:
    return one + share * (other - one)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", forceinline=True)
def compare(frame: Array, plain: Array, own: Array, levels: Array) -> Array:
    """Compute from `Profiles` the features of the guess that a point lies at each offset: (FEATURES, offsets, lines).

    The summaries are Kass's edge term, the correlation of the seen and the drawn colours, their distance, the contrast
    of each, and the brightness. Colours are compared by their square roots, in which a sensor's noise is about even.
    Every innermost loop runs along the lines, so that it compiles to vector instructions. A station's line scorer was
    trained on exactly these numbers, so they are part of its format.
    """
    count = len(levels)
    offsets = len(frame) - 2 * WINDOW
    size = 3 * TAPS
    tiny = np.float32(0.003)
    features = np.empty((FEATURES, offsets, count), np.float32)
    seen = _root(frame)
    empty = _root(plain)
    drawn = np.empty((TAPS, count), np.float32)
    sums = np.empty((7, count), np.float32)
    seen_mean = sums[0]
    drawn_mean = sums[1]
    seen_power = sums[2]
    drawn_power = sums[3]
    shared = sums[4]
    edge = sums[5]
    brightness = sums[6]
    for k in range(offsets):
        for tap in range(TAPS):
            for n in range(count):
                features[_SUMMARIES + 3 * size + tap, k, n] = np.float32(1) - own[tap, 3, n] / np.float32(255)
        sums[:] = 0
        for c in range(3):
            sums[:2] = 0
            for tap in range(TAPS):
                for n in range(count):
                    drawn[tap, n] = _root(
                        own[tap, c, n] + features[_SUMMARIES + 3 * size + tap, k, n] * plain[k + tap, c, n]
                    )
                    drawn_mean[n] += drawn[tap, n] / np.float32(TAPS)
                    seen_mean[n] += seen[k + tap, c, n] / np.float32(TAPS)
            for tap in range(TAPS):
                row = _SUMMARIES + 3 * tap + c
                for n in range(count):
                    a = seen[k + tap, c, n] - seen_mean[n]
                    b = drawn[tap, n] - drawn_mean[n]
                    features[row, k, n] = b
                    seen_power[n] += a * a
                    drawn_power[n] += b * b
                    shared[n] += a * b
                for n in range(count):
                    features[row + size, k, n] = seen[k + tap, c, n] - drawn[tap, n]
                    features[row + 2 * size, k, n] = seen[k + tap, c, n] - empty[k + tap, c, n]
            for n in range(count):
                edge[n] += (seen[k + WINDOW + 1, c, n] - seen[k + WINDOW - 1, c, n]) ** 2
                brightness[n] += drawn_mean[n]
        for n in range(count):
            both = shared[n] + shared[n]
            floor = np.float32(20) * tiny
            features[1, k, n] = both / np.sqrt((seen_power[n] + floor) * (drawn_power[n] + floor))
            features[2, k, n] = np.sqrt(np.sqrt(abs(seen_power[n] + drawn_power[n] - both) + tiny))
        for n in range(count):
            features[0, k, n] = np.sqrt(edge[n])
            features[5, k, n] = brightness[n] / np.float32(6) - np.float32(2)
        for n in range(count):
            features[3, k, n] = np.sqrt(np.sqrt(seen_power[n]))
            features[4, k, n] = np.sqrt(np.sqrt(drawn_power[n]))
        for level in range(LEVELS):
            for n in range(count):
                features[_SUMMARIES + 10 * TAPS + level, k, n] = levels[n] == level
    return features


@njit(cache=True, inline="always")
def _root(colours: Array) -> Array:
    return np.float32(0.4) * np.sqrt(colours + np.float32(4))
