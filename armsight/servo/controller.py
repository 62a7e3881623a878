"""The one interface of all controllers: features in, a limited velocity and a state out."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from armsight.errors import ArmsightError
from armsight.servo.features import survey
from armsight.servo.motion import excess, least_squares
from armsight.servo.task import Task
from armsight.servo.trend import Trend
from armsight.values import Array

State = Literal["running", "converged", "features lost", "diverging"]

SMOOTHING_S = 0.15
BRAKING_S = 0.25
"""A joint is slowed so that it would need this long to reach its limit."""


class Command(NamedTuple):
    velocity: Array
    """Zero unless running or converged. A converged controller goes on holding the goal."""
    state: State
    reason: str = ""
    error_px: float = math.nan
    """The features' mean distance to the goal."""
    lyapunov_px2: float = math.nan
    """Half the sum of their squared distances."""
    mode: str = "servoing"
    """Or `guiding` by the fixed camera, or `probing`."""


@dataclass(slots=True)
class Observation:
    time: float
    features: Array
    size: float
    """The features' size as a share of the goal's; 0 if they cannot be used."""
    error_px: float
    joints: Array | None
    fixed_features: ArrayLike | None


class Halt(Exception):
    """Raised by a control law that cannot go on."""

    def __init__(self, state: State, reason: str) -> None:
        self.state, self.reason = state, reason


class Controller(ABC):
    """A control law behind the guards that every law needs. One instance serves one run."""

    needs_joints = False
    needs_features = True

    def __init__(self, task: Task) -> None:
        self.task = task
        self.mode = "servoing"
        self._time = -math.inf
        self._smoothed = task.goal_px
        self._trend = Trend()
        self._diverged = ""
        excess(least_squares(np.eye(2), np.ones(2)), np.ones(2))  # Compiles now, and not in the control loop.

    def step(
        self,
        features: ArrayLike | None,
        time: float,
        joints: ArrayLike | None = None,
        fixed_features: ArrayLike | None = None,
    ) -> Command:
        """The velocity for these pixels, which are shaped like the goal; None or NaN for what is not seen.

        `time` is in seconds, and rises. `joints` are the present ones. Only the supervisor reads `fixed_features`.
        """
        if not self._time < time < math.inf:
            raise ArmsightError(f"The time {time} does not follow {self._time}. Give each step a later, finite time.")
        elapsed, self._time = time - self._time, time
        seen, complaint = self._observe(features, time, joints, fixed_features)
        error = (seen.features - self.task.goal_px).ravel()
        lyapunov = 0.5 * float(error @ error) if seen.error_px >= 0 else math.nan
        try:
            if self._diverged:
                raise Halt("diverging", self._diverged)
            if seen.joints is not None and not np.isfinite(seen.joints).all():
                raise Halt("features lost", "A joint's position is not finite.")
            if complaint and self.needs_features:
                raise Halt("features lost", complaint)
            velocity, reason = self._limit(self._velocity(seen), seen.joints)
            if self.mode != "servoing":
                self._trend.forget()
            elif self._runs_away(seen):
                raise Halt("diverging", "The error keeps growing. Check the features' order and the camera's mounting.")
        except Halt as halt:
            self._diverged = halt.reason if halt.state == "diverging" else ""
            self._trend.forget()
            command = Command(np.zeros(len(self.task.max_speeds)), halt.state, halt.reason, seen.error_px, lyapunov)
        else:
            state: State = "converged" if self.mode == "servoing" and self._settled(seen, elapsed) else "running"
            command = Command(velocity, state, reason, seen.error_px, lyapunov, self.mode)
        self._sent(time, command.velocity)
        return command

    @abstractmethod
    def _velocity(self, seen: Observation) -> Array:
        """The control law, before limits."""

    def _runs_away(self, seen: Observation) -> bool:
        return self._trend.runs_away(seen.time, seen.error_px)

    def _sent(self, time: float, velocity: Array) -> None:  # noqa: B027
        """Told what was commanded in the end."""

    def _observe(
        self, features: ArrayLike | None, time: float, joints: ArrayLike | None, fixed_features: ArrayLike | None
    ) -> tuple[Observation, str]:
        goal, count = self.task.goal_px, len(self.task.max_speeds)
        positions = None if joints is None else np.array(joints, float)
        if self.needs_joints if positions is None else positions.shape != (count,):
            raise ArmsightError(f"This controller needs the positions of its {count} joints with each step.")
        pixels = np.empty(0) if features is None else np.array(features, float, order="C")
        if pixels.shape != goal.shape:
            complaint = f"{pixels.size // 2} features came, but the goal has {len(goal)}, each as (x, y)."
            return Observation(time, goal * np.nan, 0.0, math.nan, positions, fixed_features), complaint
        error_px, size = survey(pixels, goal)
        complaint = "" if size else "The features are degenerate: on one line, mirrored or in the wrong order."
        if math.isnan(error_px):
            complaint = "A feature is missing: it is NaN, or far outside any picture."
        return Observation(time, pixels, size, error_px, positions, fixed_features), complaint

    def _limit(self, velocity: Array, joints: Array | None) -> tuple[Array, str]:
        if math.isnan(factor := excess(velocity, self.task.max_speeds)):
            raise Halt("features lost", "The features give no finite velocity.")
        velocity = velocity / factor
        if self.task.cell is None or joints is None:
            return velocity, ""
        arm = self.task.cell.arm
        room = np.where(velocity > 0, arm.upper - joints, joints - arm.lower).clip(0)
        shares = room / (BRAKING_S * np.abs(velocity) + 1e-300) + (velocity == 0)
        if shares[joint := shares.argmin()] < 1:
            return velocity * shares[joint], f"{arm.joint_names[joint]} is near its limit."
        return velocity, ""

    def _settled(self, seen: Observation, elapsed: float) -> bool:
        """Judged on the smoothed error, since noise alone may exceed the tolerance."""
        if seen.error_px > 4 * self.task.tolerance_px + 2:
            self._smoothed = seen.features
            return False
        self._smoothed = seen.features + math.exp(-elapsed / SMOOTHING_S) * (self._smoothed - seen.features)
        return survey(self._smoothed, self.task.goal_px)[0] < self.task.tolerance_px
