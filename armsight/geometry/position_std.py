"""How far off in space an uncertain posture may be."""

import numpy as np

from armsight.geometry.arm import Arm
from armsight.values import Array


def position_std(arm: Arm, joints: Array, covariance: Array, more_std: Array | float = 0.0) -> float:
    """Return the standard deviation of the tool's position in metres, or the links' mean one if that is smaller.

    `more_std` is added to that of each point of `Arm.skeleton`.
    """
    links = np.array([*arm.chain[1:], arm.tool_link])
    jacobians = arm.point_jacobians(arm.link_poses(joints), links, np.ascontiguousarray(arm.skeleton(joints)))
    variances = ((jacobians @ covariance) * jacobians).sum(axis=(1, 2))
    std = np.sqrt(variances.clip(0)) + more_std
    return float(min(std.mean(), std[-1]))
