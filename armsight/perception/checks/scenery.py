"""Keep the background up to date while watching, as things come and go in the cell."""

from dataclasses import replace

import cv2
import numpy as np

from armsight.perception.frame.background import Background
from armsight.perception.snakes.appearance import Rendering
from armsight.perception.snakes.snakes import FramePyramid
from armsight.values import Array

NOTICEABLE = 14
"""In grey levels. A smaller difference is left alone, so that the taught background keeps its freedom from noise."""
MARGIN_SHARE = 0.04
"""Of the picture's width. So near the arm lie its cables, its shadow and what it holds."""


class Scenery:
    """A pixel is relearned when it differs from the background, away from the arm, and alike in two looks."""

    def __init__(self, taught: Background) -> None:
        self.background = taught
        self._last: tuple[Array, Array] | None = None

    def learn(self, picture: FramePyramid, rendering: Rendering) -> None:
        """Take a look at a frame in which the arm is where `rendering` has it."""
        image = cv2.transform(picture.levels[0], np.diag(picture.gain))
        changed = _differs(image, self.background.image) & ~_near_arm(rendering, image.shape[:2])
        if self._last is not None:
            last_image, last_changed = self._last
            lasting = changed & last_changed & ~_differs(image, last_image)
            if lasting.any():
                renewed = cv2.copyTo(image, lasting.view(np.uint8), self.background.image.copy())
                self.background = replace(self.background, image=renewed)
        self._last = image, changed


def arm_gain(picture: FramePyramid, rendering: Rendering) -> Array:
    """The further factor on each channel that brings the arm in a picture to its taught colours."""
    rows, columns = np.nonzero(rendering.links[::3, ::3] != 255)
    left, top = rendering.surface.corner
    seen = picture.levels[0][3 * rows + top, 3 * columns + left] * picture.gain
    return (rendering.image[3 * rows, 3 * columns, :3].sum(axis=0) + 1) / (seen.sum(axis=0) + 1)


def _differs(one: Array, other: Array) -> Array:
    return cv2.inRange(cv2.absdiff(one, other), np.zeros(3, int), np.full(3, NOTICEABLE)) == 0


def _near_arm(rendering: Rendering, shape: tuple[int, int]) -> Array:
    mask = np.zeros(shape, np.uint8)
    left, top = rendering.surface.corner
    height, width = rendering.links.shape
    mask[top : top + height, left : left + width] = rendering.links != 255
    size = 2 * round(MARGIN_SHARE * shape[1]) + 1
    return cv2.dilate(mask, np.ones((size, size), np.uint8)).view(bool)
