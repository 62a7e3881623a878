"""How well a policy does on tasks that it has not practised."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armsight.servo.reach.planner import ReachPlanner
from armsight.servo.reach.workspace import Workspace
from armsight.values import Array

_APART_FROM_PRACTICE = 2**32


class ReachTask(NamedTuple):
    """A point to reach, and the joints to start from."""

    target: Array
    start: Array


class Trials(NamedTuple):
    """For each task: whether it was reached, the last distance in metres, and the number of steps."""

    reached: Array
    errors: Array
    steps: Array


def random_tasks(workspace: Workspace, count: int, seed: int) -> list[ReachTask]:
    """Draw starts and targets from all of the box that inverse kinematics can reach."""
    random = np.random.default_rng([seed, _APART_FROM_PRACTICE, 1])
    postures = np.array([workspace.random_posture(random) for _ in range(2 * count)])
    targets = workspace.arm.tool_pose(postures[:count])[:, :3, 3]
    return [ReachTask(target, start) for target, start in zip(targets, postures[count:], strict=True)]


def try_out(planner: ReachPlanner, tasks: Sequence[ReachTask]) -> Trials:
    """Run the greedy policy on each task, with no second try from home."""
    plans = [planner.follow(*task) for task in tasks]
    errors = np.array([plan.error for plan in plans])
    steps = np.array([len(plan.waypoints) - 1 for plan in plans])
    return Trials(errors <= planner.workspace.tolerance, errors, steps)
