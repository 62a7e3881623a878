"""What may befall a picture after teaching: other light, things that come and go, blur and noise."""

import cv2
import numpy as np

from armsight.values import Array


def relight(image: Array, rng: np.random.Generator) -> Array:
    """Light that is uneven and a little off in colour, as a single gain leaves it."""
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
        (left, top), (right, bottom) = corners.min(axis=0).clip(0), corners.max(axis=0).clip(None, (width, height))
        if right <= left or bottom <= top:
            continue
        window, kind = image[top:bottom, left:right], rng.random()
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


def degrade(image: Array, rng: np.random.Generator) -> Array:
    if rng.random() < 0.3:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 1.0))
    if rng.random() < 0.4:
        height, width = image.shape[:2]
        noise = np.tile(
            rng.normal(0, rng.uniform(1, 5), (61, 67, 3)).astype(np.int8), (height // 61 + 1, width // 67 + 1, 1)
        )
        image = cv2.add(image, noise[:height, :width], dtype=cv2.CV_8U)
    return image
