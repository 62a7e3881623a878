"""Data augmentation: other light, things that come and go, cables, hands, blur and noise.

The numbers here are the ranges of random changes. They are meant to be wide, and none is a threshold.
"""

import cv2
import numpy as np

from armsight.values import Array

_HANDS = 0.12
_BLURRED = 0.2
"""The shares of the pictures that get a hand, and motion blur."""
_LIGHT_SKIN = np.array([235, 190, 165])
_DARK_SKIN = np.array([90, 58, 42])


def relight(image: Array, rng: np.random.Generator) -> Array:
    """Return the image in light that is uneven and a little off in colour, as a single gain leaves it."""
    strength = rng.choice([0.03, 0.1, 0.25])
    field = np.exp(rng.normal(0, strength, (*rng.integers(2, 6, 2), 1)) + rng.normal(0, strength / 3, 3))
    return cv2.multiply(image, cv2.resize(field.astype(np.float32), image.shape[1::-1]), dtype=cv2.CV_8U)


def clutter(image: Array, rng: np.random.Generator, count: int, size_px: float) -> Array:
    """Draw shapes of plain colours, shadows and copies of other spots on the image. Returns where they are."""
    height, width = image.shape[:2]
    mask = np.zeros((height, width), np.uint8)
    for _ in range(count):
        extent = size_px * np.exp(rng.uniform(-1.5, 0.7, 2))
        corners = cv2.boxPoints((tuple(rng.uniform(0, (width, height))), tuple(extent), rng.uniform(0, 180)))
        corners = (corners + rng.normal(0, 0.15 * extent.min(), (4, 2))).astype(np.int32)
        (left, top) = corners.min(axis=0).clip(0)
        (right, bottom) = corners.max(axis=0).clip(None, (width, height))
        if right <= left or bottom <= top:
            continue
        window = image[top:bottom, left:right]
        kind = rng.random()
        inside = cv2.fillPoly(np.zeros(window.shape[:2], np.uint8), [corners - (left, top)], 1)
        if kind < 0.3:
            cv2.copyTo(cv2.convertScaleAbs(window, alpha=rng.uniform(0.45, 0.9)), inside, window)
            continue
        if kind < 0.7:
            colour = rng.uniform(0, 255) + rng.normal(0, rng.choice([8, 70]), 3)
            patch = np.full_like(window, colour.clip(0, 255).astype(np.uint8))
        else:
            y, x = rng.integers(0, (height - window.shape[0] + 1, width - window.shape[1] + 1))
            patch = image[y : y + window.shape[0], x : x + window.shape[1]][::-1].copy()
        cv2.copyTo(patch, inside, window)
        mask[top:bottom, left:right] |= inside
    return mask


def obstruct(image: Array, rng: np.random.Generator, arm: Array, size_px: float) -> Array:
    """Now and then hang cables on the arm, whose mask is `arm`, or put a hand on it. Returns where they are."""
    mask = np.zeros(arm.shape, np.uint8)
    places = cv2.findNonZero(arm)
    if places is None:
        return mask
    places = places.reshape(-1, 2)
    shapes = [(_cable, _cable_colour)] * rng.choice([0, 0, 1, 3])
    if rng.random() < _HANDS:
        shapes.append((_hand, _skin_colour))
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
        noise = np.tile(
            rng.normal(0, rng.uniform(1, 5), (61, 67, 3)).astype(np.int8), (height // 61 + 1, width // 67 + 1, 1)
        )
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
    return (rng.choice([20, 40, 200]) + rng.normal(0, rng.choice([5, 50]), 3)).clip(0, 255)


def _skin_colour(rng: np.random.Generator) -> Array:
    return (_DARK_SKIN + rng.random() * (_LIGHT_SKIN - _DARK_SKIN)) * rng.uniform(0.6, 1.05)
