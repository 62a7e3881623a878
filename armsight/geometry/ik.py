"""Inverse kinematics by damped least squares."""

import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.transforms import rotation_vector
from armsight.values import Array

TOLERANCE = 1e-6
MAX_STEPS = 100


def solve_ik(arm: Arm, base_from_tool: Array, start: Array) -> Array | None:
    """Joints near `start` and within the limits that put the tool at this pose, or None. The gripper is left alone.

    Each step is J' (J J' + d I)^-1 e for the pose error e, with a damping d that vanishes with e.
    """
    joints = np.clip(np.asarray(start, float), arm.lower, arm.upper)
    for _ in range(MAX_STEPS):
        pose = arm.tool_pose(joints)
        turn = rotation_vector(base_from_tool[:3, :3] @ pose[:3, :3].T)
        error = np.concatenate([base_from_tool[:3, 3] - pose[:3, 3], turn])
        if np.linalg.norm(error) < TOLERANCE:
            return joints
        jacobian = arm.tool_jacobian(joints)
        damping = (0.1 * error @ error + 1e-8) * np.eye(6)
        step = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + damping, error)
        joints = np.clip(joints + step, arm.lower, arm.upper)
    return None
