"""The world of a pick: an arm that moves, a gripper, a block, and two cameras whose pictures come late."""

from typing import NamedTuple

import numpy as np

from armsight.geometry.cell import Cell
from armsight.geometry.transforms import invert, rotation_vector
from armsight.simulation import gripper
from armsight.simulation.cell_pictures import CellPictures, CellState
from armsight.simulation.gripper import Block
from armsight.simulation.simulator import Simulator
from armsight.values import Array

CLOSING_S = 0.5


class Offset(NamedTuple):
    """How far one pose is from another, in metres and radians."""

    distance: float
    angle: float


class PickWorld(Simulator):
    """A simulator with a gripper, and with a block that stands on the table at z = 0."""

    def __init__(self, cell: Cell, pictures: CellPictures, joints: Array, base_from_block: Array) -> None:
        super().__init__(cell, joints, base_from_block)
        self.pictures = pictures
        self.block = Block(np.array([*np.ptp(cell.corners, axis=0)[:2], base_from_block[2, 3]]), base_from_block)
        self.opening = gripper.WIDEST
        self.collided = False
        self._tool_from_block: Array | None = None
        self.moments = [CellState(self.joints, self.opening, self.block)]
        """At the start and after each period."""

    @property
    def filmed(self) -> CellState:
        """The moment that the cameras' newest pictures show."""
        return self.filmed_at(len(self.moments) - 1)

    def filmed_at(self, period: int) -> CellState:
        """Give the state that the cameras' newest pictures showed after this many periods."""
        return self.moments[max(period - round(self.cell.latency / self.cell.period), 0)]

    @property
    def lifted(self) -> float:
        """The height of the block's lowest corner over the table."""
        return max(float(self.block.triangles[..., 2].min()), 0.0)

    def offset_from_goal(self) -> Offset:
        """How far the block's top is, seen from the tool, from where it should be at the servo's goal."""
        goal = self.cell.tool_above(np.eye(4), self.cell.goal_depth)
        miss = goal @ invert(self.cell.arm.tool_pose(self.joints)) @ self.block.base_from_block
        return Offset(float(np.linalg.norm(miss[:3, 3])), float(np.linalg.norm(rotation_vector(miss))))

    def move(self, joint_velocity: Array) -> None:
        """Let one period pass. A held block moves with the tool, and an open gripper may collide."""
        super().move(joint_velocity)
        base_from_tool = self.cell.arm.tool_pose(self.joints)
        if self._tool_from_block is not None:
            self.block = Block(self.block.size, base_from_tool @ self._tool_from_block)
        elif self.opening == gripper.WIDEST:
            self.collided |= gripper.collides(base_from_tool, self.opening, self.block)
        self.moments.append(CellState(self.joints, self.opening, self.block))

    def close_gripper(self) -> None:
        """Close the gripper while the arm rests, and hold the block if it lies well between the pads."""
        base_from_tool = self.cell.arm.tool_pose(self.joints)
        closed, held = gripper.squeeze(base_from_tool, self.block)
        for opening in np.linspace(self.opening, closed, round(CLOSING_S / self.cell.period) + 1)[1:]:
            self.opening = opening
            self.move(np.zeros_like(self.joints))
        if held is not None:
            self._tool_from_block = invert(base_from_tool) @ held.base_from_block
