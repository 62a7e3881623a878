"""Colours along the snakes' search lines, and how they compare with the arm drawn over the background."""

from typing import NamedTuple

import numpy as np
from numba import njit

from armsight.perception.frame.background import LEVELS
from armsight.values import Array

REACH = 4
"""A line offers the offsets -REACH to REACH, in steps of 2 ** level pixels."""
WINDOW = 3
"""Each offset is judged by this many steps to either side of it."""
OFFSETS, TAPS, SPAN = 2 * REACH + 1, 2 * WINDOW + 1, 2 * (REACH + WINDOW) + 1
FEATURES = 10 * TAPS + 6 + LEVELS


class Profiles(NamedTuple):
    frame: Array
    """(lines, SPAN, RGB), brought to the background's light."""
    background: Array
    arm: Array
    """(lines, TAPS, RGBA): what the rendering shows across its own point."""
    levels: Array


@njit(cache=True, nogil=True, fastmath=True)
def sample(image: Array, centres: Array, normals: Array, level: int, taps: int) -> Array:
    """Bilinear samples (lines, taps, channels) of one level of a pyramid, about centres given at level 0."""
    height, width, channels = image.shape
    result = np.empty((len(centres), taps, channels), np.float32)
    values, scale, right, down = image.ravel(), 0.5**level, np.uint64(channels), np.uint64(width * channels)
    for n in range(len(centres)):
        for tap in range(taps):
            x = min(max(centres[n, 0] * scale + (tap - taps // 2) * normals[n, 0], 0.0), width - 1.001)
            y = min(max(centres[n, 1] * scale + (tap - taps // 2) * normals[n, 1], 0.0), height - 1.001)
            column, row = int(x), int(y)
            u, v = int(256 * (x - column) + 0.5), int(256 * (y - row) + 0.5)
            for c in range(4):  # A fixed count is unrolled.
                if c == channels:
                    break
                at = np.uint64((row * width + column) * channels + c)
                upper = (256 - u) * values[at] + u * values[at + right]
                lower = (256 - u) * values[at + down] + u * values[at + down + right]
                result[n, tap, c] = np.float32((256 - v) * upper + v * lower) * np.float32(256.0**-2)
    return result


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def compare(frame: Array, background: Array, arm: Array, levels: Array) -> Array:
    """Features (FEATURES, OFFSETS, lines) of the guess that the point lies at each offset. The first is Kass's edge.

    Colours are compared by their square roots, in which a sensor's noise is about even. Every innermost loop runs
    along the lines, so that it compiles to vector instructions.
    """
    count, size, tiny = len(frame), 3 * TAPS, np.float32(0.003)
    features = np.empty((FEATURES, OFFSETS, count), np.float32)
    plain, own = _lines_last(background), _lines_last(arm)
    seen, empty = _root(_lines_last(frame)), _root(plain)
    drawn, sums = np.empty((TAPS, count), np.float32), np.empty((7, count), np.float32)
    seen_mean, drawn_mean, seen_power, drawn_power = sums[0], sums[1], sums[2], sums[3]
    shared, edge, brightness = sums[4], sums[5], sums[6]
    for k in range(OFFSETS):
        for tap in range(TAPS):
            for n in range(count):
                features[6 + 3 * size + tap, k, n] = np.float32(1) - own[tap, 3, n] / np.float32(255)
        sums[:] = 0
        for c in range(3):
            sums[:2] = 0
            for tap in range(TAPS):
                for n in range(count):
                    drawn[tap, n] = _root(own[tap, c, n] + features[6 + 3 * size + tap, k, n] * plain[k + tap, c, n])
                    drawn_mean[n] += drawn[tap, n] / np.float32(TAPS)
                    seen_mean[n] += seen[k + tap, c, n] / np.float32(TAPS)
            for tap in range(TAPS):
                row = 6 + 3 * tap + c
                for n in range(count):
                    a, b = seen[k + tap, c, n] - seen_mean[n], drawn[tap, n] - drawn_mean[n]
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
            both, floor = shared[n] + shared[n], np.float32(20) * tiny
            features[1, k, n] = both / np.sqrt((seen_power[n] + floor) * (drawn_power[n] + floor))
            features[2, k, n] = np.sqrt(np.sqrt(abs(seen_power[n] + drawn_power[n] - both) + tiny))
        for n in range(count):
            features[0, k, n], features[5, k, n] = np.sqrt(edge[n]), brightness[n] / np.float32(6) - np.float32(2)
        for n in range(count):
            features[3, k, n], features[4, k, n] = np.sqrt(np.sqrt(seen_power[n])), np.sqrt(np.sqrt(drawn_power[n]))
        for level in range(LEVELS):
            for n in range(count):
                features[6 + 10 * TAPS + level, k, n] = levels[n] == level
    return features


@njit(cache=True, inline="always")
def _lines_last(profiles: Array) -> Array:
    lines, taps, channels = profiles.shape
    result = np.empty((taps, channels, lines), np.float32)
    for tap in range(taps):
        for c in range(channels):
            for n in range(lines):
                result[tap, c, n] = profiles[n, tap, c]
    return result


@njit(cache=True, inline="always")
def _root(colours: Array) -> Array:
    return np.float32(0.4) * np.sqrt(colours + np.float32(4))
