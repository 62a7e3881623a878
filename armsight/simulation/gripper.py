"""A parallel gripper on the flange, and what it does to a block. Its fingers lie along tool z and open along y."""

from dataclasses import dataclass

import numpy as np

from armsight.geometry.transforms import apply, invert, transform
from armsight.simulation.room import box
from armsight.values import Array

WIDEST = 0.13
"""The widest opening. All lengths are in metres."""
LENGTH = 0.12
"""From the flange to the fingertips."""
PALM = 0.05
"""From the flange to where the fingers begin."""
PAD = 0.03
"""The width of a finger, and the length of it that should hold."""
_THICKNESS = 0.012
_UNIT_BOX = box((1, 1, 1))
_LATTICE = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, count) for count in (3, 2, 8)]), axis=-1).reshape(-1, 3)
_MAX_SKEW = np.radians(10)


@dataclass(frozen=True, eq=False)
class Block:
    """A box that can be picked. Its frame has its origin in the middle of its top, and z up."""

    size: Array
    base_from_block: Array

    @property
    def triangles(self) -> Array:
        """The corners of its triangles in the base frame."""
        return apply(self.base_from_block, (_UNIT_BOX - (0, 0, 0.5)) * self.size)

    def holds_any(self, points_in_base: Array) -> bool:
        """Tell whether any of the points (n, 3) lies inside the block."""
        inside = np.abs(apply(invert(self.base_from_block), points_in_base) / self.size + (0, 0, 0.5)) < 0.5
        return bool(inside.all(axis=1).any())


def triangles(opening: float) -> Array:
    """Make the corners of the gripper's triangles, in the tool's frame."""
    return _spread(_UNIT_BOX, opening)


def collides(base_from_tool: Array, opening: float, block: Block) -> bool:
    """Whether the gripper is in the block, or in the table at z = 0."""
    points = apply(base_from_tool, _spread(_LATTICE, opening))
    return bool(points[:, 2].min() < 0) or block.holds_any(points)


def squeeze(base_from_tool: Array, block: Block) -> tuple[float, Block | None]:
    """Close the gripper. Return its last opening and, if it holds the block, the block as the pads slid it.

    The block is held if it lies between the middles of the pads, deep enough, and within 10 degrees of square to them.
    """
    tool_from_block = invert(base_from_tool) @ block.base_from_block
    x, y, top = tool_from_block[:3, 3]
    across = int(np.abs(tool_from_block[1, :2]).argmax())
    square = min(abs(tool_from_block[1, across]), -tool_from_block[2, 2]) > np.cos(_MAX_SKEW)
    between = abs(x) < block.size[1 - across] / 2 and abs(y) + block.size[across] / 2 < WIDEST / 2
    if not (square and between and PALM < top < LENGTH - PAD / 2):
        return 0.0, None
    skew = np.arctan(tool_from_block[0, across] / tool_from_block[1, across])
    slid = transform((0, 0, skew), (x, 0, top)) @ transform(translation=(-x, -y, -top)) @ tool_from_block
    return float(block.size[across]), Block(block.size, base_from_tool @ slid)


def _spread(unit_points: Array, opening: float) -> Array:
    """Points of the unit cube, taken to the palm and to each finger."""
    palm = unit_points * (0.06, WIDEST + 2 * _THICKNESS, PALM) + (0, 0, PALM / 2)
    finger = unit_points * (PAD, _THICKNESS, LENGTH - PALM) + (0, 0, (LENGTH + PALM) / 2)
    aside = np.array([0, (opening + _THICKNESS) / 2, 0])
    return np.concatenate([palm, finger - aside, finger + aside])
