"""Give a station's camera a new pose without teaching it again."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from armsight.agent.taught_camera import TaughtCamera
from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.perception.model import PerceptionModel
from armsight.perception.training.background import learn_background, stabilised
from armsight.perception.training.samples import Sample, spread
from armsight.values import Array

_LIGHT_FRAMES = 15
"""The light is measured on this many frames, which is enough for a median."""


def renewed(taught: TaughtCamera, camera: Camera, samples: Iterable[tuple[Array, Array]]) -> TaughtCamera:
    """Give a taught camera this pose, and a background learned from `samples`: its frames with joints."""
    arm = taught.perception.arm
    view = replace(taught.perception.camera_model.rectifier, camera=camera)
    frames = [Sample(view.rectify(image), joints, 0) for image, joints in samples]
    if len(frames) < 2:
        raise ArmsightError("The joint log does not cover the recording's first minutes. Record a minute with both.")
    frames = stabilised(learn_background(arm, view.pinhole, frames), frames)
    background = learn_background(arm, view.pinhole, frames)
    perception = taught.perception.with_camera_parts(rectifier=view)
    # The arm's colours were learned in the taught light, so the background must be kept in that light too.
    background = replace(background, image=cv2.transform(background.image, np.diag(_gain(perception, frames))))
    baseline = replace(perception.camera_model.baseline, similarity=_usual_similarity(perception, frames))
    perception = perception.with_camera_parts(background=background, baseline=baseline)
    return replace(taught, perception=replace(perception, bias=None))  # The bias was that of the old view.


def _gain(perception: PerceptionModel, frames: Sequence[Sample]) -> Array:
    """Find the factor on each channel that gives the arm its taught colours. The scene may be new, so is not used."""
    model = perception.camera_model
    gains = []
    for frame in spread(frames, _LIGHT_FRAMES):
        rendering = model.appearance.render(perception.arm, model.rectifier.pinhole, frame.joints)
        rows, columns = np.nonzero(cv2.erode(rendering.image[..., 3], np.ones((3, 3), np.uint8)))
        left, top = rendering.surface.corner
        taught = rendering.image[rows, columns, :3].sum(axis=0)
        seen = frame.image[rows + top, columns + left].sum(axis=0)
        gains.append((taught + 1) / (seen + 1))
    return np.median(gains, axis=0)


def _usual_similarity(perception: PerceptionModel, frames: Sequence[Sample]) -> float:
    """Measure how much of the new background's detail shows in a frame that it was not learned from."""
    background = learn_background(perception.arm, perception.camera_model.rectifier.pinhole, frames[::2])
    return float(np.median([background.similarity(frame.image) for frame in frames[1::2]]))
