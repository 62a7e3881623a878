"""Ready workspaces: the paper's, and the one that a cell calls for."""

from itertools import product

import numpy as np

from armsight.geometry.cell import Cell, goal_joints
from armsight.servo.reach.workspace import Workspace
from armsight.simulation.cells import irb1200

PAPER_BOX = ((0.33, -0.25, 0.05), (0.60, 0.25, 0.45))
"""The paper's table area, 500 mm wide and from 330 to 600 mm before the base. The heights are ours."""
MARGIN = 0.03
"""How far a cell's box goes beyond its placements and hand-offs, and how far it stays over the target, in metres."""


def paper_workspace() -> Workspace:
    """Make the paper's workspace for the built-in IRB 1200, with its flange facing down."""
    return Workspace(irb1200(), np.radians([0, 40, 25, 0, 25, 0]), *np.array(PAPER_BOX))


def cell_workspace(cell: Cell) -> Workspace:
    """Make the workspace that spans all a cell's placements, from just over the target to the hand-offs.

    The target's face counts as the table, so no link goes below it.
    """
    (x, y) = cell.spread
    face = float(cell.base_from_target[2, 3])
    turns = np.linspace(-1, 1, 9) * cell.turn
    placements = [cell.placement(*values) for values in product((-x, x), (-y, y), turns)]
    above = [cell.tool_above(placement, float(np.mean(cell.proximities))) for placement in placements]
    points = np.array(placements + above)[:, :3, 3]
    lower = points.min(axis=0) + MARGIN * np.array([-1, -1, 1])
    upper = points.max(axis=0) + MARGIN
    return Workspace(cell.arm, goal_joints(cell), lower, upper, table=face)
