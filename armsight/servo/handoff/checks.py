"""Reasons to refuse a hand-off. A reason is a sentence, and is empty where there is none."""

from dataclasses import replace

import numpy as np

from armsight.geometry.cell import Cell
from armsight.geometry.ik import solve_ik
from armsight.servo.controllers.supervisor import WORST_MISS_PX
from armsight.servo.features import FARTHEST_PX
from armsight.values import Array

BORDER_PX = 10
"""The target must stay this far inside the hand camera's picture, which allows for errors of calibration."""
_FARTHEST_M = 1e3
_ROTATION_TOLERANCE = 0.01
"""Allows for a rotation matrix that was rounded."""


def malformed(corners: Array, base_from_tool: Array) -> str:
    """Say what is wrong with the shape or the values of a request."""
    if corners.shape not in ((3, 2), (4, 2)) or not (np.abs(corners) < FARTHEST_PX).all():
        return "The target's first three corners, or all four, are needed as finite (x, y)."
    if np.shape(base_from_tool) != (4, 4) or not (np.abs(base_from_tool) < _FARTHEST_M).all():
        return "The tool's pose is needed as a finite 4x4 transform in metres."
    turn = base_from_tool[:3, :3]
    if np.abs(turn @ turn.T - np.eye(3)).max() > _ROTATION_TOLERANCE or np.linalg.det(turn) < 0:
        return "The tool's pose holds no rotation."
    return ""


def try_out(cell: Cell, base_from_tool: Array, corners: Array) -> tuple[Array | None, str]:
    """Find the joints for a pose, or the reason why it is out of reach or would not show the whole target.

    The target is located by geometry, so the check owes nothing to the network.
    """
    base_from_target, miss_px = cell.locate(corners)
    if not miss_px < WORST_MISS_PX:
        return None, f"The corners miss the target's shape by {miss_px:.0f} px. Check their order, and the target."
    joints = cell.joints_for(base_from_tool)
    if joints is None:
        return None, _unreached(cell, base_from_tool)
    pixels = cell.hand_view(joints, base_from_target)
    camera = cell.hand_camera
    if not (camera.contains(pixels - BORDER_PX) & camera.contains(pixels + BORDER_PX)).all():
        return None, "From the predicted pose the hand camera would not see the whole target. Try a greater proximity."
    return joints, ""


def _unreached(cell: Cell, base_from_tool: Array) -> str:
    arm = cell.arm
    free = tuple(replace(joint, lower=-np.inf, upper=np.inf) for joint in arm.joints)
    joints = solve_ik(replace(arm, joints=free), base_from_tool, cell.home)
    if joints is not None:
        beyond = np.maximum(arm.lower - joints, joints - arm.upper)
        if beyond.max() > 0:
            return f"The predicted pose would take {arm.joint_names[beyond.argmax()]} beyond its limit."
    return "The predicted pose is out of the arm's reach. Try a smaller proximity."
