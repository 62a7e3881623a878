"""Where a sighted target is in space: from a depth image, or from its known size."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply, invert
from armsight.servo.targets.finder import NotFound, Sighting
from armsight.servo.targets.outline import UNIT_SQUARE
from armsight.values import Array

MIN_DEPTH_SAMPLES = 30
PLANE_TRIALS = 200
PLANE_TOLERANCE = 0.01
"""As a share of the distance."""
CENTRE_WEIGHT = 0.25
"""The width of the Gaussian that lets depth near the centre choose the plane, as a share of the target's side."""
MIN_SPREAD = 0.05
"""The least standard deviation of the depth's pixels in any direction, likewise."""
REFITS = 3
LEAST_PLANE_SHARE = 0.5
"""More than this share of the weighted depth must lie in the plane, or it may be something in front of the target."""
LEAST_MISS_PX = 1
MISS_SHARE = 0.02
"""A face of the given size may miss a corner by that much, plus this share of the longest side."""


@dataclass(frozen=True, eq=False)
class Placement:
    """Where a target's middle and corners are in the camera's frame, in metres."""

    position_in_camera: Array
    corners_in_camera: Array
    """(4, 3), in the order of `Sighting.corners_px`."""
    camera: Camera
    source: Literal["depth", "size"]

    @property
    def position_in_base(self) -> Array | None:
        """The target's middle in the base frame, or None unless the camera's pose is known."""
        pose = self.camera.camera_from_base
        return None if pose is None else apply(invert(pose), self.position_in_camera)

    @property
    def camera_from_target(self) -> Array:
        """The target's frame: in the middle of its face, x to the reference's right, y to its top, z out of it."""
        top_left, top_right, bottom_right, bottom_left = self.corners_in_camera
        x = top_right + bottom_right - top_left - bottom_left
        y = top_left + top_right - bottom_left - bottom_right
        axes = np.column_stack([x, y, np.cross(x, y)])
        left, _, right = np.linalg.svd(axes / np.linalg.norm(axes, axis=0))
        return np.vstack([np.column_stack([left @ right, self.position_in_camera]), [0, 0, 0, 1]])

    @property
    def size(self) -> Array:
        """The target's width and height."""
        sides = np.linalg.norm(np.roll(self.corners_in_camera, -1, axis=0) - self.corners_in_camera, axis=1)
        return (sides[:2] + sides[2:]) / 2


def place_by_size(sighting: Sighting, camera: Camera, size: tuple[float, float]) -> Placement | NotFound:
    """Place a target by its corners, given its width and height in metres."""
    if not all(0 < side < np.inf for side in size):
        raise ArmsightError(f"The target's size is {size[0]} by {size[1]}. Give its width and height in metres.")
    corners = np.column_stack([(UNIT_SQUARE - 0.5) * size, np.zeros(4)])
    seen = np.ascontiguousarray(camera.rays(sighting.corners_px)[:, :2])
    _, turn, shift = cv2.solvePnP(corners, seen, np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)
    placed = corners @ cv2.Rodrigues(turn)[0].T + shift.ravel()
    miss = np.abs(camera.project(placed) - sighting.corners_px).max()
    if miss > LEAST_MISS_PX + MISS_SHARE * sighting.outline.sides_px.max():
        return NotFound(
            f"a face of {size[0]:g} by {size[1]:g} m misses the corners by {miss:.0f} px; is that its size?"
        )
    return Placement(shift.ravel(), placed, camera, "size")


def place_by_depth(sighting: Sighting, camera: Camera, depth: Array) -> Placement | NotFound:
    """Place a target by a depth image, which is in metres, as `camera` sees it, and NaN in the holes.

    On a plane, 1 / depth is linear in the ray: 1 / z = plane . ray. That plane is fitted by RANSAC to the depth
    wherever the picture shows the target, so neither holes nor whatever stands in front of it matter.
    """
    pixels = sighting.seen_px.round().astype(int)
    pixels = np.unique(pixels[camera.contains(pixels)], axis=0)
    distances = depth[pixels[:, 1], pixels[:, 0]]
    measured = np.isfinite(distances)
    if measured.sum() < MIN_DEPTH_SAMPLES:
        return NotFound(
            f"the depth image has {measured.sum()} values on the target, and {MIN_DEPTH_SAMPLES} are needed"
        )
    pixels = pixels[measured]
    distances = distances[measured]

    from_centre = (pixels - sighting.centre_px) / (CENTRE_WEIGHT * sighting.outline.sides_px.mean())
    weights = np.exp(-0.5 * np.square(from_centre).sum(axis=1)) + 1e-6
    weights /= weights.sum()

    plane, on_plane = _fit_plane(camera.rays(pixels), distances, weights)
    share = weights[on_plane].sum()
    if share <= LEAST_PLANE_SHARE:
        return NotFound(f"only {share:.0%} of the depth on the target lies in one plane")

    wanted = camera.rays(np.vstack([sighting.centre_px, sighting.corners_px]))
    points = wanted / (wanted @ plane)[:, None]
    offsets = pixels[on_plane] - pixels[on_plane].mean(axis=0)
    least_std_px = np.linalg.svd(offsets, compute_uv=False)[1] / np.sqrt(len(offsets))
    if (points[:, 2] <= 0).any() or least_std_px < MIN_SPREAD * sighting.outline.sides_px.min():
        return NotFound("the depth covers too narrow a part of the target to say how it is tilted")
    return Placement(points[0], points[1:], camera, "depth")


def _fit_plane(rays: Array, distances: Array, weights: Array) -> tuple[Array, Array]:
    """The plane that most of the weight lies in, and which rays meet it at their distance."""
    triples = np.random.default_rng(0).choice(len(rays), (PLANE_TRIALS, 3), p=weights)
    planes = (np.linalg.pinv(rays[triples]) @ (1 / distances[triples, None]))[..., 0]
    misfits = np.abs(planes @ rays.T * distances - 1)
    costs = misfits.clip(max=PLANE_TOLERANCE) @ weights
    plane = planes[costs.argmin()]
    for _ in range(REFITS):
        on_plane = np.abs(rays @ plane * distances - 1) < 2 * PLANE_TOLERANCE
        plane = np.linalg.lstsq(rays[on_plane], 1 / distances[on_plane])[0]
    return plane, on_plane
