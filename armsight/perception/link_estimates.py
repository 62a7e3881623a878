"""What the settled snakes say of each link, in the camera's own picture."""

import numpy as np

from armsight.geometry import kinematics
from armsight.perception.frame.camera_shift import CameraShift
from armsight.perception.frame.rectifier import Rectifier
from armsight.perception.snakes.fit import SnakeFit
from armsight.perception.snakes.outline import NEAREST_M, Outline
from armsight.perception.snakes.snakes import Snakes
from armsight.values import Array, LinkEstimate

SEEN_SUPPORT = 0.35
"""A link with less mean support is left out: chance alone gives nearly as much."""
FEWEST_POINTS = 4


def link_estimates(snakes: Snakes, fit: SnakeFit, shift: CameraShift, rectifier: Rectifier) -> tuple[LinkEstimate, ...]:
    """Return the centre, support and contour of each link that is seen, with the shift and the lens put back in."""
    arm = snakes.arm
    count = len(arm.links)
    poses = snakes.camera.pose @ arm.link_poses(fit.joints)
    centres = kinematics.place(poses, np.arange(count), arm.link_centres)
    centres[:, 2] = centres[:, 2].clip(NEAREST_M)
    in_view = np.concatenate([snakes.camera.project(centres), fit.pixels])
    pixels = rectifier.to_camera(shift.to_frame(in_view))
    places = pixels[:count].tolist()
    contours = _contours(fit.outline, pixels[count:], count)
    support, points = fit.link_support(count)
    seen = np.flatnonzero((support >= SEEN_SUPPORT) & (points >= FEWEST_POINTS)).tolist()
    return tuple(
        LinkEstimate(arm.links[link].name, tuple(places[link]), float(support[link]), contours[link]) for link in seen
    )


def _contours(outline: Outline, pixels: Array, link_count: int) -> list[Array]:
    """Return each link's snakes as one array of pixels, with a row of NaN before each snake."""
    on_snake = ~outline.marking
    rows_taken = 2 - outline.joined[on_snake]
    rows = np.append(0, np.cumsum(rows_taken))
    table = np.full((rows[-1], 2), np.nan, np.float32)
    table[rows[1:] - 1] = pixels[on_snake]
    starts = rows[np.searchsorted(outline.links[on_snake], np.arange(link_count + 1))].tolist()
    return [table[starts[link] : starts[link + 1]] for link in range(link_count)]
