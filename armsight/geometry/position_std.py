"""How far off in space an uncertain posture may be."""

import numpy as np
from numba import njit

from armsight.geometry import kinematics
from armsight.geometry.arm import Arm
from armsight.values import Array


def position_std(arm: Arm, joints: Array, covariance: Array, more_std: Array | float = 0.0) -> float:
    """Return the standard deviation of the tool's position in metres, or the links' mean one if that is smaller.

    `more_std` is added to that of each point of `Arm.skeleton`.
    """
    std = (_point_std(arm.tree, joints, covariance, *arm.skeleton_points) + more_std).tolist()
    return min(sum(std) / len(std), std[-1])


@njit(cache=True, nogil=True)
def _point_std(tree: kinematics.Tree, joints: Array, covariance: Array, links: Array, points: Array) -> Array:
    poses = kinematics.poses_in(np.eye(4), tree, joints)
    jacobians = kinematics.point_jacobians(tree, poses, links, kinematics.place(poses, links, points), len(joints))
    std = np.empty(len(links))
    for n in range(len(links)):
        variance = 0.0
        for axis in range(3):
            for row in range(len(joints)):
                for column in range(len(joints)):
                    variance += jacobians[n, axis, row] * covariance[row, column] * jacobians[n, axis, column]
        std[n] = np.sqrt(max(variance, 0.0))
    return std
