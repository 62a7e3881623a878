"""Depth images: to metres, and into the view of another camera."""

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply, invert
from armsight.values import Array

MAX_FOOTPRINT_PX = 16
FARTHEST = 50.0
"""In metres. No depth camera sees so far, so a larger median means another unit."""
FOOTPRINT = 0.55
"""The half width of a depth pixel, with a tenth more so that neighbours leave no gap."""
VIEW_MARGIN = 1.5
"""Points are projected only up to this many times as far from the axis as the picture's corners."""


def in_metres(depth: Array, unit: float | None = None) -> Array:
    """Convert a depth image to metres along the optical axis, with NaN in the holes.

    `unit` is the metres of one step. By default, as in ROS, whole numbers are millimetres and floats are metres.
    """
    if depth.ndim != 2 or (depth.dtype.itemsize == 1 and unit is None):
        raise ArmsightError(
            "The depth image has colours or only 8 bits, so it is a picture of depth and holds no measurements. "
            "Save the sensor's own frame, as a 16-bit PNG or a float TIFF."
        )
    if unit is None:
        unit = 1.0 if depth.dtype.kind == "f" else 0.001
    if not 0 < unit < np.inf:
        raise ArmsightError(f"The depth unit is {unit}. Give the metres of one step, such as 0.001.")
    measured = np.isfinite(depth) & (depth > 0)
    if depth.dtype.kind in "ui":
        measured &= depth < np.iinfo(depth.dtype).max
    metres = np.where(measured, depth * float(unit), np.nan)
    middle = np.median(metres[measured]) if measured.any() else 0.0
    if middle > FARTHEST:
        raise ArmsightError(f"Half of the depth image is {middle:.0f} m away or more. Give its unit, such as 0.001.")
    return metres


def register(depth: Array, depth_camera: Camera | None, camera: Camera) -> Array:
    """Compute the depth image that `camera` would have taken. Both cameras need a pose, in any one frame.

    Each depth pixel is a small square in space. It covers the pixels that it projects to, and the nearest wins.
    Without a `depth_camera` the image is aligned already.
    """
    if depth_camera is None:
        if depth.shape != (camera.height, camera.width):
            raise ArmsightError(
                f"The depth image is {depth.shape[1]}x{depth.shape[0]} and the camera {camera.width}x{camera.height}, "
                "so they are not aligned. Give the depth camera's own calibration."
            )
        return depth
    if depth.shape != (depth_camera.height, depth_camera.width):
        raise ArmsightError(
            f"The depth image is {depth.shape[1]}x{depth.shape[0]}, but its camera is "
            f"{depth_camera.width}x{depth_camera.height}. Use the camera file of this image."
        )
    if camera.camera_from_base is None or depth_camera.camera_from_base is None:
        raise ArmsightError(
            "To register depth, both cameras need a pose (camera_from_base) in one frame. If you know only how they "
            "sit together, give the colour camera the identity and the depth camera its depth-from-colour transform."
        )
    return _reproject(depth, depth_camera, camera)


def _reproject(depth: Array, depth_camera: Camera, camera: Camera) -> Array:
    rows, columns = np.nonzero(np.isfinite(depth))
    rays = depth_camera.rays(np.column_stack([columns, rows]))
    points = apply(camera.pose @ invert(depth_camera.pose), rays * depth[rows, columns, None])
    # Far outside its picture, a lens's polynomial folds points back into it.
    widest = np.abs(camera.rays(np.array([[0, 0], [camera.width, camera.height]]))[:, :2]).max()
    ahead = np.abs(points[:, :2]).max(axis=1) < VIEW_MARGIN * widest * points[:, 2]
    points = points[ahead]
    distances = depth[rows, columns][ahead]
    zoom = max(camera.fx / depth_camera.fx, camera.fy / depth_camera.fy)
    radius = (FOOTPRINT * zoom * distances / points[:, 2]).clip(0.5, MAX_FOOTPRINT_PX / 2)[:, None]
    pixels = camera.project(points)
    first = np.ceil(pixels - radius).astype(int)
    last = np.floor(pixels + radius).astype(int)

    nearest = np.full((camera.height, camera.width), np.inf)
    span = (last - first).max(initial=0) + 1
    for offset in np.ndindex(span, span):
        covered = first + offset
        inside = (covered <= last).all(axis=1) & camera.contains(covered)
        np.minimum.at(nearest, (covered[inside, 1], covered[inside, 0]), points[inside, 2])
    return np.where(np.isfinite(nearest), nearest, np.nan)
