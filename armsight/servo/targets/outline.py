"""Where a flat target lies in a picture: a homography, seen through a lens."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from armsight.geometry.camera import Camera
from armsight.values import Array

UNIT_SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
"""The reference picture's corners: top left, top right, bottom right, bottom left."""
HOMOGRAPHY_FREEDOMS = 8
SHARPEST_CORNER = np.radians(15)
"""A target with a sharper corner in the picture is seen nearly edge on."""


def straightened(pixels: Array, camera: Camera | None) -> Array:
    """Remove the lens's distortion from pixels, so that a plane maps to them by a homography."""
    if camera is None or camera.is_pinhole:
        return pixels
    return (camera.rays(pixels) @ camera.matrix.T)[..., :2]


@dataclass(frozen=True, eq=False)
class TargetOutline:
    """The map from the target's face, as the unit square, into a picture."""

    picture_from_target: Array
    """From the unit square to `straightened` pixels."""
    camera: Camera | None

    def straight(self, places: Array) -> Array:
        """Map places (..., 2) of the unit square to pixels without the lens's distortion."""
        flat = np.asarray(places, float).reshape(-1, 1, 2)
        return cv2.perspectiveTransform(flat, self.picture_from_target).reshape(np.shape(places))

    def pixels(self, places: Array) -> Array:
        """Map places (..., 2) of the unit square to the pixels that show them."""
        straight = self.straight(places)
        camera = self.camera
        if camera is None or camera.is_pinhole:
            return straight
        plane = (straight - (camera.cx, camera.cy)) / (camera.fx, camera.fy)
        return camera.project(np.concatenate([plane, np.ones_like(plane[..., :1])], axis=-1))

    @cached_property
    def sides_px(self) -> Array:
        """The lengths of the top, right, bottom and left side."""
        corners = self.straight(UNIT_SQUARE)
        return np.linalg.norm(np.roll(corners, -1, axis=0) - corners, axis=1)

    def is_possible(self, least_side_px: float, most_side_px: float) -> bool:
        """Whether a camera could see the target's face so: in front of it, not mirrored and not edge on."""
        depths = UNIT_SQUARE @ self.picture_from_target[2, :2] + self.picture_from_target[2, 2]
        if not np.isfinite(self.picture_from_target).all() or not ((depths > 0).all() or (depths < 0).all()):
            return False
        if self.sides_px.min() < least_side_px or self.sides_px.max() > most_side_px:
            return False
        corners = self.straight(UNIT_SQUARE)
        x, y = ((np.roll(corners, -1, axis=0) - corners) / self.sides_px[:, None]).T
        corner_sines = x * np.roll(y, -1) - y * np.roll(x, -1)
        return bool((corner_sines > np.sin(SHARPEST_CORNER)).all())

    def corner_deviation_px(self, places: Array, noise_px: float) -> float:
        """The worst corner's standard deviation, had the homography been fitted to these places under that noise.

        With J = d pixel / d homography, the corners' covariance is noise^2 J_c (J_p' J_p)^-1 J_c'.
        """
        fitted = self._jacobian(places).reshape(-1, HOMOGRAPHY_FREEDOMS)
        corners = self._jacobian(UNIT_SQUARE)
        spread = corners @ np.linalg.pinv(fitted, rcond=1e-14)
        return float(noise_px * np.linalg.norm(spread, axis=(1, 2)).max())

    def _jacobian(self, places: Array) -> Array:
        points = np.column_stack([places, np.ones(len(places))])
        points /= (points @ self.picture_from_target[2])[:, None]
        jacobian = np.zeros((len(places), 2, HOMOGRAPHY_FREEDOMS))
        jacobian[:, 0, :3] = jacobian[:, 1, 3:6] = points
        jacobian[:, :, 6:] = -self.straight(places)[:, :, None] * points[:, None, :2]
        return jacobian
