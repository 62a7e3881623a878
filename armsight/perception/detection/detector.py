"""A small network that says where in a frame the arm's landmarks may be, with no posture to start from."""

from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple

import cv2
import numpy as np

from armsight.perception.frame.background import Background
from armsight.perception.frame.pyramid import FramePyramid
from armsight.recordings.footage.shrink import shrink
from armsight.values import Array

STRIDE = 4
"""A heatmap's cell is this many pixels of the network's input wide."""
_IMAGENET_MEAN = np.array([124, 116, 104], np.float32)
_IMAGENET_STD = 58
_DARK_LEVEL = np.float32(4)
"""It is added before a square root, which would otherwise magnify the noise of black pixels."""
_MOST_LOG_ODDS = 50
_ONE_AT_A_TIME = Lock()  # An OpenCV network keeps its input in itself, and agents share a station's.


class Heatmaps(NamedTuple):
    """Where in one frame each landmark may be."""

    probabilities: Array
    """The probability that a landmark lies in each cell, shaped (landmarks, rows, columns)."""
    absent: Array
    """For each landmark, the probability that it lies in none."""
    cell_px: Array
    """A cell's width and height in the working view."""

    def look_up(self, landmarks: Array, cells: Array) -> tuple[Array, Array]:
        """Return the landmarks' probabilities at whole cells (..., 2), and whether each cell is inside the picture."""
        _, rows, columns = self.probabilities.shape
        x = cells[..., 0].clip(0, columns - 1)
        y = cells[..., 1].clip(0, rows - 1)
        return self.probabilities[landmarks, y, x], (x == cells[..., 0]) & (y == cells[..., 1])


@dataclass(frozen=True, eq=False)
class Detector:
    """The trained network, and the landmarks that it knows."""

    onnx: Array
    size: tuple[int, int]
    """The width and height at which the network sees the working view."""
    links: Array
    landmarks: Array
    """Each landmark in its link's frame."""

    def detect(self, frame: FramePyramid, background: Background) -> Heatmaps:
        """Run the network on a frame."""
        image = frame.levels[0]
        relit = cv2.transform(self.shrink(image), np.diag(frame.gain))
        planes = network_input(relit, self.shrink(background.image))
        with _ONE_AT_A_TIME:
            self._network.setInput(planes[None])
            log_odds = self._network.forward()[0, : len(self.links)].astype(float)
        odds = np.exp(log_odds.clip(max=_MOST_LOG_ODDS))
        total = 1 + odds.sum(axis=(1, 2))
        return Heatmaps(odds / total[:, None, None], 1 / total, STRIDE * np.divide(image.shape[1::-1], self.size))

    def shrink(self, image: Array) -> Array:
        """Bring a picture of the working view to the network's size."""
        return shrink(image, *self.size)

    @cached_property
    def _network(self) -> Any:
        return cv2.dnn.readNetFromONNX(self.onnx)


def network_input(frame: Array, background: Array) -> Array:
    """Stack five planes: the colours as a ResNet expects them, and how light and tint differ from the background."""
    seen = np.array(cv2.split(frame), np.float32)
    change = np.sqrt(seen + _DARK_LEVEL) - np.sqrt(np.array(cv2.split(background), np.float32) + _DARK_LEVEL)
    lighter = (change[0] + change[1] + change[2]) / 3
    tinted = np.abs(change[0] - lighter) + np.abs(change[2] - lighter)
    return np.concatenate([(seen - _IMAGENET_MEAN[:, None, None]) / _IMAGENET_STD, np.tanh([lighter, tinted])])
