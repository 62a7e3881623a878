"""A small picture of the fingers, straightened to the plane in which they close.

From whichever side the camera looks, an opening puts the fingers at the same place in it.
"""

import math

import cv2
import numpy as np

from armsight.geometry import kinematics
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.jaws import Jaws
from armsight.values import Array

SIZE = 32
"""The crop's width and height, in cells."""
_MARGIN = 0.125
"""The room on each side of the fingers, as a share of the longer side of what they sweep."""
_AHEAD = 0.1
"""The crop is moved towards the tips by this share of its length, since they move the most."""
_FINE_TO_CELLS = np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]])
"""A crop is sampled twice as finely and then averaged, since a near hand has several pixels to a cell."""


def crop_placement(jaws: Jaws) -> Array:
    """Return the matrix, shaped (4, 3), that takes a cell (x, y, 1) to its point on the tool's link."""
    swept = np.ptp(jaws.box, axis=0)
    extent = swept + 2 * _MARGIN * swept.max()
    centre = jaws.box.mean(axis=0) + swept * (0, _AHEAD)
    plane_from_cell = np.zeros((4, 3))
    plane_from_cell[:2, :2] = np.diag(extent / SIZE)
    plane_from_cell[:2, 2] = centre - extent / SIZE * (SIZE - 1) / 2
    plane_from_cell[3, 2] = 1
    return jaws.link_from_plane @ plane_from_cell


def crop_homography(arm: Arm, camera: Camera, joints: Array, placement: Array) -> Array:
    """Return the homography from a crop's cells to a pinhole camera's pixels."""
    camera_from_link = kinematics.poses_in(camera.pose, arm.tree, joints)[arm.tool_link]
    return camera.matrix @ camera_from_link[:3] @ placement


def facing(homography: Array, camera: Camera) -> float:
    """Return the sine of the angle between a crop's plane and the line of sight. At 0 the crop is a smeared line."""
    rays = cv2.solve(camera.matrix, homography)[1]
    across, along, corner = rays.T.tolist()
    middle = [start + (x + y) * SIZE / 2 for x, y, start in zip(across, along, corner, strict=True)]
    return abs(cv2.determinant(rays)) / (math.hypot(*across) * math.hypot(*along) * math.hypot(*middle))


def take_crop(image: Array, homography: Array) -> Array:
    """Cut a crop from an image. What lies outside the image is black."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpPerspective(image, homography @ _FINE_TO_CELLS, (2 * SIZE, 2 * SIZE), flags=flags)
    return cv2.resize(fine, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
