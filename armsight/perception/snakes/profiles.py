"""Colours along the snakes' search lines, and how they compare with the arm drawn over the background."""

from typing import NamedTuple

import numpy as np
from numba import njit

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
SPAN = 2 * (REACH + WINDOW) + 1
_SUMMARIES = 6
FEATURES = _SUMMARIES + 10 * TAPS + LEVELS
"""After the summaries, each tap has three comparisons of three channels, and its transparency. Last comes the level."""
_NO_GAIN = np.ones(4)


class Profiles(NamedTuple):
    """The colours along search lines, in the frame, the background and the rendering."""

    frame: Array
    """(lines, SPAN, RGB), brought to the background's light."""
    background: Array
    arm: Array
    """(lines, TAPS, RGBA): what the rendering shows across its own point."""
    levels: Array
    """Each line's level in the pyramid."""


def read_profiles(
    frame: FramePyramid, background: Background, rendered: RenderedOutline, pixels: Array, level: int
) -> Profiles:
    """Read the colours along lines that run through `pixels`, in the directions of the outline's normals."""
    outline = rendered.outline
    return Profiles(
        sample(frame.levels[level], pixels, outline.normals, level, SPAN, frame.gain),
        sample(background.levels[level], pixels, outline.normals, level, SPAN, _NO_GAIN),
        sample(rendered.rendering.levels[level], outline.pixels, outline.normals, level, TAPS, _NO_GAIN),
        np.full(len(pixels), level),
    )


@njit(cache=True, nogil=True, fastmath=True)
def sample(image: Array, centres: Array, normals: Array, level: int, taps: int, gain: Array) -> Array:
    """Sample one level of a pyramid bilinearly, about centres given at level 0, and multiply each channel by its gain.

    The result is shaped (lines, taps, channels).
    """
    height, width, channels = image.shape
    result = np.empty((len(centres), taps, channels), np.float32)
    values = image.ravel()
    scale = 0.5**level
    factors = (gain / 256**2).astype(np.float32)
    right = np.uint64(channels)
    down = np.uint64(width * channels)
    for n in range(len(centres)):
        for tap in range(taps):
            x = min(max(centres[n, 0] * scale + (tap - taps // 2) * normals[n, 0], 0.0), width - 1.001)
            y = min(max(centres[n, 1] * scale + (tap - taps // 2) * normals[n, 1], 0.0), height - 1.001)
            column = int(x)
            row = int(y)
            u = int(256 * (x - column) + 0.5)
            v = int(256 * (y - row) + 0.5)
            for c in range(4):  # A fixed count is unrolled.
                if c == channels:
                    break
                at = np.uint64((row * width + column) * channels + c)
                upper = (256 - u) * values[at] + u * values[at + right]
                lower = (256 - u) * values[at + down] + u * values[at + down + right]
                result[n, tap, c] = np.float32((256 - v) * upper + v * lower) * factors[c]
    return result


def compare(frame: Array, background: Array, arm: Array, levels: Array) -> Array:
    """Compute the features of the guess that a point lies at each offset, shaped (FEATURES, OFFSETS, lines)."""
    return compare_within(frame, background, arm, levels, np.arange(len(frame)), REACH)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def compare_within(frame: Array, background: Array, arm: Array, levels: Array, chosen: Array, reach: int) -> Array:
    """Compute the features of the `chosen` lines for the offsets up to `reach`, shaped (FEATURES, offsets, lines).

    The summaries are Kass's edge term, the correlation of the seen and the drawn colours, their distance, the contrast
    of each, and the brightness. Colours are compared by their square roots, in which a sensor's noise is about even.
    Every innermost loop runs along the lines, so that it compiles to vector instructions. A station's line scorer was
    trained on exactly these numbers, so they are part of its format.
    """
    count = len(chosen)
    offsets = 2 * reach + 1
    size = 3 * TAPS
    tiny = np.float32(0.003)
    features = np.empty((FEATURES, offsets, count), np.float32)
    plain = _lines_last(background, chosen, REACH - reach)
    own = _lines_last(arm, chosen, 0)
    seen = _root(_lines_last(frame, chosen, REACH - reach))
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
                features[_SUMMARIES + 10 * TAPS + level, k, n] = levels[chosen[n]] == level
    return features


@njit(cache=True, inline="always")
def _lines_last(profiles: Array, chosen: Array, trimmed: int) -> Array:
    """Return the chosen lines without so many taps at either end, shaped (taps, channels, lines)."""
    result = np.empty((profiles.shape[1] - 2 * trimmed, profiles.shape[2], len(chosen)), np.float32)
    for tap in range(len(result)):
        for c in range(profiles.shape[2]):
            for n in range(len(chosen)):
                result[tap, c, n] = profiles[np.uint64(chosen[n]), np.uint64(tap + trimmed), c]
    return result


@njit(cache=True, inline="always")
def _root(colours: Array) -> Array:
    return np.float32(0.4) * np.sqrt(colours + np.float32(4))
