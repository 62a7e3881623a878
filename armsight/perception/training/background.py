"""Learn the background: the median of the frames, with the arm masked out."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.raster import link_image
from armsight.perception.frame.background import Background
from armsight.perception.frame.camera_shift import UNMOVED
from armsight.perception.frame.shift_finder import follow_corners
from armsight.perception.training.samples import Sample, spread
from armsight.values import Array

MOST_FRAMES = 32
_ARM_MARGIN = np.ones((5, 5), np.uint8)
"""Two pixels around the arm are masked too, for its blurred edge and the log's error."""
_CLEAR_SHARE = 0.9
"""A pixel is clear if this share of the frames shows it, or as many as show most pixels."""


def learn_background(arm: Arm, camera: Camera, samples: Sequence[Sample]) -> Background:
    """Take each pixel's median over the frames in which the arm is elsewhere, and inpaint those that it never left."""
    samples = spread(samples, MOST_FRAMES)
    masks = []
    masked = []
    for sample in samples:
        mask = cv2.dilate((link_image(arm, camera, sample.joints) >= 0).view(np.uint8), _ARM_MARGIN)
        masks.append(mask)
        masked.append(sample.image | (255 * mask[..., None]))  # White sorts last.
    stack = np.stack(masked, -1)
    stack.sort(axis=-1, kind="stable")
    views: Array = len(samples) - np.array(masks).sum(axis=0, dtype=np.intp)

    def ranked(ranks: Array) -> Array:
        return np.take_along_axis(stack, ranks[..., None, None], -1)[..., 0]

    median = cv2.addWeighted(ranked((views - 1).clip(0) // 2), 0.5, ranked(views // 2), 0.5, 0)
    image = cv2.inpaint(median, (views == 0).view(np.uint8), 3, cv2.INPAINT_TELEA)
    return Background(image, views >= min(_CLEAR_SHARE * len(samples), np.median(views)), camera.matrix)


def stabilised(background: Background, samples: Sequence[Sample]) -> list[Sample]:
    """Return the samples with the camera's wobble and changes of exposure taken out."""

    def stabilise(image: Array) -> Array:
        image = (follow_corners(background, image) or UNMOVED).stabilise(image)
        return cv2.transform(image, np.diag(background.gain(image)))

    return [replace(sample, image=stabilise(sample.image)) for sample in samples]
