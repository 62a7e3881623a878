"""The workspace as a Gymnasium environment."""

import math
from typing import Any

import gymnasium
import numpy as np

from armsight.errors import ArmsightError
from armsight.servo.reach.workspace import MAX_STEPS, Workspace
from armsight.values import Array

STEP_COST = 0.05
"""Makes a short way better than a long one."""
REFUSAL_COST = 0.5
"""Is paid for a command that would pass a joint limit or touch the table."""


class ReachEnv(gymnasium.Env):
    """Bring the tool to within the tolerance of a target.

    Observation: the joints, the tool's position and the target's, end to end.
    Action: a row of `workspace.commands`. One that would pass a joint limit or touch the table is not carried out.
    Reward: log(distance before / distance after), less a cost for the step and another for a refusal. The logarithm
    makes the last centimetres count as much as the first decimetres.
    `reset` takes the options `start` (joints) and `target` (a point); without them, both are random.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        arm = workspace.arm
        span = np.full(6, 2 * arm.length + np.abs([workspace.lower, workspace.upper]).max())
        self.observation_space = gymnasium.spaces.Box(np.r_[arm.lower, -span], np.r_[arm.upper, span], dtype=np.float64)
        self.action_space = gymnasium.spaces.Discrete(len(workspace.commands))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Begin an episode. Return the first observation, and the distance to the target as `info`."""
        super().reset(seed=seed)
        workspace = self.workspace
        options = options or {}
        self._joints = np.array(options["start"]) if "start" in options else workspace.random_posture(self.np_random)
        problem = workspace.objection(self._joints)
        if problem:
            raise ArmsightError(f"The arm cannot start so: {problem}.")
        self._tool = workspace.arm.tool_pose(self._joints)[:3, 3]
        if "target" in options:
            self._target = np.array(options["target"], float)
        else:
            self._target = workspace.arm.tool_pose(workspace.random_posture(self.np_random))[:3, 3]
        self._distance = math.dist(self._tool, self._target)
        self._steps = 0
        return self._observation(), {"distance": self._distance}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Carry out one command, if it is safe. Return Gymnasium's five results."""
        workspace = self.workspace
        before = self._distance
        joints = self._joints + workspace.commands[action]
        tool = workspace.tool_if_safe(joints)
        if tool is not None:
            self._joints = joints
            self._tool = tool
            self._distance = math.dist(tool, self._target)
        self._steps += 1
        floor = workspace.tolerance / 2
        refused = tool is None
        progress = math.log(max(before, floor) / max(self._distance, floor))
        reward = progress - STEP_COST - REFUSAL_COST * refused
        reached = self._distance <= workspace.tolerance
        out_of_time = not reached and self._steps >= MAX_STEPS
        return self._observation(), reward, reached, out_of_time, {"distance": self._distance, "refused": refused}

    def _observation(self) -> Array:
        return np.concatenate([self._joints, self._tool, self._target])
