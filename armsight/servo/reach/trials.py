"""How well a policy does on tasks that it has not practised."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armsight.servo.reach.planner import ReachPlanner
from armsight.servo.reach.workspace import Workspace
from armsight.values import Array

_APART_FROM_PRACTICE = 2**32


class ReachTask(NamedTuple):
    target: Array
    start: Array


class Trials(NamedTuple):
    reached: Array
    errors: Array
    steps: Array


def random_tasks(workspace: Workspace, count: int, seed: int) -> list[ReachTask]:
    """Starts and targets anywhere in the box that inverse kinematics can reach."""
    random = np.random.default_rng([seed, _APART_FROM_PRACTICE, 1])
    postures = np.array([workspace.random_posture(random) for _ in range(2 * count)])
    return list(map(ReachTask, workspace.arm.tool_pose(postures[:count])[:, :3, 3], postures[count:]))


def try_out(planner: ReachPlanner, tasks: Sequence[ReachTask]) -> Trials:
    """The greedy policy alone, with no second try from home."""
    plans = [planner.follow(*task) for task in tasks]
    errors = np.array([plan.error for plan in plans])
    return Trials(errors <= planner.workspace.tolerance, errors, np.array([len(plan.waypoints) - 1 for plan in plans]))
