"""Data augmentation: other light, things that come and go, cables, hands, blur and noise.

The numbers here are the ranges of random changes. They are meant to be wide, and none is a threshold.
"""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

from armsight.values import Array

_HANDS = 0.12
_BLURRED = 0.2
"""The shares of the pictures that get a hand, and motion blur."""
_LIGHT_SKIN = np.array([235, 190, 165])
_DARK_SKIN = np.array([90, 58, 42])
_NOISE_TILE = (61, 67, 3)
_NOISE_STARTS = 10_000
_NOISE = np.random.default_rng(0).standard_normal(np.prod(_NOISE_TILE) + _NOISE_STARTS, np.float32)
_SQUARE = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2

Option = TypeVar("Option")


def one_of(rng: np.random.Generator, options: Sequence[Option]) -> Option:
    """Choose one at random, in a tenth of the time that `rng.choice` takes."""
    return options[int(rng.random() * len(options))]


def relight(image: Array, rng: np.random.Generator) -> Array:
    """Return the image in light that is uneven and a little off in colour, as a single gain leaves it."""
    strength = one_of(rng, [0.03, 0.1, 0.25])
    field = np.exp(rng.normal(0, strength, (*rng.integers(2, 6, 2), 1)) + rng.normal(0, strength / 3, 3))
    return cv2.multiply(image, cv2.resize(field.astype(np.float32), image.shape[1::-1]), dtype=cv2.CV_8U)


def clutter(image: Array, rng: np.random.Generator, count: int, size_px: float) -> Array:
    """Draw shapes of plain colours, shadows and copies of other spots on the image. Returns where they are."""
    height, width = image.shape[:2]
    mask = np.zeros((height, width), np.uint8)
    if not count:
        return mask
    extents = size_px * np.exp(rng.uniform(-1.5, 0.7, (2, count, 1)))
    turned = (extents[0] * _SQUARE.real + 1j * extents[1] * _SQUARE.imag) * np.exp(1j * np.pi * rng.random((count, 1)))
    jitter = 0.15 * extents.min(axis=0)[..., None] * rng.standard_normal((count, 4, 2))
    centres = rng.random((count, 1, 2)) * (width, height)
    shapes = (np.stack([turned.real, turned.imag], -1) + jitter + centres).astype(np.int32)
    boxes = np.hstack([shapes.min(axis=1), shapes.max(axis=1)]).clip(0, (width, height) * 2).tolist()
    tints = np.where(rng.random((count, 1)) < 0.5, 8, 70) * rng.standard_normal((count, 3))
    colours = (255 * rng.random((count, 1)) + tints).clip(0, 255).tolist()
    for corners, (left, top, right, bottom), colour in zip(shapes, boxes, colours, strict=True):
        if right <= left or bottom <= top:
            continue
        window = image[top:bottom, left:right]
        kind = rng.random()
        inside = cv2.fillPoly(np.zeros(window.shape[:2], np.uint8), [corners], 1, offset=(-left, -top))
        if kind < 0.3:
            cv2.copyTo(cv2.convertScaleAbs(window, alpha=rng.uniform(0.45, 0.9)), inside, window)
            continue
        if kind < 0.7:
            cv2.fillPoly(window, [corners], colour, offset=(-left, -top))
        else:
            y = int(rng.random() * (height - window.shape[0] + 1))
            x = int(rng.random() * (width - window.shape[1] + 1))
            cv2.copyTo(cv2.flip(image[y : y + window.shape[0], x : x + window.shape[1]], 0), inside, window)
        mask[top:bottom, left:right] |= inside
    return mask


def obstruct(image: Array, rng: np.random.Generator, arm: Array, size_px: float) -> Array:
    """Now and then hang cables on the arm, whose mask is `arm`, or put a hand on it. Returns where they are."""
    mask = np.zeros(arm.shape, np.uint8)
    shapes = [(_cable, _cable_colour)] * one_of(rng, [0, 0, 1, 3])
    if rng.random() < _HANDS:
        shapes.append((_hand, _skin_colour))
    places = cv2.findNonZero(arm) if shapes else None
    if places is None:
        return mask
    places = places.reshape(-1, 2)
    for draw, colour in shapes:
        shade = colour(rng)
        for points, width in draw(rng, places[rng.integers(len(places), size=2)], size_px):
            line = [points.round().astype(np.int32)]
            cv2.polylines(image, line, False, (shade * rng.uniform(0.85, 1.1)).tolist(), width, cv2.LINE_AA)
            cv2.polylines(mask, line, False, 1, width)
    return mask


def blur_motion(image: Array, rng: np.random.Generator, arm: Array, most_px: float) -> Array:
    """Now and then smear the arm along one direction, as a long exposure does. The scenery stays sharp."""
    if rng.random() > _BLURRED or not arm.any():
        return image
    reach = rng.uniform(1, most_px / 2)
    side = 2 * int(np.ceil(reach)) + 1
    angle = rng.uniform(0, np.pi)
    half = reach * np.array([np.cos(angle), np.sin(angle)])
    ends = (side // 2 + np.array([half, -half])).round().astype(int)
    kernel = cv2.line(np.zeros((side, side), np.float32), ends[0], ends[1], 1)
    kernel /= kernel.sum()
    swept = cv2.dilate(arm, (kernel > 0).view(np.uint8))
    return cv2.copyTo(cv2.filter2D(image, -1, kernel), swept, image.copy())


def degrade(image: Array, rng: np.random.Generator) -> Array:
    """Return the image, now and then out of focus or noisy."""
    if rng.random() < 0.3:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 1.0))
    if rng.random() < 0.4:
        height, width = image.shape[:2]
        tile = (rng.uniform(1, 5) * _NOISE[rng.integers(_NOISE_STARTS) :][: np.prod(_NOISE_TILE)]).astype(np.int8)
        noise = np.tile(tile.reshape(_NOISE_TILE), (height // _NOISE_TILE[0] + 1, width // _NOISE_TILE[1] + 1, 1))
        image = cv2.add(image, noise[:height, :width], dtype=cv2.CV_8U)
    return image


def _cable(rng: np.random.Generator, ends: Array, size_px: float) -> list[tuple[Array, int]]:
    """Return a curve that bulges between two places on the arm, with its width."""
    along = np.linspace(0, 1, 16)[:, None]
    bulge = rng.normal(0, size_px, 2)
    points = ends[0] + along * (ends[1] - ends[0]) + 4 * along * (1 - along) * bulge
    return [(points, max(round(size_px * rng.uniform(0.02, 0.08)), 1))]


def _hand(rng: np.random.Generator, ends: Array, size_px: float) -> list[tuple[Array, int]]:
    """Return a forearm, a palm and five fingers that reach for a place on the arm, each a stroke with its width."""
    length = size_px * rng.uniform(0.4, 1.0)
    heading = rng.uniform(0, 2 * np.pi)
    angles = heading + np.array([0, -1.0, -0.3, -0.1, 0.1, 0.3]) * rng.uniform(0.5, 1.5)
    forward, *fingers = length * np.column_stack([np.cos(angles), np.sin(angles)])
    palm = ends[0] - forward
    strokes = [([palm - 4 * forward, palm], 0.5), ([palm - 0.4 * forward, palm], 0.7)]
    strokes += [([palm, palm + finger * rng.uniform(0.8, 1.2)], 0.16) for finger in fingers]
    return [(np.array(points), max(round(width * length), 1)) for points, width in strokes]


def _cable_colour(rng: np.random.Generator) -> Array:
    return (one_of(rng, [20, 40, 200]) + rng.normal(0, one_of(rng, [5, 50]), 3)).clip(0, 255)


def _skin_colour(rng: np.random.Generator) -> Array:
    return (_DARK_SKIN + rng.random() * (_LIGHT_SKIN - _DARK_SKIN)) * rng.uniform(0.6, 1.05)
