"""The built-in cells, both with an ABB IRB 1200-7/0.7 on the table."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.cell import Cell, rectangle
from armsight.geometry.transforms import look_at, transform

IRB1200_URDF = Path(__file__).with_name("irb1200.urdf")
BLOCK_HEIGHT = 0.05


@cache
def irb1200() -> Arm:
    """Load the built-in ABB IRB 1200-7/0.7."""
    from armsight.geometry.urdf import load_arm  # Slow to import, and a server may never need this arm.

    return load_arm(IRB1200_URDF, tool="tool0")


def block_cell(size: float = 0.1) -> Cell:
    """Make the hand-off paper's cell, with a square target of this side in metres.

    The paper gives lenses of 2.3 and 4 mm. We chose pixels of 2 and 2.8 micrometres for them.
    """
    return Cell(
        name="built-in block",
        arm=irb1200(),
        fixed_camera=_camera(1024, 768, 2.3e-3 / 2e-6).posed(look_at((1.1, 0, 1.0), (0.38, 0, 0.2))),
        hand_camera=_camera(1280, 960, 4e-3 / 2.8e-6),
        tool_from_camera=transform((0, 0, np.pi), (-0.09, 0, 0.03)),
        corners=rectangle(size, size),
        base_from_target=transform(translation=(0.48, 0, BLOCK_HEIGHT)),
        spread=(0.06, 0.16),
        turn=np.pi / 2,
        goal_depth=0.25,
        proximities=(0.3, 0.55),
        home=np.radians([0, 15, 35, 0, 40, 0]),
    )


def square_cell() -> Cell:
    """Make the neural controller paper's cell: a 200 mm square, 0.4 m from a lens of 8 mm with 10 um pixels."""
    return replace(
        block_cell(0.2),
        name="built-in square",
        hand_camera=_camera(1280, 960, 800),
        base_from_target=transform(translation=(0.5, 0, BLOCK_HEIGHT)),
        spread=(0.03, 0.1),
        goal_depth=0.4,
        proximities=(0.4, 0.5),
    )


def _camera(width: int, height: int, focal_px: float) -> Camera:
    return Camera(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)
