"""What the settled snakes say of each link, in the camera's own picture."""

import numpy as np

from armsight.geometry import kinematics
from armsight.geometry.camera import Camera
from armsight.perception.frame.background import CameraShift
from armsight.perception.model import PerceptionModel
from armsight.perception.snakes.snakes import SnakeFit
from armsight.values import LinkEstimate

SEEN_SUPPORT = 0.35
FEWEST_POINTS = 4


def link_estimates(
    model: PerceptionModel, camera: Camera, fit: SnakeFit, framing: CameraShift
) -> tuple[LinkEstimate, ...]:
    """`camera` is the working view's, as the fit had it."""
    arm = model.arm
    outline = fit.outline
    support, counts = fit.link_support(len(arm.links))
    centres = kinematics.place(camera.pose @ arm.link_poses(fit.joints), np.arange(len(arm.links)), arm.link_centres)
    centres[:, 2] = centres[:, 2].clip(0.01)
    pixels = model.camera_model.rectifier.to_camera(
        framing.to_frame(np.concatenate([camera.project(centres), fit.pixels]))
    )

    on_snake = ~outline.marking
    rows = np.append(0, np.cumsum(2 - outline.joined[on_snake]))
    contours = np.full((rows[-1], 2), np.nan, np.float32)  # A row stays NaN before each snake.
    contours[rows[1:] - 1] = pixels[len(centres) :][on_snake]
    ends = rows[np.searchsorted(outline.links[on_snake], np.arange(len(arm.links) + 1))].tolist()
    places, confidences = pixels[: len(centres)].tolist(), support.tolist()
    return tuple(
        LinkEstimate(
            arm.links[link].name, tuple(places[link]), confidences[link], contours[ends[link] : ends[link + 1]]
        )
        for link in np.flatnonzero((support >= SEEN_SUPPORT) & (counts >= FEWEST_POINTS)).tolist()
    )
