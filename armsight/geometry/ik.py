"""Inverse kinematics by damped least squares."""

import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.transforms import rotation_vector
from armsight.values import Array

TOLERANCE = 1e-6
"""The largest pose error of a solution, in metres and radians."""
MAX_STEPS = 100
DAMPING = 0.1
"""The damping as a share of the squared error, which shortens the first steps and leaves the last ones exact."""
LEAST_DAMPING = 1e-8
"""Keeps the equations solvable at a singularity."""


def solve_ik(arm: Arm, base_from_tool: Array, start: Array) -> Array | None:
    """Find joints near `start` and within the limits that put the tool at a pose, or None if there are none.

    Each step is J' (J J' + d I)^-1 e for the pose error e, with a damping d that vanishes with e. The gripper's joint
    keeps its value.
    """
    joints = np.clip(np.asarray(start, float), arm.lower, arm.upper)
    for _ in range(MAX_STEPS):
        pose = arm.tool_pose(joints)
        turn = rotation_vector(base_from_tool[:3, :3] @ pose[:3, :3].T)
        error = np.concatenate([base_from_tool[:3, 3] - pose[:3, 3], turn])
        if np.linalg.norm(error) < TOLERANCE:
            return joints
        jacobian = arm.tool_jacobian(joints)
        damping = (DAMPING * error @ error + LEAST_DAMPING) * np.eye(6)
        step = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + damping, error)
        joints = np.clip(joints + step, arm.lower, arm.upper)
    return None
