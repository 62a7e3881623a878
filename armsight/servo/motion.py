"""The small linear algebra that turns a wanted change into a velocity."""

import cv2
import numpy as np
from numba import njit

from armsight.geometry.arm import Arm
from armsight.values import Array

TOOL_FREEDOMS = 6


def least_squares(jacobian: Array, wanted: Array, damping: float = 1e-4) -> Array:
    """Find the v that minimises |J v - wanted|^2 + (damping |J| |v|)^2, which is bounded at a singularity."""
    equations = _normal_equations(np.ascontiguousarray(jacobian), wanted, damping)
    return cv2.solve(*equations, flags=cv2.DECOMP_CHOLESKY)[1].ravel()


@njit(cache=True, nogil=True)
def _normal_equations(jacobian: Array, wanted: Array, damping: float) -> tuple[Array, Array]:
    rows, columns = jacobian.shape
    normal = np.zeros((columns, columns))
    right = np.zeros((columns, 1))
    size = 0.0
    for row in range(rows):
        for i in range(columns):
            right[i, 0] += jacobian[row, i] * wanted[row]
            size += jacobian[row, i] ** 2
            for k in range(columns):
                normal[i, k] += jacobian[row, i] * jacobian[row, k]
    for i in range(columns):
        normal[i, i] += damping**2 * size
    return normal, right


def without_self_motion(jacobian: Array, moves: Array) -> Array:
    """Remove from joint moves (..., joints) what a redundant arm can do without moving its tool.

    A rigid tool has six freedoms, so whatever else a measured Jacobian seems to show is noise.
    """
    if jacobian.shape[1] <= TOOL_FREEDOMS:
        return moves
    directions = np.linalg.svd(jacobian).Vh[:TOOL_FREEDOMS]
    return moves @ directions.T @ directions


def body_jacobian(arm: Arm, joints: Array) -> Array:
    """Compute the tool's velocity (v, w) in its own frame for unit joint speeds: (6, joints)."""
    tool_from_base = arm.tool_pose(joints)[:3, :3].T
    return (tool_from_base @ arm.tool_jacobian(joints).reshape(2, 3, -1)).reshape(6, -1)


def pose_error(camera_from_goal: Array) -> Array:
    """Compute the twist, in the camera's frame, that leads straight to the goal: shift, then rotation vector."""
    return np.concatenate([camera_from_goal[:3, 3], cv2.Rodrigues(camera_from_goal[:3, :3])[0].ravel()])


@njit(cache=True, nogil=True, error_model="numpy")
def overspeed(velocity: Array, max_speeds: Array) -> float:
    """Find what to divide a velocity by to bring it within its limits: 1 or more, and NaN if it is not finite."""
    worst = 1.0
    for i in range(len(velocity)):
        if not np.isfinite(velocity[i]):
            return np.nan
        worst = max(worst, abs(velocity[i]) / max_speeds[i] * (1 + 1e-12))
    return worst


@njit(cache=True, nogil=True)
def length(metric: Array, move: Array) -> float:
    """Compute |metric @ move|, which is how far a small move takes the tool."""
    total = 0.0
    for row in range(len(metric)):
        part = 0.0
        for i in range(len(move)):
            part += metric[row, i] * move[i]
        total += part * part
    return np.sqrt(total)
