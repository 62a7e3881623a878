"""Image pyramids: the scale space in which the snakes settle from coarse to fine."""

from typing import NamedTuple

import cv2

from armsight.values import Array

LEVELS = 4


class Pyramid:
    """An image and its halvings, each made when it is first asked for. Most frames need only level 0."""

    def __init__(self, image: Array) -> None:
        self._levels = {0: image}

    def __getitem__(self, level: int) -> Array:
        if level not in self._levels:
            self._levels[level] = cv2.pyrDown(self[level - 1])
        return self._levels[level]


class FramePyramid(NamedTuple):
    """A frame that is ready to be measured: rectified, and with the camera's shift taken out."""

    levels: Pyramid
    gain: Array
    """The factor on each channel that restores the taught light."""
