"""Learn the background: the median of the frames, with the arm masked out."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.raster import link_image
from armsight.parallel import map_side_by_side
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
    stack = np.array([sample.image for sample in samples])
    for sample, image in zip(samples, stack, strict=True):
        mask = cv2.dilate((link_image(arm, camera, sample.joints) >= 0).view(np.uint8), _ARM_MARGIN)
        masks.append(mask)
        cv2.bitwise_or(image, (255, 255, 255), image, mask)  # White sorts last.
    views: Array = len(samples) - np.array(masks).sum(axis=0, dtype=np.uint8)
    lower = ranked(stack, (views.clip(1) - 1) // 2)
    median = cv2.addWeighted(lower, 0.5, ranked(stack, views // 2), 0.5, 0)
    image = cv2.inpaint(median, (views == 0).view(np.uint8), 3, cv2.INPAINT_TELEA)
    return Background(image, views >= min(_CLEAR_SHARE * len(samples), np.median(views)), camera.matrix)


def ranked(stack: Array, ranks: Array) -> Array:
    """Return each pixel's colour of that rank, among at most 255 pictures. Bit by bit is quicker than sorting."""
    ranks = np.repeat(ranks[..., None], stack.shape[-1], axis=-1)
    found = np.zeros_like(stack[0])
    for bit in (128, 64, 32, 16, 8, 4, 2, 1):
        trial = found | bit
        darker = np.zeros_like(found)
        for image in stack:
            darker += (image < trial).view(np.uint8)
        found |= (darker <= ranks).view(np.uint8) * bit
    return found


def stabilised(background: Background, samples: Sequence[Sample]) -> list[Sample]:
    """Return the samples with the camera's wobble and changes of exposure taken out."""

    def stabilise(sample: Sample) -> Sample:
        image = (follow_corners(background, sample.image) or UNMOVED).stabilise(sample.image)
        return replace(sample, image=cv2.transform(image, np.diag(background.gain(image))))

    return map_side_by_side(stabilise, samples)
