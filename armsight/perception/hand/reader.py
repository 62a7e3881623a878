"""A small convolutional network that reads the hand's opening from a crop, as a probability for each opening.

The snakes follow the fingers from frame to frame, so they lag, and can stay on an edge of what the hand holds. The
reader judges every opening anew in each frame. Where the fingers are hidden, it finds all about equally probable.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.perception.frame.pyramid import FramePyramid
from armsight.perception.hand.crop import SIZE, crop_homography, facing, take_crop
from armsight.values import Array

CONVOLUTIONS = ((4, 16), (3, 24))
"""Each one's kernel size and channels. A hidden layer and the output layer follow."""
STRIDE = 2
_DARK_LEVEL = np.float32(4)
"""It is added before a square root, which would otherwise magnify the noise of black pixels."""
_LEAST_CONTRAST = np.float32(0.3)
"""In roots of grey levels. A blank crop's noise is not blown up to full contrast."""


class OpeningReading(NamedTuple):
    """How probable one frame makes each of some evenly spaced values of the gripper's joint."""

    openings: Array
    probabilities: Array

    @property
    def mean(self) -> float:
        """The mean opening."""
        return float(self.probabilities @ self.openings)

    @property
    def std(self) -> float:
        """The standard deviation of the opening."""
        return float(np.sqrt(self.probabilities @ (self.openings - self.mean) ** 2))


@dataclass(frozen=True, eq=False, kw_only=True)
class OpeningReader:
    """The trained network, for one camera. A station stores the fields under their names."""

    placement: Array
    """Where the crop lies on the tool's link, as `crop_placement` gives it."""
    openings: Array
    """The rising values of the gripper's joint that it tells apart."""
    weights: list[Array]
    """Each layer's, shaped (inputs, outputs). Inputs run by row, then column, then channel."""
    biases: list[Array]
    least_facing: float = 0.0
    """The least `facing` of a crop that it can read."""

    def read(self, frame: FramePyramid, arm: Arm, camera: Camera, joints: Array) -> OpeningReading | None:
        """Read the opening in a frame. It is None if the fingers' plane is nearer to edge on than in teaching.

        The joints only say where the hand is: the gripper's own has no part in it.
        """
        homography = crop_homography(arm, camera, joints, self.placement)
        if facing(homography, camera) < self.least_facing:
            return None
        crop = take_crop(frame.levels[0], homography)
        scores = self.scores(crop * frame.gain.astype(np.float32))
        odds = np.exp(scores - scores.max(), dtype=float)
        return OpeningReading(self.openings, odds / odds.sum())

    def scores(self, crop: Array) -> Array:
        """Return each opening's log probability for a crop, but for a constant."""
        values = normalised(crop)
        for weights, biases, patches in zip(self.weights[:-1], self.biases[:-1], _patches(), strict=True):
            values = np.maximum(values.take(patches) @ weights + biases, 0)
        return values @ self.weights[-1] + self.biases[-1]


def normalised(crop: Array) -> Array:
    """Take the light and the contrast out of a crop. The result is shaped (cells, RGB)."""
    roots = np.sqrt(crop.reshape(-1, 3) + _DARK_LEVEL)
    roots -= np.full(len(roots), 1 / len(roots), np.float32) @ roots
    return roots / (np.sqrt(np.vdot(roots, roots) / roots.size) + _LEAST_CONTRAST)


@cache
def _patches() -> list[Array]:
    """For each hidden layer, the flat indices of its inputs. They turn a convolution into one product of matrices."""
    indices = []
    inputs = np.arange(SIZE * SIZE * 3).reshape(SIZE, SIZE, 3)
    for kernel, channels in CONVOLUTIONS:
        windows = sliding_window_view(inputs, (kernel, kernel, inputs.shape[2]))[::STRIDE, ::STRIDE]
        side = len(windows)
        indices.append(np.ascontiguousarray(windows.reshape(side * side, -1)))
        inputs = np.arange(side * side * channels).reshape(side, side, channels)
    return [*indices, inputs.ravel()]
