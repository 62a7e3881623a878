"""Draw a sighted target, and depth over a picture."""

import cv2
import numpy as np

from armsight.values import Array
from armsight.visualization.palette import RGB

FOUND: RGB = (0, 220, 150)
GOAL: RGB = (240, 228, 66)
_SHIFT = 4


def draw_outline(picture: Array, corners_px: Array, colour: RGB, centre_px: Array | None = None) -> None:
    """The four sides, a ring on the first corner and a cross on the centre."""
    width = max(1, round(max(picture.shape[:2]) / 400))
    corners = np.rint(corners_px * 2**_SHIFT).astype(np.int32)
    for ink, thickness in (((16, 18, 22), width + 2), (colour, width)):
        cv2.polylines(picture, [corners], True, ink, thickness, cv2.LINE_AA, _SHIFT)
        cv2.circle(picture, corners[0].tolist(), (2 + 2 * width) * 2**_SHIFT, ink, thickness, cv2.LINE_AA, _SHIFT)
        if centre_px is not None:
            centre = centre_px.round().astype(int).tolist()
            cv2.drawMarker(picture, centre, ink, cv2.MARKER_CROSS, 6 + 4 * width, thickness, cv2.LINE_AA)


def depth_over(picture: Array, depth: Array) -> Array:
    """The picture tinted by depth, red near and blue far, and dark in the holes. The tint should follow its edges."""
    measured = np.isfinite(depth)
    ranks = np.zeros(depth.shape, np.uint8)
    if measured.any():
        ranks[measured] = 255 - np.searchsorted(np.quantile(depth[measured], np.arange(1, 256) / 256), depth[measured])
    tint = cv2.cvtColor(cv2.applyColorMap(ranks, cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB) * measured[..., None]
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[..., None]
    return (0.55 * tint + 0.45 * grey).astype(np.uint8)
