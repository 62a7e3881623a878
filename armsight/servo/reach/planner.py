"""Joint waypoints to a target, from a learned policy."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from armsight.errors import ArmsightError
from armsight.servo.reach.learners import LEARNERS, Learner
from armsight.servo.reach.memory import Memory
from armsight.servo.reach.situations import Situations
from armsight.servo.reach.workspace import MAX_STEPS, Workspace
from armsight.values import Array

_SAME_POSTURE = 1e-9


@dataclass(frozen=True, eq=False)
class Plan:
    """The joint waypoints of a reach."""

    waypoints: Array
    """(waypoints, joints), the start first. Each straight move between two is within limits and above the table."""
    error: float
    """From the tool at the last waypoint to the target."""


@dataclass(frozen=True)
class NoPlan:
    """Why a target cannot be reached."""

    reason: str


class ReachPlanner:
    """Plans reaches by a learner's policy, using only the actions that the learner has tried."""

    def __init__(self, workspace: Workspace, learner: Learner) -> None:
        self.workspace = workspace
        self._situation = Situations(workspace)
        self._values = np.where(learner.visits > 0, learner.values, -np.inf)

    @classmethod
    def open(cls, path: Path) -> Self:
        """Load the planner of a memory's most practised learner."""
        memory = Memory(path)
        learner = max(map(memory.learner, LEARNERS), key=lambda learner: learner.episodes)
        if not learner.episodes:
            raise ArmsightError(f"{path} has learned nothing yet. Run `armsight learn-reach {path}`.")
        return cls(memory.workspace, learner)

    def plan(self, target: ArrayLike, start: ArrayLike | None = None) -> Plan | NoPlan:
        """Plan joint moves that bring the tool to within the workspace's tolerance of a target.

        Args:
            target: A point (x, y, z) in the base frame, in metres.
            start: The joints to begin from. By default, the workspace's home.

        Raises:
            ArmsightError: The target is no point, or the start is not a safe posture.
        """
        space = self.workspace
        target = np.asarray(target, float)
        start = space.home if start is None else np.asarray(start, float)
        if target.shape != (3,) or not np.isfinite(target).all():
            raise ArmsightError(f"The target is {target.tolist()}. Give its x, y and z in metres.")
        problem = space.objection(start)
        if problem:
            raise ArmsightError(f"The start posture will not do: {problem}.")
        if math.dist(target, target.clip(space.lower, space.upper)) > space.tolerance:
            box = f"{space.lower.round(3).tolist()} to {space.upper.round(3).tolist()}"
            return NoPlan(f"the target {target.round(3).tolist()} is outside the workspace that was learned, {box}")

        # The policy knows postures with the wrist as at home. Failing that from where the arm is, begin at home.
        home = start.copy()
        chain = list(space.arm.chain_joints)
        home[chain] = space.home[chain]
        levelled = home + (start - home)[space.motors] @ space.coupling
        reason = "the arm cannot leave its start without touching the table"
        for first in (levelled, home):
            if space.is_clear(start, first):
                plan = self.follow(target, first, avoid_circles=True)
                if plan.error <= space.tolerance:
                    lead = [] if np.allclose(first, start, rtol=0, atol=_SAME_POSTURE) else [start]
                    return Plan(np.array([*lead, *plan.waypoints]), plan.error)
                reason = (
                    f"the policy ends {1000 * plan.error:.0f} mm from the target: out of reach, or too little learned"
                )
        return NoPlan(reason)

    def follow(self, target: Array, start: Array, avoid_circles: bool = False) -> Plan:
        """Follow the policy, whether it arrives or not, with the best safe command at each step.

        A situation covers many states, so its best command can undo the last one. `avoid_circles` passes over those.
        """
        space = self.workspace
        waypoints = [start]
        tool = space.arm.tool_pose(start)[:3, 3]
        while math.dist(tool, target) > space.tolerance and len(waypoints) <= MAX_STEPS:
            joints = self._next_waypoint(waypoints, tool, target, avoid_circles)
            if joints is None:
                break
            waypoints.append(joints)
            tool = space.arm.tool_pose(joints)[:3, 3]
        return Plan(np.array(waypoints), math.dist(tool, target))

    def _next_waypoint(self, waypoints: list[Array], tool: Array, target: Array, avoid_circles: bool) -> Array | None:
        values = self._values[self._situation(tool.tolist(), target.tolist())]
        tried = np.isfinite(values).sum()
        for action in np.argsort(-values)[:tried]:
            joints = waypoints[-1] + self.workspace.commands[action]
            distances = np.abs(np.array(waypoints) - joints).max(axis=1)
            if avoid_circles and distances.min() <= _SAME_POSTURE:
                continue
            if self.workspace.is_clear(waypoints[-1], joints):
                return joints
        return None
