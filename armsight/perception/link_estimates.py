"""What each link's own snake says of it, in the camera's own picture."""

import numpy as np
from numba import njit

from armsight.geometry.arm import Arm
from armsight.perception.frame.camera_shift import CameraShift
from armsight.perception.model import CameraModel
from armsight.perception.snakes.chain_fit import SLACK_PX
from armsight.perception.snakes.free_fit import FreeFit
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
    is_seen = (free.support >= SEEN_SUPPORT) & (free.counts >= FEWEST_POINTS)
    angles = free.directions + free.moves[:, 2]
    shares = free.support / model.baseline.link_support
    directions, covariances = _stretched(pixels, angles, free.covariances, shares)
    outline = free.outline
    table, starts = _contours(outline.links, outline.joined, outline.marking, pixels[3 * count :], count)
    places = pixels[:count].tolist()
    confidences = free.support.tolist()
    return tuple(
        LinkEstimate(
            link=arm.links[link].name,
            centre_px=tuple(places[link]),
            confidence=confidences[link],
            contour_px=table[starts[link] : starts[link + 1]],
            direction_rad=directions.item(link),
            covariance_px=covariances[link],
        )
        for link in is_seen.nonzero()[0].tolist()
    )


@njit(cache=True, nogil=True)
def _stretched(corners: Array, angles: Array, move_covariances: Array, support_shares: Array) -> tuple[Array, Array]:
    """Carry each link's direction and its centre's covariance to the camera's picture, where `corners` lie.

    A whole snake may be off by its slack, however long it is, and by more if only a part of it has found the link.
    """
    count = len(angles)
    directions = np.empty(count)
    covariances = np.zeros((count, 2, 2))
    right = np.empty(2)
    down = np.empty(2)
    run = np.empty(2)
    for link in range(count):
        for i in range(2):
            right[i] = corners[count + link, i] - corners[link, i]
            down[i] = corners[2 * count + link, i] - corners[link, i]
            run[i] = np.cos(angles[link]) * right[i] + np.sin(angles[link]) * down[i]
        directions[link] = np.arctan2(run[1], run[0])
        floor = SLACK_PX**2 + (DOUBT_PX * max(UNDOUBTED_SHARE - support_shares[link], 0)) ** 2
        across = USUAL_SCALE * move_covariances[link, 0, 0] + floor
        upright = USUAL_SCALE * move_covariances[link, 1, 1] + floor
        mixed = USUAL_SCALE * move_covariances[link, 0, 1]
        for i in range(2):
            for j in range(2):
                covariances[link, i, j] = across * right[i] * right[j] + upright * down[i] * down[j]
                covariances[link, i, j] += mixed * (right[i] * down[j] + down[i] * right[j])
    return directions, covariances


@njit(cache=True, nogil=True)
def _contours(links: Array, joined: Array, marking: Array, pixels: Array, link_count: int) -> tuple[Array, Array]:
    """Return all snakes as one array of pixels with a row of NaN before each, and the row at which each link starts."""
    table = np.full((2 * len(links), 2), np.nan, np.float32)
    starts = np.zeros(link_count + 1, np.int64)
    row = 0
    for n in range(len(links)):
        if not marking[n]:
            row += 1 if joined[n] else 2
            table[row - 1, 0] = pixels[n, 0]
            table[row - 1, 1] = pixels[n, 1]
            starts[links[n] + 1] = row
    for link in range(link_count):
        starts[link + 1] = max(starts[link + 1], starts[link])
    return table[:row].copy(), starts
