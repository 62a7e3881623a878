"""From a guide's answers to a controller's commands, and the rules by which the arm is stopped."""

import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from armsight.errors import ArmsightError
from armsight.guidance import Goal, Guidance
from armsight.ros.messages import RosMessages

COMMAND_TYPES = {
    "trajectory": "trajectory_msgs/JointTrajectory",
    "position": "std_msgs/Float64MultiArray",
    "velocity": "std_msgs/Float64MultiArray",
}
"""The message that each kind of controller takes."""
GIVE_UP_S = 2.0
"""A goal is dropped after this long without a command to move, so that the arm never sets off again by surprise."""
_SHORTEST_SEGMENT_S = 0.02
"""A trajectory's point lies at least this far ahead: two cycles of the slowest usual controller."""


class Commander:
    """Holds the goal, and is the only one that commands the arm. Any thread may call it.

    Args:
        kind: A key of `COMMAND_TYPES`.
        joints: The controller's joints, in its order.
        messages: Makes the commands.
        publish: Sends a command.
        announce: Is told each new state, and the reason for it.

    Attributes:
        goal: Where the tool shall go, or None while the arm is left alone.
    """

    def __init__(
        self,
        kind: str,
        joints: Sequence[str],
        messages: RosMessages,
        publish: Callable[[Any], None],
        announce: Callable[[str, str], None],
    ) -> None:
        self.goal: Goal | None = None
        self._kind = kind
        self._joints = joints
        self._messages = messages
        self._publish = publish
        self._announce = announce
        self._lock = threading.RLock()
        self._state = ""
        self._last_running = 0.0
        self._last_command = 0.0
        self._expires = math.inf
        self._enter("idle")

    def take(self, goal: Goal) -> None:
        """Start towards a goal, in place of any other."""
        with self._lock:
            self.goal = goal
            self._last_running = time.monotonic()
            self._enter("accepted")

    def obey(self, goal: Goal | None, guidance: Guidance, encoders: Mapping[str, float]) -> None:
        """Command what the guide answered for `goal`, unless that goal was dropped or replaced meanwhile."""
        with self._lock:
            if goal is None or goal is not self.goal:
                return
            if guidance.has_ended:
                self.stop(guidance.state, guidance.reason)
                return
            now = time.monotonic()
            try:
                self._publish(self._command(guidance, encoders, now))
            except ArmsightError as error:
                self.stop("failed", str(error))
                return
            self._last_command = now
            self._expires = now + guidance.valid_for
            if guidance.state == "running":
                self._last_running = now
            self._enter(guidance.state, guidance.reason)

    def check_deadlines(self) -> None:
        """Stop the arm if its last command has run out, and drop a goal that has waited for too long."""
        with self._lock:
            now = time.monotonic()
            if now > self._expires:
                self._halt()
                self._enter("features lost", "No new frame was interpreted in time.")
            if self.goal is not None and now > self._last_running + GIVE_UP_S:
                self.stop("failed", f"The arm could not be guided for {GIVE_UP_S:g} s, so the goal was dropped.")

    def stop(self, state: str, reason: str = "") -> None:
        """Stop the arm and drop the goal, if there is one."""
        with self._lock:
            if self.goal is not None:
                self.goal = None
                self._halt()
                self._enter(state, reason)

    def refuse(self, reason: str) -> None:
        """Turn down a new goal. Its sender no longer wants the last one either, so the arm stops."""
        with self._lock:
            self.stop("stopped")
            self._state = ""
            self._enter("refused", reason)

    def _command(self, guidance: Guidance, encoders: Mapping[str, float], now: float) -> Any:
        if self._kind == "velocity":
            return self._messages.numbers(self._in_order(guidance.joint_velocities, "The arm has no joint"))
        self._in_order(encoders, "Set-points start from the joint states, and there is no recent one of")
        set_points = self._in_order(guidance.set_points, "Only the joints that move the tool get set-points, and not")
        if self._kind == "position":
            return self._messages.numbers(set_points)
        period = max(min(now - self._last_command, guidance.valid_for), _SHORTEST_SEGMENT_S)
        return self._messages.trajectory(self._joints, set_points, period)

    def _in_order(self, values: Mapping[str, float], complaint: str) -> list[float]:
        missing = [joint for joint in self._joints if joint not in values]
        if missing:
            raise ArmsightError(f"{complaint} {', '.join(missing)}. Check the parameter `joints`.")
        return [values[joint] for joint in self._joints]

    def _halt(self) -> None:
        """Stop the arm if it was moved. One that takes positions stops by itself, at its last set-point."""
        if self._kind == "velocity" and self._expires < math.inf:
            self._publish(self._messages.numbers([0.0] * len(self._joints)))
        self._expires = math.inf

    def _enter(self, state: str, reason: str = "") -> None:
        if state != self._state:
            self._state = state
            self._announce(state, reason)
