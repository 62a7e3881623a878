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


class Start(NamedTuple):
    joints: Array
    base_from_target: Array
    seed: int
    proximity: float = 0.0

    def simulator(self, cell: Cell, tool_from_target: Array | None = None) -> Simulator:
        return Simulator(cell, self.joints, self.base_from_target, tool_from_target=tool_from_target, seed=self.seed)


@dataclass(frozen=True, eq=False)
class HandoffTrial:
    simulator: Simulator
    refusal: str = ""
    in_view: bool = False
    move_steps: int = 0
    run: ServoRun | None = None

    @property
    def steps(self) -> int | None:
        """Of the move and of IBVS together; None unless it converged and never lost a feature after its one switch."""
        if self.run is None or self.run.steps is None or np.isnan(self.run.errors_px).any():
            return None
        return self.move_steps + self.run.steps


def near_starts(cell: Cell, count: int, seed: int, tool_from_target: Array | None = None) -> list[Start]:
    """Up to `NEAR_ANGLE` from the goal on each joint, with every corner in the picture, however near its edge."""
    rng = np.random.default_rng([seed, _STARTS])
    goal = goal_joints(cell)
    starts = []
    for _ in range(100 * count):
        start = Start(joints_around(cell, goal, NEAR_ANGLE, rng), cell.base_from_target, int(rng.integers(2**32)))
        if np.isfinite(start.simulator(cell, tool_from_target).true_features).all():
            starts.append(start)
        if len(starts) == count:
            return starts
    raise ArmsightError(f"In the cell {cell.name!r} the target hardly fits the picture. Raise goal_depth.")


def far_starts(cell: Cell, count: int, seed: int) -> list[Start]:
    """Any placement and any proximity, with no corner of the target in the hand camera's view."""
    rng = np.random.default_rng([seed, _STARTS])
    starts = []
    for _ in range(100 * count):
        joints = random_start(cell, rng)
        placement = cell.random_placement(rng)
        if np.isnan(cell.hand_view(joints, placement)).all():
            starts.append(Start(joints, placement, int(rng.integers(2**32)), rng.uniform(*cell.proximities)))
        if len(starts) == count:
            return starts
    raise ArmsightError(f"In the cell {cell.name!r} the hand camera always sees the target, so it needs no hand-off.")


def try_handoff(cell: Cell, predictor: HandoffPredictor, start: Start) -> HandoffTrial:
    """One predicted move, and then IBVS."""
    simulator = start.simulator(cell)
    handoff = predictor.predict(simulator.fixed_features(), cell.arm.tool_pose(start.joints), start.proximity)
    if handoff.joints is None:
        return HandoffTrial(simulator, handoff.refusal)
    simulator.move_to(handoff.joints)
    in_view = bool(np.isfinite(simulator.true_features).all())
    move_steps = len(simulator.path) - 1
    return HandoffTrial(simulator, "", in_view, move_steps, close_loop(Ibvs(Task.in_cell(cell)), simulator))


def tally(steps: Sequence[int | None]) -> dict[str, float | None]:
    """The share that converged, and their steps. A run that did not converge counts as slower than any that did."""
    ranked = [np.inf if count is None else count for count in steps]
    median = float(np.median(ranked))
    slow = float(np.percentile(ranked, 90, method="higher"))
    return {
        "converged_pct": 100 * float(np.isfinite(ranked).mean()),
        "median_steps": median if median < np.inf else None,
        "p90_steps": slow if slow < np.inf else None,
    }
