"""Examples of good hand-offs, drawn from a cell."""

from typing import NamedTuple

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.cell import Cell, joints_around
from armsight.geometry.transforms import invert
from armsight.values import Array

COUNT = 2000
START_ANGLE = np.radians(45)
CLEARANCE = 0.15
"""The tool's least height over the target's plane at a start, in metres."""
_MARGIN = 1.08
"""Samples go a little beyond the cell's placements, so that those at its edge are not extrapolated."""
_TRIES_PER_START = 1000
_TRIES_PER_SAMPLE = 5


class HandoffSamples(NamedTuple):
    """The inputs and the wanted poses that a hand-off predictor is trained on."""

    corners_px: Array
    """(samples, 3, 2): the target's first three corners in the fixed camera."""
    tools: Array
    """(samples, 4, 4): `base_from_tool` before the move."""
    proximities: Array
    poses: Array
    """(samples, 4, 4): `base_from_tool` after it."""


def random_start(cell: Cell, rng: np.random.Generator) -> Array:
    """Draw joints up to `START_ANGLE` from home, with the tool clear of the target's plane."""
    heights = invert(cell.base_from_target)[2]
    for _ in range(_TRIES_PER_START):
        joints = joints_around(cell, cell.home, START_ANGLE, rng)
        if heights @ cell.arm.tool_pose(joints)[:, 3] > CLEARANCE:
            return joints
    raise ArmsightError(f"In the cell {cell.name!r} the tool is not above the target near home. Correct home.")


def simulate(cell: Cell, count: int, seed: int) -> HandoffSamples:
    """Draw `count` samples, each with a random placement, start and proximity."""
    rng = np.random.default_rng(seed)
    rows = []
    for _ in range(_TRIES_PER_SAMPLE * count):
        placement = cell.random_placement(rng, _MARGIN)
        proximity = rng.uniform(*cell.proximities)
        corners = cell.fixed_view(placement)[:3] + rng.normal(0, cell.noise_px, (3, 2))
        if np.isfinite(corners).all():
            tool = cell.arm.tool_pose(random_start(cell, rng))
            rows.append((corners, tool, proximity, cell.tool_above(placement, proximity)))
        if len(rows) == count:
            columns = zip(*rows, strict=True)
            return HandoffSamples(*map(np.array, columns))
    raise ArmsightError(
        f"In the cell {cell.name!r} the fixed camera hardly ever sees the target's face. Check both their poses."
    )
