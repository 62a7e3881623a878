"""What the settled snakes say of each link, in the camera's own picture."""

import numpy as np

from armsight.geometry import kinematics
from armsight.perception.background import Framing
from armsight.perception.senses import Senses
from armsight.perception.snakes import Fit
from armsight.values import LinkEstimate

SEEN_SUPPORT = 0.35
FEWEST_POINTS = 4


def link_estimates(senses: Senses, fit: Fit, framing: Framing) -> tuple[LinkEstimate, ...]:
    arm, outline, camera = senses.arm, fit.outline, senses.view.pinhole
    support, counts = fit.link_support(len(arm.links))
    centres = kinematics.place(camera.pose @ arm.link_poses(fit.joints), np.arange(len(arm.links)), arm.link_centres)
    centres[:, 2] = centres[:, 2].clip(0.01)
    pixels = senses.view.to_camera(framing.unsteady(np.concatenate([camera.project(centres), fit.pixels])))

    on_snake = ~outline.marking
    breaks = np.flatnonzero(~outline.joined[on_snake])
    links = np.insert(outline.links[on_snake], breaks, outline.links[on_snake][breaks])
    contours = np.insert(pixels[len(centres) :][on_snake].astype(np.float32), breaks, np.nan, axis=0)
    return tuple(
        LinkEstimate(arm.links[link].name, tuple(pixels[link].tolist()), float(support[link]), contours[links == link])
        for link in np.flatnonzero((support >= SEEN_SUPPORT) & (counts >= FEWEST_POINTS))
    )
