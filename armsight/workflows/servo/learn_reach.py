"""Learn to reach into a memory file, or go on learning in one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.urdf import load_arm
from armsight.servo.reach.learners import learner_kind
from armsight.servo.reach.memory import Memory
from armsight.servo.reach.planner import ReachPlanner
from armsight.servo.reach.practice import practise
from armsight.servo.reach.trials import Trials, random_tasks, try_out
from armsight.servo.reach.workspace import Workspace
from armsight.servo.reach.workspaces import paper_workspace
from armsight.values import Progress, no_progress

TRIALS = 200


class ReachProgress(NamedTuple):
    """How far a memory's learner has come, and how it does on new targets."""

    workspace: Workspace
    episodes_before: int
    episodes: int
    trials: Trials


def describe_workspace(
    robot: Path | None = None,
    tool: str | None = None,
    home: Sequence[float] | None = None,
    box: Sequence[float] | None = None,
    table: float | None = None,
    tolerance: float | None = None,
    arguments: Mapping[str, str] | None = None,
) -> Workspace | None:
    """Change the paper's workspace as asked, or return None if nothing is. `home` may leave out the fingers."""
    if arguments and robot is None:
        raise ArmsightError("--robot-arg belongs to a xacro file. Name that with --robot.")
    if all(value is None for value in (robot, tool, home, box, table, tolerance)):
        return None
    lacks_robot = robot is None and tool is not None
    lacks_workspace = robot is not None and (home is None or box is None)
    if lacks_robot or lacks_workspace:
        raise ArmsightError("For an arm of your own give --robot, --home and --box together.")
    paper = paper_workspace()
    arm = paper.arm if robot is None else load_arm(robot, tool, arguments=arguments)
    joints = paper.home if home is None else np.array(home, float)
    if len(joints) == len(arm.chain_joints):
        joints = np.r_[joints, np.clip(0, arm.lower, arm.upper)[len(joints) :]]
    if box is not None and len(box) != 6:
        raise ArmsightError(f"--box has {len(box)} numbers. Give six: the least x, y and z, then the greatest.")
    lower, upper = (paper.lower, paper.upper) if box is None else np.reshape(box, (2, 3)).astype(float)
    tolerance = paper.tolerance if tolerance is None else tolerance
    return replace(paper, arm=arm, home=joints, lower=lower, upper=upper, table=table or 0.0, tolerance=tolerance)


def learn_reach(
    path: Path,
    workspace: Workspace | None,
    learner: str,
    episodes: int,
    seed: int = 0,
    progress: Progress = no_progress,
) -> ReachProgress:
    """Practise until the memory at `path` has had `episodes` in all, and try the result on new targets.

    A memory that exists keeps its workspace and its seed. `workspace` must then be None, or the same.
    """
    learner_kind(learner)  # Refuses a wrong name before any file is made.
    memory = Memory(path) if path.exists() else Memory.create(path, workspace or paper_workspace(), seed)
    if workspace is not None and not workspace.is_like(memory.workspace):
        raise ArmsightError(f"{path} was learned in another workspace. Name another file, or leave out the options.")
    before = memory.learner(learner).episodes
    taught = practise(memory, learner, episodes, progress)
    tasks = random_tasks(memory.workspace, TRIALS, memory.seed)
    return ReachProgress(
        memory.workspace, before, taught.episodes, try_out(ReachPlanner(memory.workspace, taught), tasks)
    )
