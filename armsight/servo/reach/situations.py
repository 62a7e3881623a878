"""What a learner tells apart: where the target lies from the tool, and roughly where the tool is.

The full state, joints and target, has too many values for a table. Seen from the turning arm (outwards, sideways,
up), the way to the target calls for the same motor command at any bearing, and for much the same all over a zone. So
one small table serves every target, those never practised included.
"""

import math
from bisect import bisect
from collections.abc import Sequence

import numpy as np

from armsight.servo.reach.workspace import Workspace

DISTANCES = (2.5, 7.0)
"""The bounds between near, middling and far, in tolerances."""
ZONES = 2
"""Outwards, and upwards."""
DIRECTIONS = 3**3
"""Along each of three axes the target lies behind, level or ahead."""
SITUATIONS = DIRECTIONS * (len(DISTANCES) + 1) * ZONES**2
_SAMPLED_PLACES = 500


class Situations:
    """Numbers the situations of a workspace: the discrete states that index a learner's table."""

    def __init__(self, workspace: Workspace) -> None:
        self._axis = workspace.arm.link_poses(workspace.home)[workspace.arm.chain[0], :2, 3].tolist()
        self._distances = [bound * workspace.tolerance for bound in DISTANCES]
        places = np.random.default_rng(0).uniform(workspace.lower, workspace.upper, (_SAMPLED_PLACES, 3))
        shares = np.arange(1, ZONES) / ZONES
        self._radii = np.quantile(np.linalg.norm(places[:, :2] - self._axis, axis=1), shares).tolist()
        self._heights = np.quantile(places[:, 2], shares).tolist()

    def __call__(self, tool: Sequence[float], target: Sequence[float]) -> int:
        """Give the number of the situation for a tool and a target, both points in the base frame."""
        x = tool[0] - self._axis[0]
        y = tool[1] - self._axis[1]
        radius = math.hypot(x, y) or 1.0
        dx, dy, up = (goal - here for goal, here in zip(target, tool, strict=True))
        outwards = (dx * x + dy * y) / radius
        sideways = (dy * x - dx * y) / radius
        way = (outwards, sideways, up)
        most = max(map(abs, way)) or 1.0
        number = bisect(self._radii, radius) * ZONES + bisect(self._heights, tool[2])
        number = number * (len(DISTANCES) + 1) + bisect(self._distances, math.hypot(*way))
        for part in way:
            number = 3 * number + 1 + round(part / most)
        return number
