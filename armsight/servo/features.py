"""Point features: whether they can be trusted, how they move, and the pose that they show."""

import cv2
import numpy as np
from numba import njit

from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply, transform
from armsight.values import Array

MAX_FEATURES = 256
THINNEST_PX = 2.0
FARTHEST_PX = 1e5


@njit(cache=True, nogil=True, error_model="numpy")
def error_and_size(features: Array, goal: Array) -> tuple[float, float]:
    """The mean distance to the goal (NaN if a feature is missing), and the features' size as a share of the goal's.

    The size is the root of the determinant of the best affine map from the goal to the features. It is 0 for
    features that are mirrored, in the wrong order, or within `THINNEST_PX` of one line.
    """
    count = len(goal)
    distance = 0.0
    mx = my = mu = mv = 0.0
    for i in range(count):
        if not (abs(features[i, 0]) < FARTHEST_PX and abs(features[i, 1]) < FARTHEST_PX):
            return np.nan, 0.0
        distance += np.hypot(features[i, 0] - goal[i, 0], features[i, 1] - goal[i, 1]) / count
        mx = mx + features[i, 0] / count
        my = my + features[i, 1] / count
        mu = mu + goal[i, 0] / count
        mv = mv + goal[i, 1] / count
    xx = xy = yy = xu = xv = yu = yv = uu = uv = vv = 0.0
    for i in range(count):
        x = features[i, 0] - mx
        y = features[i, 1] - my
        u = goal[i, 0] - mu
        v = goal[i, 1] - mv
        xx = xx + x * x
        xy = xy + x * y
        yy = yy + y * y
        uu = uu + u * u
        uv = uv + u * v
        vv = vv + v * v
        xu = xu + x * u
        xv = xv + x * v
        yu = yu + y * u
        yv = yv + y * v
    thinnest = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)
    shared = xu * yv - xv * yu
    own = xx * yy - xy * xy
    wanted = uu * vv - uv * uv
    if not (thinnest > count * THINNEST_PX**2 and shared > 0.5 * np.sqrt(own * wanted)):
        return distance, 0.0
    return distance, np.sqrt(shared / wanted)


@njit(cache=True, nogil=True, error_model="numpy")
def interaction_matrix(rays: Array, depth: float) -> Array:
    """d (x, y) / dt for the camera's velocity (v, w) in its own frame, two rows for each ray (x, y, ...) at depth Z:

    [-1/Z     0  x/Z      x y  -(1 + x^2)   y]
    [   0  -1/Z  y/Z  1 + y^2        -x y  -x]
    """
    matrix = np.empty((2 * len(rays), 6))
    for i in range(len(rays)):
        x = rays[i, 0]
        y = rays[i, 1]
        across = (-1 / depth, 0.0, x / depth, x * y, -1 - x * x, y)
        down = (0.0, -1 / depth, y / depth, 1 + y * y, -x * y, -x)
        for k in range(6):
            matrix[2 * i, k] = across[k]
            matrix[2 * i + 1, k] = down[k]
    return matrix


def target_pose(camera: Camera, points: Array, pixels: Array) -> Array | None:
    """The `camera_from_target` that projects the points to these pixels, or None."""
    points = np.ascontiguousarray(points, float)
    plane = camera.rays(pixels)[:, :2].copy()
    try:
        found, turn, shift = cv2.solvePnP(points, plane, np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)
    except cv2.error:  # Its answer to points that coincide.
        return None
    if not found:
        return None
    pose = transform(turn.ravel(), shift.ravel())
    return pose if apply(pose, points)[:, 2].min() > 0 else None
