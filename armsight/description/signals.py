"""What the ARSOM reads from a posture, in terms that mean the same for every arm."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.fingers import finger_gap
from armsight.values import Array

TOOL, HEIGHT, CLOSURE, JOINTS = slice(0, 3), 2, 3, slice(4, None)
"""The columns of signals: the tool's place in arm lengths, with z up; the hand's closure; the joints, in `scales`."""

_LEAST_TRAVEL = 0.15


@dataclass(frozen=True, eq=False)
class Gauge:
    """Closure is 0 at the widest finger gap in the logs and 1 at the narrowest, whichever way the joint counts."""

    widest: float
    closing: float
    """The gripper joint's signed travel from the widest gap to the narrowest."""
    scales: Array
    """For each joint, the change that counts as much as one radian."""

    @classmethod
    def from_log(cls, arm: Arm, joints: Array) -> Self:
        scales = np.where(arm.slides, arm.length / 2, 1.0)
        if arm.gripper is None:
            return cls(0.0, 1.0, scales)
        low, high = np.percentile(joints[:, arm.gripper], (0.2, 99.8))
        limits = np.clip([arm.lower[arm.gripper], arm.upper[arm.gripper]], -np.pi, np.pi)
        ends = (low, high) if high - low > _LEAST_TRAVEL * np.ptp(limits) else limits
        postures = np.tile(joints[0], (2, 1))
        postures[:, arm.gripper] = ends
        narrowest, widest = postures[np.argsort(finger_gap(arm, postures)), arm.gripper]
        scales[arm.gripper] = abs(narrowest - widest)
        return cls(float(widest), float(narrowest - widest), scales)

    def read(self, arm: Arm, joints: Array) -> Array:
        """Signals, shaped (..., 4 + joints), for joints that do not jump by a whole turn from one to the next."""
        tool = arm.tool_pose(joints)[..., :3, 3] @ _level_axes(arm.up).T / arm.length
        closure = 0 * joints[..., 0] if arm.gripper is None else (joints[..., arm.gripper] - self.widest) / self.closing
        return np.concatenate([tool, closure[..., None], joints / self.scales], axis=-1)


def _level_axes(up: Array) -> Array:
    x, y, z = up
    if z < -0.999999:
        return np.diag([1.0, -1.0, -1.0])
    k = 1 / (1 + z)
    return np.array([[1 - k * x * x, -k * x * y, -x], [-k * x * y, 1 - k * y * y, -y], [x, y, z]])


def resample(times: Array, values: Array, at: Array) -> Array:
    """Rows of `values` at other times: linear in between, held beyond the ends."""
    places = np.interp(at, times, np.arange(len(times)))
    before = places.astype(int)
    after = np.minimum(before + 1, len(times) - 1)
    return values[before] + (places - before)[..., None].astype(values.dtype) * (values[after] - values[before])
