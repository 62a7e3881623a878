"""What each link's own snake says of it, in the camera's own picture."""

import numpy as np

from armsight.geometry.arm import Arm
from armsight.perception.frame.camera_shift import CameraShift
from armsight.perception.model import CameraModel
from armsight.perception.snakes.chain_fit import SLACK_PX
from armsight.perception.snakes.free_fit import FreeFit
from armsight.perception.snakes.outline import Outline
from armsight.perception.uncertainty import USUAL_SCALE
from armsight.values import Array, LinkEstimate

SEEN_SUPPORT = 0.35
"""A link with less mean support is left out: chance alone gives nearly as much."""
FEWEST_POINTS = 4
UNDOUBTED_SHARE = 0.9
DOUBT_PX = 15.0
"""As a snake's support falls under that share of the usual, the doubt of its place rises at this rate."""
_CORNERS = np.array([[0.0, 0], [1, 0], [0, 1]])[:, None]
"""A pixel and its neighbours to the right and below, which show how the lens stretches the picture there."""


def link_estimates(arm: Arm, model: CameraModel, free: FreeFit, shift: CameraShift) -> tuple[LinkEstimate, ...]:
    """Return the place, direction and contour of each link that is seen, with the shift and the lens put back in."""
    count = len(arm.links)
    corners = (free.centres + free.moves[:, :2] + _CORNERS).reshape(-1, 2)
    pixels = model.rectifier.to_camera(shift.to_frame(np.concatenate([corners, free.pixels])))
    centres = pixels[:count]
    stretches = (pixels[count : 3 * count].reshape(2, count, 2) - centres).transpose(1, 2, 0)
    covariances = stretches @ _covariances(free, model.baseline.link_support) @ stretches.transpose(0, 2, 1)
    directions = _directions(free, stretches).tolist()
    contours = _contours(free.outline, pixels[3 * count :], count)
    places = centres.tolist()
    support = free.support.tolist()
    seen = np.flatnonzero((free.support >= SEEN_SUPPORT) & (free.counts >= FEWEST_POINTS)).tolist()
    return tuple(
        LinkEstimate(
            link=arm.links[link].name,
            centre_px=tuple(places[link]),
            confidence=support[link],
            contour_px=contours[link],
            direction_rad=directions[link],
            covariance_px=covariances[link],
        )
        for link in seen
    )


def _covariances(free: FreeFit, usual_support: Array) -> Array:
    """Return each centre's covariance in the working view.

    A whole snake may be off by its slack, however long it is, and by more if only a part of it has found the link.
    """
    doubt_px = DOUBT_PX * np.maximum(UNDOUBTED_SHARE - free.support / usual_support, 0)
    floor = SLACK_PX**2 + doubt_px**2
    return USUAL_SCALE * np.linalg.inv(free.precisions)[:, :2, :2] + floor[:, None, None] * np.eye(2)


def _directions(free: FreeFit, stretches: Array) -> Array:
    """Return the angle at which each link runs in the camera's picture."""
    angles = np.arctan2(free.directions[:, 1], free.directions[:, 0]) + free.moves[:, 2]
    runs = stretches[..., 0] * np.cos(angles)[:, None] + stretches[..., 1] * np.sin(angles)[:, None]
    return np.arctan2(runs[:, 1], runs[:, 0])


def _contours(outline: Outline, pixels: Array, link_count: int) -> list[Array]:
    """Return each link's snakes as one array of pixels, with a row of NaN before each snake."""
    on_snake = ~outline.marking
    rows_taken = 2 - outline.joined[on_snake]
    rows = np.append(0, np.cumsum(rows_taken))
    table = np.full((rows[-1], 2), np.nan, np.float32)
    table[rows[1:] - 1] = pixels[on_snake]
    starts = rows[np.searchsorted(outline.links[on_snake], np.arange(link_count + 1))].tolist()
    return [table[starts[link] : starts[link + 1]] for link in range(link_count)]
