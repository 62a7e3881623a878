"""Where one camera sees an arm's links. A link's point is the middle of its bounding box, `Arm.link_centres`."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from armsight.errors import ChoiceError
from armsight.geometry import kinematics
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply
from armsight.values import Array, LinkEstimate

_MARGIN = 0.25
"""A link that is partly in view may have its point outside the picture, by up to this share of the picture's size."""
_NEAREST = 0.05
"""In arm lengths. A point that is nearer to the camera's plane, or behind it, is projected from this depth."""


class LinkView:
    """The links that can move, in the picture that the camera would take if its lens had no distortion.

    Their *places* are pixels of that picture, shaped (links, 2), with NaN for a link that is not seen.
    """

    def __init__(self, arm: Arm, camera: Camera) -> None:
        self.arm = arm
        self.width = camera.width
        self._camera = camera
        self._pinhole = replace(camera, model="plumb_bob", distortion=())
        self._links = np.arange(1, len(arm.links))
        self._rows = {link.name: row for row, link in enumerate(arm.links[1:])}

    def read(self, links: Iterable[LinkEstimate]) -> tuple[Array, Array]:
        """Return the estimates' places, and their covariances (links, 2, 2), which are zero where none is stated.

        Raises:
            ChoiceError: The arm has no such link.
        """
        pixels = np.full((len(self._rows), 2), np.nan)
        covariances = np.zeros((len(self._rows), 2, 2))
        for link in links:
            if link.link in self._rows:
                pixels[self._rows[link.link]] = link.centre_px
                covariances[self._rows[link.link]] = 0 if link.covariance_px is None else link.covariance_px
            elif link.link != self.arm.links[0].name:
                message = f"The arm has no link {link.link!r}. Choose among: {', '.join(self._rows)}."
                raise ChoiceError(message, "links", self._rows)
        size = np.array([self._camera.width, self._camera.height])
        is_seen = (np.abs(pixels / size - 0.5) <= 0.5 + _MARGIN).all(axis=1)
        places = np.full_like(pixels, np.nan)
        places[is_seen] = self._pinhole.project(self._camera.rays(pixels[is_seen]))
        return places, _positive(covariances)

    def project(self, joints: Array) -> Array:
        """Compute the places for postures (..., joints): (..., links, 2)."""
        return self._pinhole.project(self._in_front(apply(self._camera.pose, self.arm.moving_link_centres(joints))))

    def linearise(self, joints: Array) -> tuple[Array, Array]:
        """Compute one posture's places, and how they move with each joint: (links, 2, joints)."""
        poses = self._camera.pose @ self.arm.link_poses(joints)
        points = kinematics.place(poses, self._links, self.arm.link_centres[1:])
        moves = self.arm.point_jacobians(poses, self._links, points)
        points = self._in_front(points)
        return self._pinhole.project(points), self._pinhole.projection_jacobians(points) @ moves

    def _in_front(self, points: Array) -> Array:
        return np.maximum(points, (-np.inf, -np.inf, _NEAREST * self.arm.length))


def _positive(covariances: Array) -> Array:
    """Put zero for each matrix that is no covariance."""
    (xx, xy), (_, yy) = np.nan_to_num(covariances, nan=-1, posinf=-1, neginf=-1).transpose(1, 2, 0)
    is_valid = np.isfinite(covariances).all(axis=(1, 2)) & (xx > 0) & (xx * yy > xy**2)
    return np.where(is_valid[:, None, None], covariances, 0)
