"""Point features: whether they can be trusted, how they move, and the pose that they show."""

import cv2
import numpy as np
from numba import njit

from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply, transform
from armsight.values import Array

MIN_FEATURES = 4
MAX_FEATURES = 256
THINNEST_PX = 2.0
"""Features that all lie this near to one line do not determine the camera's motion."""
FARTHEST_PX = 1e5
"""A coordinate beyond this lies in no picture."""
LEAST_LIKENESS = 0.5
"""The least correlation of the features' shape with the goal's. It is 1 for an affine image, and 0 if two swap."""


@njit(cache=True, nogil=True, error_model="numpy")
def error_and_size(features: Array, goal: Array) -> tuple[float, float]:
    """Measure the features' mean distance to the goal, and their size as a share of the goal's.

    The distance is NaN if a feature is missing. The size is the root of the determinant of the best affine map from
    the goal to the features. It is 0 for features that are mirrored, in the wrong order, or nearly on one line.
    """
    count = len(goal)
    distance = 0.0
    mean_x = mean_y = mean_u = mean_v = 0.0
    for i in range(count):
        if not (abs(features[i, 0]) < FARTHEST_PX and abs(features[i, 1]) < FARTHEST_PX):
            return np.nan, 0.0
        distance += np.hypot(features[i, 0] - goal[i, 0], features[i, 1] - goal[i, 1]) / count
        mean_x += features[i, 0] / count
        mean_y += features[i, 1] / count
        mean_u += goal[i, 0] / count
        mean_v += goal[i, 1] / count

    # The second moments of the features (x, y) and the goal (u, v) about their means.
    xx = xy = yy = uu = uv = vv = xu = xv = yu = yv = 0.0
    for i in range(count):
        x = features[i, 0] - mean_x
        y = features[i, 1] - mean_y
        u = goal[i, 0] - mean_u
        v = goal[i, 1] - mean_v
        xx += x * x
        xy += x * y
        yy += y * y
        uu += u * u
        uv += u * v
        vv += v * v
        xu += x * u
        xv += x * v
        yu += y * u
        yv += y * v
    least_moment = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)
    features_determinant = xx * yy - xy * xy
    goal_determinant = uu * vv - uv * uv
    cross_determinant = xu * yv - xv * yu
    spans_an_area = least_moment > count * THINNEST_PX**2
    is_like_goal = cross_determinant > LEAST_LIKENESS * np.sqrt(features_determinant * goal_determinant)
    if not (spans_an_area and is_like_goal):
        return distance, 0.0
    return distance, np.sqrt(cross_determinant / goal_determinant)


@njit(cache=True, nogil=True, error_model="numpy")
def interaction_matrix(rays: Array, depth: float) -> Array:
    """Compute d (x, y) / dt for the camera's velocity (v, w) in its own frame.

    Each ray (x, y, ...) at the depth Z gives two rows:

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
    """Find the `camera_from_target` that projects the points to these pixels, or None."""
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
