"""Close the loop between a controller and a simulated cell."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from armsight.servo.controller import Command, Controller
from armsight.simulation.simulator import Simulator
from armsight.values import Array

HOLD_S = 2.0
GIVE_UP_S = 1.0


@dataclass(frozen=True, eq=False)
class ServoRun:
    errors_px: Array
    """The true mean feature error at each step; NaN while a feature is out of view."""
    commands: list[Command]
    steps: int | None
    """How many it took until that error fell under the tolerance to stay, for `HOLD_S`; None if it never did."""

    @property
    def modes(self) -> list[str]:
        """The modes that it went through, in order."""
        modes = [command.mode for command in self.commands if command.state in ("running", "converged")]
        return [mode for mode, before in zip(modes, ["", *modes], strict=False) if mode != before]


def close_loop(
    controller: Controller,
    simulator: Simulator,
    *,
    tolerance_px: float = 1.0,
    limit_s: float = 30.0,
    disturb: Callable[[float], None] | None = None,
) -> ServoRun:
    """Run until it has converged, has stood still for a while or is out of time. `disturb` is told each true error."""
    task = controller.task
    period = simulator.cell.period
    errors = []
    commands = []
    inside = 0
    halted = 0
    for _ in range(round(limit_s / period)):
        fixed = None if controller.needs_features else simulator.fixed_features()
        commands.append(command := controller.step(simulator.features(), simulator.time, simulator.joints, fixed))
        errors.append(np.hypot(*(simulator.true_features - task.goal_px).T).sum() / len(task.goal_px))
        inside = inside + 1 if errors[-1] < tolerance_px else 0
        halted = 0 if command.state in ("running", "converged") else halted + 1
        if inside * period > HOLD_S:
            return ServoRun(np.array(errors), commands, len(errors) - inside)
        if halted * period > GIVE_UP_S:
            break
        if disturb is not None:
            disturb(errors[-1])
        simulator.move(command.velocity)
    return ServoRun(np.array(errors), commands, None)
