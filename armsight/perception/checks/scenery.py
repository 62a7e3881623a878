"""Keep the background up to date while watching, as things come and go in the cell."""

from dataclasses import replace

import cv2
import numpy as np

from armsight.perception.frame.background import Background
from armsight.perception.frame.pyramid import FramePyramid
from armsight.perception.snakes.appearance import NO_LINK, Rendering
from armsight.values import Array

NOTICEABLE = 14
"""In grey levels. A smaller difference is left alone, so that the taught background keeps its freedom from noise."""
MARGIN_SHARE = 0.04
"""Of the frame's width. So near the arm lie its cables, its shadow and what it holds."""
_GAIN_STRIDE = 3


class Scenery:
    """Relearns each pixel that differs from the background, away from the arm, in the same way twice running."""

    def __init__(self, taught: Background) -> None:
        self.background = taught
        self._last: tuple[Array, Array] | None = None

    def learn(self, frame: FramePyramid, rendering: Rendering) -> None:
        """Take a frame in which the arm is where `rendering` has it."""
        image = cv2.transform(frame.levels[0], np.diag(frame.gain))
        changed = _differs(image, self.background.image) & ~_near_arm(rendering, image.shape[:2])
        if self._last is not None:
            last_image, last_changed = self._last
            lasting = changed & last_changed & ~_differs(image, last_image)
            if lasting.any():
                renewed = cv2.copyTo(image, lasting.view(np.uint8), self.background.image.copy())
                self.background = replace(self.background, image=renewed)
        self._last = image, changed


def arm_gain(frame: FramePyramid, rendering: Rendering) -> Array:
    """Return the further factor on each channel that brings the arm in a frame to its taught colours."""
    is_arm = rendering.links[::_GAIN_STRIDE, ::_GAIN_STRIDE] != NO_LINK
    rows, columns = np.multiply(np.nonzero(is_arm), _GAIN_STRIDE)
    left, top = rendering.surface.corner
    seen = frame.levels[0][rows + top, columns + left] * frame.gain
    return (rendering.image[rows, columns, :3].sum(axis=0) + 1) / (seen.sum(axis=0) + 1)


def _differs(one: Array, other: Array) -> Array:
    return cv2.inRange(cv2.absdiff(one, other), np.zeros(3, int), np.full(3, NOTICEABLE)) == 0


def _near_arm(rendering: Rendering, shape: tuple[int, int]) -> Array:
    mask = np.zeros(shape, np.uint8)
    left, top = rendering.surface.corner
    height, width = rendering.links.shape
    mask[top : top + height, left : left + width] = rendering.links != NO_LINK
    size = 2 * round(MARGIN_SHARE * shape[1]) + 1
    return cv2.dilate(mask, np.ones((size, size), np.uint8)).view(bool)
