"""Colours along the snakes' search lines, and how they compare with the arm drawn over the background."""

from typing import NamedTuple

import numpy as np
from numba import njit

from armsight.perception.background import LEVELS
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
    for n in range(len(centres)):
        for tap in range(taps):
            x = min(max(centres[n, 0] / 2**level + (tap - taps // 2) * normals[n, 0], 0.0), width - 1.001)
            y = min(max(centres[n, 1] / 2**level + (tap - taps // 2) * normals[n, 1], 0.0), height - 1.001)
            column, row = int(x), int(y)
            x, y = x - column, y - row
            for c in range(channels):
                upper = (1 - x) * image[row, column, c] + x * image[row, column + 1, c]
                lower = (1 - x) * image[row + 1, column, c] + x * image[row + 1, column + 1, c]
                result[n, tap, c] = (1 - y) * upper + y * lower
    return result


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def compare(frame: Array, background: Array, arm: Array, levels: Array) -> Array:
    """Features (lines, OFFSETS, FEATURES) of the guess that the point lies at each offset. The first is Kass's edge.

    Colours are compared by their square roots, in which a sensor's noise is about even.
    """
    features = np.zeros((len(frame), OFFSETS, FEATURES), np.float32)
    size, scale, tiny = 3 * TAPS, np.float32(0.4), np.float32(0.003)
    seen, empty, plain = np.empty(3 * SPAN, np.float32), np.empty(3 * SPAN, np.float32), np.empty(3 * SPAN, np.float32)
    drawn, own, clear = np.empty(size, np.float32), np.empty(size, np.float32), np.empty(size, np.float32)
    for n in range(len(frame)):
        for tap in range(SPAN):
            for c in range(3):
                plain[3 * tap + c] = background[n, tap, c]
                seen[3 * tap + c] = scale * np.sqrt(frame[n, tap, c] + np.float32(4))
                empty[3 * tap + c] = scale * np.sqrt(background[n, tap, c] + np.float32(4))
        for tap in range(TAPS):
            for c in range(3):
                own[3 * tap + c], clear[3 * tap + c] = arm[n, tap, c] + 4, 1 - arm[n, tap, 3] / 255
        for k in range(OFFSETS):
            for i in range(size):
                drawn[i] = scale * np.sqrt(own[i] + clear[i] * plain[3 * k + i])
            seen_power = drawn_power = shared = edge = brightness = np.float32(0)
            for c in range(3):
                seen_mean = drawn_mean = np.float32(0)
                for tap in range(TAPS):
                    seen_mean += seen[3 * (k + tap) + c] / np.float32(TAPS)
                    drawn_mean += drawn[3 * tap + c] / np.float32(TAPS)
                for tap in range(TAPS):
                    a, b = seen[3 * (k + tap) + c] - seen_mean, drawn[3 * tap + c] - drawn_mean
                    seen_power, drawn_power, shared = seen_power + a * a, drawn_power + b * b, shared + a * b
                    features[n, k, 6 + 3 * tap + c] = b
                slope = seen[3 * (k + WINDOW + 1) + c] - seen[3 * (k + WINDOW - 1) + c]
                edge, brightness = edge + slope * slope, brightness + drawn_mean
            for i in range(size):
                features[n, k, 6 + size + i] = seen[3 * k + i] - drawn[i]
                features[n, k, 6 + 2 * size + i] = seen[3 * k + i] - empty[3 * k + i]
            for tap in range(TAPS):
                features[n, k, 6 + 3 * size + tap] = clear[3 * tap]
            features[n, k, 0] = np.sqrt(edge)
            features[n, k, 1] = 2 * shared / np.sqrt((seen_power + 20 * tiny) * (drawn_power + 20 * tiny))
            features[n, k, 2] = np.sqrt(np.sqrt(abs(seen_power + drawn_power - 2 * shared) + tiny))
            features[n, k, 3] = np.sqrt(np.sqrt(seen_power))
            features[n, k, 4] = np.sqrt(np.sqrt(drawn_power))
            features[n, k, 5] = brightness / 6 - 2
            features[n, k, 6 + 10 * TAPS + levels[n]] = 1
    return features
