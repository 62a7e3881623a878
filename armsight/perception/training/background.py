"""Learn the background: the median of the frames, with the arm masked out."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.raster import link_image
from armsight.perception.frame.background import UNMOVED, Background
from armsight.perception.training.samples import Sample, spread
from armsight.values import Array

MOST_FRAMES = 32


def learn_background(arm: Arm, camera: Camera, samples: Sequence[Sample]) -> Background:
    samples = spread(samples, MOST_FRAMES)
    margin = np.ones((5, 5), np.uint8)
    covered = np.array([cv2.dilate((link_image(arm, camera, s.joints) >= 0).view(np.uint8), margin) for s in samples])
    stack = np.stack(
        [sample.image | (255 * mask[..., None]) for sample, mask in zip(samples, covered, strict=True)], -1
    )
    stack.sort(axis=-1, kind="stable")
    views = len(samples) - covered.sum(axis=0, dtype=np.intp)
    middle = [
        np.take_along_axis(stack, (index // 2)[..., None, None], -1)[..., 0] for index in ((views - 1).clip(0), views)
    ]
    image = cv2.inpaint(
        cv2.addWeighted(middle[0], 0.5, middle[1], 0.5, 0), (views == 0).view(np.uint8), 3, cv2.INPAINT_TELEA
    )
    return Background(image, views >= min(0.9 * len(samples), np.median(views)), camera.matrix)


def stabilised(background: Background, samples: Sequence[Sample]) -> list[Sample]:
    """The samples with the camera's wobble and changes of exposure taken out."""

    def stabilise(image: Array) -> Array:
        image = (background.framing(image) or UNMOVED).stabilise(image)
        return cv2.transform(image, np.diag(background.gain(image)))

    return [replace(sample, image=stabilise(sample.image)) for sample in samples]
