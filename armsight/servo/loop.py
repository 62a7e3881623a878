"""Close the loop between a controller and a simulated cell."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from armsight.servo.controller import Command, Controller
from armsight.simulation.simulator import Simulator
from armsight.values import Array

HOLD_S = 2.0
"""A run has succeeded once its true error has stayed under the tolerance for this long."""
GIVE_UP_S = 1.0
"""It has failed once its controller has stood still for this long."""
_ACTIVE = ("running", "converged")


@dataclass(frozen=True, eq=False)
class ServoRun:
    """What happened in one simulated run of a controller."""

    errors_px: Array
    """The true mean feature error at each step; NaN while a feature is out of view."""
    commands: list[Command]
    steps: int | None
    """How many it took until that error fell under the tolerance to stay, for `HOLD_S`; None if it never did."""

    @property
    def modes(self) -> list[str]:
        """The modes that the controller went through, in order."""
        modes = [command.mode for command in self.commands if command.state in _ACTIVE]
        return [mode for mode, _ in groupby(modes)]


def close_loop(
    controller: Controller,
    simulator: Simulator,
    *,
    tolerance_px: float = 1.0,
    limit_s: float = 30.0,
    disturb: Callable[[float], None] | None = None,
) -> ServoRun:
    """Run a controller until it has converged, has stood still for a while, or is out of time.

    `disturb` is called with the true error before each move, and may change the simulator.
    """
    goal_px = controller.task.goal_px
    period = simulator.cell.period
    errors = []
    commands = []
    steps_inside = 0
    steps_halted = 0
    for _ in range(round(limit_s / period)):
        fixed = None if controller.needs_features else simulator.fixed_features()
        command = controller.step(simulator.features(), simulator.time, simulator.joints, fixed)
        offsets = simulator.true_features - goal_px
        error_px = np.hypot(*offsets.T).sum() / len(goal_px)
        commands.append(command)
        errors.append(error_px)
        steps_inside = steps_inside + 1 if error_px < tolerance_px else 0
        steps_halted = 0 if command.state in _ACTIVE else steps_halted + 1
        if steps_inside * period > HOLD_S:
            return ServoRun(np.array(errors), commands, len(errors) - steps_inside)
        if steps_halted * period > GIVE_UP_S:
            break
        if disturb is not None:
            disturb(error_px)
        simulator.move(command.velocity)
    return ServoRun(np.array(errors), commands, None)
