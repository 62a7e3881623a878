"""Random starts in a simulated cell, and how a controller or a predictor fares from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.cell import Cell, goal_joints, joints_around
from armsight.servo.controllers.ibvs import Ibvs
from armsight.servo.handoff.predictor import HandoffPredictor
from armsight.servo.handoff.samples import random_start
from armsight.servo.loop import ServoRun, close_loop
from armsight.servo.task import Task
from armsight.simulation.simulator import Simulator
from armsight.values import Array

NEAR_ANGLE = np.radians(10)
_STARTS = 1
"""Keeps the starts' random numbers apart from those of training with the same seed."""
_TRIES_PER_START = 100


class Start(NamedTuple):
    """Where the arm and the target are when a trial begins, with the seed of its noise."""

    joints: Array
    base_from_target: Array
    seed: int
    proximity: float = 0.0

    def simulator(self, cell: Cell, tool_from_target: Array | None = None) -> Simulator:
        """Make a simulator at this start. Given `tool_from_target`, the hand holds the target."""
        return Simulator(cell, self.joints, self.base_from_target, tool_from_target=tool_from_target, seed=self.seed)


@dataclass(frozen=True, eq=False, kw_only=True)
class HandoffTrial:
    """The outcome of one predicted move and of the servoing that followed it."""

    simulator: Simulator
    refusal: str = ""
    in_view: bool = False
    move_steps: int = 0
    run: ServoRun | None = None

    @property
    def steps(self) -> int | None:
        """The steps of the move and of IBVS together. None unless it converged and never lost a feature."""
        if self.run is None or self.run.steps is None or np.isnan(self.run.errors_px).any():
            return None
        return self.move_steps + self.run.steps


def near_starts(cell: Cell, count: int, seed: int, tool_from_target: Array | None = None) -> list[Start]:
    """Draw starts up to `NEAR_ANGLE` from the goal on each joint, with every corner in the picture.

    Args:
        cell: The cell to simulate.
        count: How many starts to draw.
        seed: The same seed gives the same starts.
        tool_from_target: If given, the hand holds the target, and the picture is the fixed camera's.
    """
    rng = np.random.default_rng([seed, _STARTS])
    goal = goal_joints(cell)
    starts = []
    for _ in range(_TRIES_PER_START * count):
        start = Start(joints_around(cell, goal, NEAR_ANGLE, rng), cell.base_from_target, int(rng.integers(2**32)))
        if np.isfinite(start.simulator(cell, tool_from_target).true_features).all():
            starts.append(start)
        if len(starts) == count:
            return starts
    raise ArmsightError(f"In the cell {cell.name!r} the target hardly fits the picture. Raise goal_depth.")


def far_starts(cell: Cell, count: int, seed: int) -> list[Start]:
    """Draw starts with any placement and proximity, and with no corner of the target in the hand camera."""
    rng = np.random.default_rng([seed, _STARTS])
    starts = []
    for _ in range(_TRIES_PER_START * count):
        joints = random_start(cell, rng)
        placement = cell.random_placement(rng)
        if np.isnan(cell.hand_view(joints, placement)).all():
            starts.append(Start(joints, placement, int(rng.integers(2**32)), rng.uniform(*cell.proximities)))
        if len(starts) == count:
            return starts
    raise ArmsightError(f"In the cell {cell.name!r} the hand camera always sees the target, so it needs no hand-off.")


def try_handoff(cell: Cell, predictor: HandoffPredictor, start: Start) -> HandoffTrial:
    """Simulate one predicted move, and then IBVS."""
    simulator = start.simulator(cell)
    handoff = predictor.predict(simulator.fixed_features(), cell.arm.tool_pose(start.joints), start.proximity)
    if handoff.joints is None:
        return HandoffTrial(simulator=simulator, refusal=handoff.refusal)
    simulator.move_to(handoff.joints)
    in_view = bool(np.isfinite(simulator.true_features).all())
    move_steps = len(simulator.path) - 1
    run = close_loop(Ibvs(Task.in_cell(cell)), simulator)
    return HandoffTrial(simulator=simulator, in_view=in_view, move_steps=move_steps, run=run)


def tally(steps: Sequence[int | None]) -> dict[str, float | None]:
    """Summarise runs by the share that converged and by their steps. A failed run counts as slower than any other."""
    ranked = [np.inf if count is None else count for count in steps]
    median = float(np.median(ranked))
    slow = float(np.percentile(ranked, 90, method="higher"))
    return {
        "converged_pct": 100 * float(np.isfinite(ranked).mean()),
        "median_steps": median if median < np.inf else None,
        "p90_steps": slow if slow < np.inf else None,
    }
