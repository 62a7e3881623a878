"""Convert postures to signals: the tool's position, the hand's closure and the joints, scaled alike for every arm."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.fingers import finger_gap
from armsight.values import Array

TOOL = slice(0, 3)
"""The columns of the tool's position, in arm lengths, with z pointing up."""
HEIGHT = 2
"""The column of the tool's height."""
CLOSURE = 3
"""The column of the hand's closure: 0 at the widest finger gap in the logs, and 1 at the narrowest."""
JOINTS = slice(4, None)
"""The columns of the joints, each divided by its scale."""

_GRIPPER_PERCENTILES = (0.2, 99.8)
"""The ends of the gripper's logged range, which leave out a stray reading."""
_LEAST_TRAVEL = 0.15
"""A gripper that used less than this share of its limits was not really worked, so its limits are taken instead."""
_UPSIDE_DOWN = -0.999999
"""Below this z of the up direction, no single shortest rotation leads to the z axis."""


@dataclass(frozen=True, eq=False)
class SignalScaler:
    """Converts one arm's joints to signals, whichever way its gripper joint counts."""

    widest: float
    """The gripper joint's value at the widest finger gap."""
    closing: float
    """The gripper joint's signed travel from the widest gap to the narrowest."""
    scales: Array
    """For each joint, the change that counts as much as one radian."""

    @classmethod
    def from_log(cls, arm: Arm, joints: Array) -> Self:
        """Find the gripper's range in a joint log, shaped (rows, joints)."""
        scales = np.where(arm.slides, arm.length / 2, 1.0)
        if arm.gripper is None:
            return cls(0.0, 1.0, scales)
        logged = np.percentile(joints[:, arm.gripper], _GRIPPER_PERCENTILES)
        limits = np.clip([arm.lower[arm.gripper], arm.upper[arm.gripper]], -np.pi, np.pi)
        was_worked = np.ptp(logged) > _LEAST_TRAVEL * np.ptp(limits)
        postures = np.tile(joints[0], (2, 1))
        postures[:, arm.gripper] = logged if was_worked else limits
        narrowest, widest = postures[np.argsort(finger_gap(arm, postures)), arm.gripper]
        scales[arm.gripper] = abs(narrowest - widest)
        return cls(float(widest), float(narrowest - widest), scales)

    def signals(self, arm: Arm, joints: Array) -> Array:
        """Convert joints, shaped (..., joints), to signals, shaped (..., 4 + joints). Angles must be unwrapped."""
        tool = arm.tool_point(joints) @ _levelling(arm)
        closure = 0 * joints[..., 0] if arm.gripper is None else (joints[..., arm.gripper] - self.widest) / self.closing
        return np.concatenate([tool, closure[..., None], joints / self.scales], axis=-1)


@lru_cache(maxsize=8)
def _levelling(arm: Arm) -> Array:
    """The matrix that takes rows of points in the base frame to arm lengths, with z pointing up."""
    return _levelling_rotation(arm.up).T / arm.length


def _levelling_rotation(up: Array) -> Array:
    """The shortest rotation that takes this unit vector to the z axis."""
    x, y, z = up
    if z < _UPSIDE_DOWN:
        return np.diag([1.0, -1.0, -1.0])
    k = 1 / (1 + z)
    return np.array([[1 - k * x * x, -k * x * y, -x], [-k * x * y, 1 - k * y * y, -y], [x, y, z]])
