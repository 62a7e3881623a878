"""A small network that says where in a frame the arm's landmarks may be, with no posture to start from."""

from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple

import cv2
import numpy as np

from armsight.perception.frame.background import Background
from armsight.values import Array

STRIDE = 4
_ONE_AT_A_TIME = Lock()  # An OpenCV network keeps its input in itself, and agents share a station's.


class Heatmaps(NamedTuple):
    probabilities: Array
    """(landmarks, rows, columns): the chance that a landmark lies in each cell."""
    absent: Array
    """For each landmark, the chance that it lies in none."""
    cell_px: Array
    """A cell's width and height in the working view."""


@dataclass(frozen=True, eq=False)
class Detector:
    onnx: Array
    size: tuple[int, int]
    """The width and height at which the network sees the working view."""
    links: Array
    landmarks: Array
    """Each landmark in its link's frame."""

    def detect(self, image: Array, gain: Array, background: Background) -> Heatmaps:
        frame, empty = (
            cv2.resize(x, tuple(self.size), interpolation=cv2.INTER_AREA) for x in (image, background.image)
        )
        with _ONE_AT_A_TIME:
            self._network.setInput(network_input(cv2.transform(frame, np.diag(gain)), empty)[None])
            odds = np.exp(self._network.forward()[0, : len(self.links)].astype(float).clip(max=50))
        total = 1 + odds.sum(axis=(1, 2))
        return Heatmaps(odds / total[:, None, None], 1 / total, STRIDE * np.divide(image.shape[1::-1], self.size))

    @cached_property
    def _network(self) -> Any:
        return cv2.dnn.readNetFromONNX(self.onnx)


def network_input(frame: Array, background: Array) -> Array:
    """Five planes: the colours as ImageNet's networks expect them, and the change from the background in two ways."""
    colours = (frame.astype(np.float32) - np.array([124, 116, 104], np.float32)) / 58
    change = np.sqrt(frame + np.float32(4)) - np.sqrt(background + np.float32(4))
    lighter = (change[..., 0] + change[..., 1] + change[..., 2]) / 3
    tinted = np.abs(change[..., 0] - lighter) + np.abs(change[..., 2] - lighter)
    return np.stack([*np.moveaxis(colours, 2, 0), np.tanh(lighter), np.tanh(tinted)])
