"""The one interface of all controllers: features in, a limited velocity and a state out."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from armsight.errors import ArmsightError
from armsight.guidance import State
from armsight.servo.backlash import follow, take_up
from armsight.servo.features import error_and_size
from armsight.servo.guards.arrival import Arrival
from armsight.servo.guards.finish import Finish
from armsight.servo.guards.headway import Headway
from armsight.servo.guards.leash import LATE_PICTURES, LEASH_M, LEAST_LATENCY_S, Leash
from armsight.servo.guards.limits import limited
from armsight.servo.guards.strays import StrayFilter
from armsight.servo.guards.trend import Trend
from armsight.servo.motion import least_squares, length, overspeed
from armsight.servo.pursuit import Pursuit, PursuitStep
from armsight.servo.task import Task
from armsight.values import Array

FIRST_PERIOD_S = 0.01
"""The first step cannot know the loop's rate, and accelerates as if it were this fast."""
LEVER_M = 0.2
"""A turn of the tool counts as the way that a point this far from it goes."""
LEAST_LEVER_M = 0.05
"""And a joint's turn counts for at least this, even if another joint undoes it at the tool."""
_LEVERS = np.repeat([1.0, LEVER_M], 3)[:, None]
_STALLED_FEATURES = (
    "The features do not answer the commands. Check that the camera is not frozen, and that the arm obeys the "
    "velocities and is not blocked or at a joint's limit."
)
_DIVERGING = (
    "The error keeps growing, or does not fall. Check the features' order and the camera's mounting. A camera that "
    "stands still needs `fixed_camera`."
)
_STALLED_JOINTS = "The joints do not answer the commands. Check that they are fresh, and the arm obeys."


class Command(NamedTuple):
    """A controller's answer to one picture."""

    velocity: Array
    """Zero unless running or converged. A converged controller goes on holding the goal."""
    state: State
    reason: str = ""
    """Why it stops or slows. When it has converged: what the goal rests on, if that was not shown."""
    error_px: float = math.nan
    """The features' mean distance to the goal."""
    lyapunov_px2: float = math.nan
    """Half the sum of their squared distances."""
    mode: str = "servoing"
    """Or `guiding` by the fixed camera, or `probing`."""


@dataclass(slots=True)
class Observation:
    """What a control law is given in one step."""

    time: float
    features: Array
    size: float
    """The features' size as a share of the goal's; 0 if they cannot be used."""
    error_px: float
    joints: Array | None
    fixed_features: ArrayLike | None
    eye_jacobian: Array | None = None
    """The hand camera's body Jacobian at these joints, kept by whoever first needs it."""


class Halt(Exception):
    """Raised by a control law that cannot go on. Every state but `features lost` is for good."""

    def __init__(self, state: State, reason: str) -> None:
        self.state = state
        self.reason = reason


class Controller(ABC):
    """A control law behind the guards that every law needs. One instance serves one run, from rest."""

    needs_joints = False
    needs_features = True
    follows = False
    """Whether the law's velocity is its gain times the way that is left, so that it can follow a moving target."""

    def __init__(self, task: Task, *, moves_camera: bool = False) -> None:
        """Begin at rest. The velocity is the joints' or, with `moves_camera`, a rigid body's own."""
        count = len(task.max_speeds)
        self.task = task
        self.mode = "servoing"
        self.latency = max(LEAST_LATENCY_S, task.cell.latency if task.cell else 0.0)
        """How old a picture is taken to be."""
        self._limits = task.limits(moves_camera)
        self._blind_metric = np.diag(_LEVERS.ravel()) if moves_camera else task.reach * np.eye(count)
        self._least_metric = LEAST_LEVER_M * np.eye(count)
        self._time = -math.inf
        self._elapsed = 0.0
        self._commanded = np.zeros(count)
        """The sum of all commands so far: where the arm should be, counted from its start."""
        self._plays: Array | None = None
        """Each joint's backlash, if the law has found any."""
        self._moved = self._commanded
        """Likewise, less what the backlash has swallowed."""
        self._path = 0.0
        """The length of that way at the tool."""
        self._last_velocity = np.zeros(count)
        self._unknown_joints = np.full(count, np.nan)
        self._near_limit = ""
        self._end: Halt | None = None
        self._strays = StrayFilter(task.goal_px)
        self._leash = Leash(count, len(task.goal_px))
        self._trend = Trend()
        self._arrival = Arrival(task.goal_px, task.tolerance_px)
        self._finish = Finish(task.gain, task.tolerance_px)
        self._pursuit = Pursuit(task.gain, task.tolerance_px)
        self._slowness = max(1.0, Task.gain / task.gain)
        """How much longer than at the default gain everything may take."""
        self._headway = Headway(self._slowness)
        self._compile()

    def step(
        self,
        features: ArrayLike | None,
        time: float,
        joints: ArrayLike | None = None,
        fixed_features: ArrayLike | None = None,
    ) -> Command:
        """Compute the command for one picture.

        Args:
            features: The features' pixels, shaped like the goal. None or NaN stands for what is not seen.
            time: In seconds. It must rise from step to step.
            joints: The joints' present positions.
            fixed_features: The target's corners in the fixed camera, which only the supervisor reads.

        Raises:
            ArmsightError: The time does not rise, or the joints are needed and missing. Bad features raise nothing:
                they give a command that stands still and says why.
        """
        if not self._time < time < math.inf:
            raise ArmsightError(f"The time {time} does not follow {self._time}. Give each step a later, finite time.")
        was_holding = self._strays.is_holding
        seen, complaint = self._observe(features, time, joints, fixed_features)
        period = self._advance(time, was_holding)
        error = (seen.features - self.task.goal_px).ravel()
        lyapunov = 0.5 * float(error @ error) if seen.error_px >= 0 else math.nan
        try:
            if self._end is not None:
                raise Halt(self._end.state, self._end.reason)
            if seen.joints is not None and not np.isfinite(seen.joints).all():
                raise Halt("features lost", "A joint's position is not finite.")
            if complaint and self.needs_features:
                raise Halt("features lost", complaint)
            velocity, reason = self._guarded(self._velocity(seen), seen, period)
        except Halt as halt:
            self._end = None if halt.state == "features lost" else halt
            self._trend.forget()
            self._pursuit.forget()
            self._headway.pause(self._elapsed)
            self._last_velocity = np.zeros_like(self._last_velocity)
            return Command(self._last_velocity.copy(), halt.state, halt.reason, seen.error_px, lyapunov)
        self._last_velocity = velocity.copy()
        if self._pursuit.is_active:
            reason = reason or "The target moves, and is followed."
        if self._arrival.has_converged:
            reason = f"{reason} {self.task.goal_caveat}".strip()
            return Command(velocity, "converged", reason, seen.error_px, lyapunov, self.mode)
        return Command(velocity, "running", reason, seen.error_px, lyapunov, self.mode)

    @abstractmethod
    def _velocity(self, seen: Observation) -> Array:
        """The control law, before limits."""

    @abstractmethod
    def _jacobian(self, seen: Observation) -> Array:
        """Near the goal, the map from the velocity to the features' velocity in pixels: (2 features, joints)."""

    def _runs_away(self, seen: Observation) -> bool:
        return self._trend.runs_away(seen.time, self._path, seen.error_px, self._strays.noise_px)

    def _advance(self, time: float, was_holding: bool) -> float:
        """Lets the last command act until now. Returns how long the next one should be expected to act."""
        elapsed = FIRST_PERIOD_S if self._time == -math.inf else time - self._time
        period = max(elapsed, self._elapsed)
        self._time = time
        self._elapsed = elapsed
        self._commanded = self._commanded + elapsed * self._last_velocity
        if self._plays is None:
            self._moved = self._commanded
        else:
            self._moved = follow(self._moved, self._commanded, self._plays)
        picture_age = self.latency + elapsed if was_holding else self.latency
        self._leash.follow(time, self._moved, picture_age)
        return period

    def _observe(
        self, features: ArrayLike | None, time: float, joints: ArrayLike | None, fixed_features: ArrayLike | None
    ) -> tuple[Observation, str]:
        """What the law may use, and the reason why the features are of no use, if there is one."""
        goal = self.task.goal_px
        count = len(self.task.max_speeds)
        positions = None if joints is None else np.array(joints, float)
        needs_joints = self.needs_joints or self.task.joint_limits is not None
        are_missing = positions is None and needs_joints
        are_misshapen = positions is not None and positions.shape != (count,)
        if are_missing or are_misshapen:
            raise ArmsightError(f"This controller needs the positions of its {count} joints with each step.")
        pixels = np.empty(0) if features is None else np.array(features, float, order="C")
        if pixels.shape != goal.shape:
            complaint = f"{pixels.size // 2} features came, but the goal has {len(goal)}, each as (x, y)."
            return Observation(time, goal * np.nan, 0.0, math.nan, positions, fixed_features), complaint
        error_px, size = error_and_size(pixels, goal)
        if math.isnan(error_px):
            complaint = "A feature is missing: it is NaN, or far outside any picture."
            return Observation(time, pixels, size, error_px, positions, fixed_features), complaint
        cleaned = self._strays.clean(pixels, time, is_degenerate=not size, is_probing=self.mode == "probing")
        if self._strays.has_lost_one:
            return Observation(time, pixels, 0.0, error_px, positions, fixed_features), self._strays.note
        if cleaned is not pixels:
            error_px, size = error_and_size(cleaned, goal)
        complaint = "" if size else "The features are degenerate: on one line, mirrored or in the wrong order."
        return Observation(time, cleaned, size, error_px, positions, fixed_features), complaint

    def _guarded(self, wanted: Array, seen: Observation, period: float) -> tuple[Array, str]:
        """The velocity within all limits, and what slows it. Raises `Halt` if the run is over."""
        if math.isnan(overspeed(wanted, self.task.max_speeds)):
            raise Halt("features lost", "The features give no finite velocity.")
        metric = self._metric(seen.joints)
        step = self._elapsed * length(metric, self._last_velocity)
        self._path += step
        self._renew_leash(wanted, seen, metric)
        travel = self._moved - self._leash.anchor
        delay = self.latency + LATE_PICTURES * self._elapsed
        if self.mode != "probing" and self._leash.has_run_out(seen.time, length(metric, travel), delay):
            raise Halt("stalled", _STALLED_FEATURES if seen.size else _STALLED_JOINTS)
        if self.mode == "servoing" and self._runs_away(seen):
            raise Halt("diverging", _DIVERGING)
        if self.mode == "servoing":  # A law may have begun to probe instead of running away.
            wanted = self._near_goal(wanted, seen, metric)
            if self._plays is not None:
                wanted = take_up(wanted, self._commanded - self._moved, self._plays)
        else:
            self._trend.forget()
            self._arrival.forget()
            self._finish.forget()
            self._pursuit.forget()
        if self._strays.note and not self._strays.has_begun:
            wanted = np.zeros_like(wanted)
        joints = self._unknown_joints if seen.joints is None else seen.joints
        velocity, joint = limited(
            wanted, self._last_velocity, self._limits, joints, metric, travel, LEASH_M, self._elapsed, period
        )
        self._near_limit = "" if joint < 0 else f"{self.task.joint_name(joint)} is near its limit."
        error_px = self._arrival.error_px if self.mode == "servoing" else seen.error_px
        if self._arrival.has_converged or self.mode == "probing":
            self._headway.forget()
        elif self._headway.has_ended(seen.time, error_px, self._moved, step, metric):
            self._give_up(seen)
        return velocity, self._near_limit or (self._strays.note if seen.size else "")

    def _near_goal(self, wanted: Array, seen: Observation, metric: Array) -> Array:
        """The law's velocity, unless the features show too little for it: then a rest, a nudge or the finish.

        A target that moves is pursued instead.
        """
        self._arrival.update(seen.features, seen.error_px, self._strays.noise_px, self._elapsed, self.latency)
        if self.follows:
            errors = seen.features - self.task.goal_px
            step = PursuitStep(seen.time, self._leash.pictured, wanted, errors, seen.error_px)
            self._pursuit.watch(step, self._path, metric, self.latency, self._strays.noise_px)
        if self._pursuit.is_active:
            self._arrival.forget()
            self._finish.forget()
            return self._pursuit.velocity(self._moved, self.latency, self._jacobian(seen), self._strays.noise_px)
        self._finish.watch(seen.time, self._arrival.error_px, self._arrival.smoothing)
        if self._pursuit.stands_still:
            self._trend.forget()
        if self._arrival.is_resting or self._pursuit.stands_still:
            return np.zeros_like(wanted)
        if self._leash.is_in_doubt:
            return self._leash.nudge(self._jacobian(seen), metric)
        if self._finish.is_active:
            error = (self.task.goal_px - seen.features).ravel()
            smoothed = (self.task.goal_px - self._arrival.features).ravel()
            return self._finish.velocity(self._jacobian(seen), error, smoothed, self.latency)
        return wanted

    def _renew_leash(self, wanted: Array, seen: Observation, metric: Array) -> None:
        """Renews the leash if the features, or without them the joints, answer the commands."""
        if seen.size:
            expected_px = self._expected_px(wanted, seen, metric) if self.mode == "servoing" else 0.0
            self._leash.watch_features(seen.features, self._strays.noise_px, expected_px)
        else:
            assert seen.joints is not None
            self._leash.watch_joints(seen.joints, metric)

    def _expected_px(self, wanted: Array, seen: Observation, metric: Array) -> float:
        """How far the features should have moved since they last answered: the lesser of two rough guesses.

        One is from the map near the goal. The other is that the law means to undo the whole error on its way.
        """
        move = self._moved - self._leash.anchor
        by_map = length(self._jacobian(seen), move) / math.sqrt(len(seen.features)) * min(seen.size, 1)
        travel = length(metric, move)
        whole_way = max(length(metric, wanted) / self.task.gain, travel, 1e-9)
        by_law = seen.error_px * travel / whole_way
        return min(by_map, by_law)

    def _give_up(self, seen: Observation) -> None:
        """Ends a run that makes no headway."""
        if self._near_limit:
            raise Halt("unreachable", f"{self._near_limit} The goal cannot be reached from here. Move the target.")
        if self.mode == "guiding":
            raise Halt(
                "unreachable",
                "The arm gets no farther, and the hand camera cannot servo. Check that it sees the target, and that "
                "the target is within reach.",
            )
        raise Halt(
            "unreachable",
            f"The features come no nearer than {self._arrival.error_px:.1f} px. Check that the target is within reach, "
            "that the goal is a view of this target, and that the gain suits the latency.",
        )

    def _metric(self, joints: Array | None) -> Array:
        """The matrix that turns a small move into a vector as long as the tool's way."""
        arm = self.task.moved_arm
        if arm is None or joints is None:
            return self._blind_metric
        return np.concatenate([_LEVERS * arm.tool_jacobian(joints), self._least_metric])

    def _compile(self) -> None:
        """Runs each compiled function once, so that the control loop does not wait for it."""
        still = self._last_velocity
        metric = self._metric(still)
        limited(still, still, self._limits, still, metric, still, LEASH_M, 1.0, 1.0)
        overspeed(least_squares(np.eye(2), np.ones(2)), np.ones(2))
        length(metric, still)
