"""Draws a servo's target, and a depth image, over a camera image."""

import cv2
import numpy as np

from armsight.values import Array
from armsight.visualization.palette import NEAR_BLACK, RGB
from armsight.visualization.render.subpixel import SHIFT, fixed_point

FOUND: RGB = (0, 220, 150)
GOAL: RGB = (240, 228, 66)


def draw_outline(picture: Array, corners_px: Array, colour: RGB, centre_px: Array | None = None) -> None:
    """Draw a target's four sides, with a ring on its first corner and a cross on its centre."""
    width = max(1, round(max(picture.shape[:2]) / 400))
    corners = fixed_point(corners_px)
    ring_radius = int(fixed_point(2 + 2 * width))
    for ink, thickness in ((NEAR_BLACK, width + 2), (colour, width)):
        cv2.polylines(picture, [corners], True, ink, thickness, cv2.LINE_AA, SHIFT)
        cv2.circle(picture, corners[0].tolist(), ring_radius, ink, thickness, cv2.LINE_AA, SHIFT)
        if centre_px is not None:
            centre = centre_px.round().astype(int).tolist()
            cv2.drawMarker(picture, centre, ink, cv2.MARKER_CROSS, 6 + 4 * width, thickness, cv2.LINE_AA)


def depth_over(picture: Array, depth: Array) -> Array:
    """Tint an image by depth: red near, blue far, and dark where the depth is NaN.

    If the two are well registered, the tint follows the image's edges.
    """
    measured = np.isfinite(depth)
    ranks = np.zeros(depth.shape, np.uint8)
    if measured.any():
        quantiles = np.quantile(depth[measured], np.arange(1, 256) / 256)
        ranks[measured] = 255 - np.searchsorted(quantiles, depth[measured])
    tint = cv2.cvtColor(cv2.applyColorMap(ranks, cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB) * measured[..., None]
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[..., None]
    return (0.55 * tint + 0.45 * grey).astype(np.uint8)
