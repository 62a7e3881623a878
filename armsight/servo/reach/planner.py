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


@dataclass(frozen=True, eq=False)
class Plan:
    waypoints: Array
    """(waypoints, joints), the start first. Each straight move between two is within limits and above the table."""
    error: float
    """From the tool at the last waypoint to the target."""


@dataclass(frozen=True)
class NoPlan:
    reason: str


class ReachPlanner:
    def __init__(self, workspace: Workspace, learner: Learner) -> None:
        self.workspace = workspace
        self._situation = Situations(workspace)
        self._values = np.where(learner.visits > 0, learner.values, -np.inf)

    @classmethod
    def open(cls, path: Path) -> Self:
        """With the memory's most practised learner."""
        memory = Memory(path)
        learner = max(map(memory.learner, LEARNERS), key=lambda learner: learner.episodes)
        if not learner.episodes:
            raise ArmsightError(f"{path} has learned nothing yet. Run `armsight learn-reach {path}`.")
        return cls(memory.workspace, learner)

    def plan(self, target: ArrayLike, start: ArrayLike | None = None) -> Plan | NoPlan:
        """From `start`, or from home, until the tool is within the tolerance of `target` in the base frame."""
        space = self.workspace
        target = np.asarray(target, float)
        start = space.home if start is None else np.asarray(start, float)
        if target.shape != (3,) or not np.isfinite(target).all():
            raise ArmsightError(f"The target is {target.tolist()}. Give its x, y and z in metres.")
        if problem := space.objection(start):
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
                    lead = [] if np.allclose(first, start, rtol=0, atol=1e-9) else [start]
                    return Plan(np.array([*lead, *plan.waypoints]), plan.error)
                reason = (
                    f"the policy ends {1000 * plan.error:.0f} mm from the target: out of reach, or too little learned"
                )
        return NoPlan(reason)

    def follow(self, target: Array, start: Array, avoid_circles: bool = False) -> Plan:
        """Where the policy leads, reached or not: at each step, its best command of those that are safe.

        A situation covers many states, so its best command can undo the last one. `avoid_circles` passes over those.
        """
        space = self.workspace
        waypoints = [start]
        tool = space.arm.tool_pose(start)[:3, 3]
        while math.dist(tool, target) > space.tolerance and len(waypoints) <= MAX_STEPS:
            values = self._values[self._situation(tool.tolist(), target.tolist())]
            ranked = np.argsort(-values)[: np.isfinite(values).sum()]
            moves = (waypoints[-1] + space.commands[action] for action in ranked)
            if avoid_circles:
                moves = (move for move in moves if np.abs(np.array(waypoints) - move).max(axis=1).min() > 1e-9)
            if (joints := next((move for move in moves if space.is_clear(waypoints[-1], move)), None)) is None:
                break
            waypoints.append(joints)
            tool = space.arm.tool_pose(joints)[:3, 3]
        return Plan(np.array(waypoints), math.dist(tool, target))
