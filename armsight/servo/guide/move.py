"""One guided move: the control law, and the guards that last until the arm is next held."""

import math
from typing import NamedTuple

import numpy as np

from armsight.geometry.arm import joint_units
from armsight.guidance import State
from armsight.servo.backlash import TAKE_UP_S
from armsight.servo.controller import Halt
from armsight.servo.guards.limits import LIMIT_MARGIN_S, limited
from armsight.servo.guide.answers import Confirmation, JointAnswers
from armsight.servo.guide.bounds import Bounds, nearest_within
from armsight.servo.guide.destination import Destination
from armsight.servo.guide.response import ArmResponse
from armsight.servo.guide.settling import Settling
from armsight.servo.motion import length
from armsight.values import Array, Posture

TURN_LEVER = 0.1
"""In arm lengths. A turn of the tool counts as the way that a point this far from it goes."""
JOINT_LEVER = 0.04
"""And a joint's turn counts for at least this, even if another joint undoes it at the tool."""
SMOOTHING_S = 0.08
"""The way that is left shrinks with a time constant of the delay, the period and this."""
SLOWING_DEVIATION = 0.01
"""In arm lengths. The speed is 1 / hypot(1, d) of its limit, for the tool's deviation d in these units."""
LEASH_SHARE = 0.88
"""The share of the stopping distance that is planned for. The rest is for what the model misses."""
UNCONFIRMED_SHARE = 0.75
"""And this much while the newest picture confirms nothing, so that the arm brakes at once and does not creep on."""
DOUBT_S = 1.0
"""A goal that was within reach is given up only after so long, since one poor picture moves the walls."""
PATH_POINTS = 12


class StepTimes(NamedTuple):
    """The times of one step, in seconds."""

    elapsed: float
    """For how long the last command acted."""
    period: float
    """How soon the next one is due."""
    delay: float
    """How long ago the commands were given that the newest picture shows."""


class Move:
    """Steers towards a destination, which may change, by the response that the guide has learned."""

    def __init__(self, bounds: Bounds, response: ArmResponse) -> None:
        self.path = np.empty((0, 3))
        """The way that the tool is expected to take."""
        self._bounds = bounds
        self._arm = bounds.arm
        self._units = joint_units(bounds.arm)
        self._response = response
        self._guards: tuple[Confirmation, JointAnswers] | None = None
        self._end: Halt | None = None
        self._destination: Destination | None = None
        self._judged_destination: Destination | None = None
        self._settling = Settling(bounds.tolerances)
        self._doubt_s = math.inf

    @staticmethod
    def compile(bounds: Bounds) -> None:
        """Run each compiled function once, so that the control loop does not wait for it."""
        count = len(bounds.arm.joints)
        move = Move(bounds, ArmResponse(np.ones(count)))
        still = np.zeros(count)
        bounds.walls(still, np.eye(count))
        move._limited(still, still, move._metric(still), still, StepTimes(1.0, 1.0, 1.0))

    def head_for(self, destination: Destination) -> None:
        """Take this step's destination. Raise `Halt` if the move has ended."""
        judged = self._judged_destination
        is_new = judged is None or (destination.distance_to(judged) > self._bounds.tolerances).any()
        if self._end and self._end.state == "unreachable" and self._destination:
            is_new = destination.distance_to(self._destination).any()
            self._end = None if is_new else self._end
        if is_new:
            self._judged_destination = destination
            self._settling = Settling(self._bounds.tolerances)
            self._doubt_s = math.inf
        self._destination = destination
        self.path = np.empty((0, 3))
        if self._end:
            raise Halt(self._end.state, self._end.reason)

    def pause(self) -> None:
        """Note that the arm is not seen, so that it must be seen to rest again before it has converged."""
        self._settling.wake()

    def step(self, posture: Posture, interval: float, previous: Array, pace: StepTimes) -> tuple[Array, State, str]:
        """Give the velocity, the state and its reason. `interval` is zero unless the posture is a new picture's.

        Raises:
            Halt: The move has ended.
        """
        try:
            return self._step(posture, interval, previous, pace)
        except Halt as halt:
            self._end = halt
            self.path = np.empty((0, 3))
            raise

    def _step(self, posture: Posture, interval: float, previous: Array, pace: StepTimes) -> tuple[Array, State, str]:
        destination = self._destination
        assert destination is not None
        response = self._response
        settling = self._settling
        metric = self._metric(posture.joints)
        deviations = destination.deviations(posture.joints, posture.covariance)
        confirmation = self._watch(posture, interval, metric, deviations[0])
        if interval:
            settling.look(posture.joints, interval, pace.delay)

        joints = posture.joints + response.unseen_move() if settling.rest_posture is None else settling.rest_posture
        end = destination.nearest_posture(joints, posture.covariance)
        if not self._is_within_reach(destination, end, pace.elapsed):
            settling.wake()
            return np.zeros_like(previous), "running", "The goal seems to be out of reach."
        way = end - joints
        left = np.array([length(part, way) for part in destination.jacobians(joints)])
        self.path = self._arm.tool_pose(np.linspace(joints, end, PATH_POINTS))[:, :3, 3]
        miss = destination.miss(joints)
        settling.update(pace.elapsed, left, miss, deviations)
        settling.judge(pace.elapsed, np.maximum(miss, destination.miss(posture.joints)), deviations)
        if not settling.makes_headway(pace.elapsed, self._arm.length * float(np.linalg.norm(way / self._units))):
            raise Halt(
                "unreachable", f"The tool comes no nearer than {1000 * left[0]:.1f} mm. Is the arm seen well there?"
            )

        wanted = np.zeros_like(way)
        if not settling.is_resting:
            wanted = self._wanted(way, metric, deviations, pace)
            wanted = self._within_walls(wanted, Posture(joints, posture.covariance), pace)
        blind = confirmation.blind_move(response.motors, metric)
        velocity = self._limited(wanted, previous, metric * confirmation.gains, blind / confirmation.gains, pace)
        gone = length(metric, blind) / self._leash
        if confirmation.wait(pace.elapsed, 0.0 if settling.is_resting else gone, pace.delay + pace.period):
            return velocity, "running", "The arm waits for a picture that confirms its move."
        if settling.has_converged:
            return velocity, "converged", ""
        is_slowed = deviations[0] > SLOWING_DEVIATION * self._arm.length
        return velocity, "running", f"The tool is seen only to {1000 * deviations[0]:.0f} mm." if is_slowed else ""

    @property
    def _leash(self) -> float:
        """How far the tool may now go beyond what the pictures have confirmed."""
        is_confirmed = self._guards is None or self._guards[0].is_fresh
        return (LEASH_SHARE if is_confirmed else UNCONFIRMED_SHARE) * self._bounds.stopping_distance

    def _watch(self, posture: Posture, interval: float, metric: Array, deviation: float) -> Confirmation:
        """Show a new picture to the guards."""
        if self._guards is None:
            pictured = self._response.pictured()
            answers = JointAnswers(self._arm.joint_names, self._units, posture.joints, pictured.motors)
            self._guards = Confirmation(posture.joints, pictured), answers
        confirmation, answers = self._guards
        if interval:
            pictured = self._response.pictured()
            confirmation.observe(posture.joints, pictured, metric, deviation)
            answers.observe(posture, pictured.motors)
        return confirmation

    def _is_within_reach(self, destination: Destination, end: Array, elapsed: float) -> bool:
        """Tell whether the posture `end` is near enough to the destination. Raise `Halt` if it has long not been."""
        distance, angle = miss = destination.miss(end)
        if (miss <= self._bounds.tolerances).all():
            self._doubt_s = 0.0
            return True
        self._doubt_s += elapsed
        if self._doubt_s < DOUBT_S:
            return False
        depth = -self._bounds.height(destination.point)
        if depth > 0:
            reason = f"The goal is {1000 * depth:.0f} mm under the table. Move it, or set `table`."
        elif distance > self._bounds.tolerances[0]:
            reason = (
                f"From here the tool can come no nearer than {1000 * distance:.0f} mm, for the arm's length, its "
                "joints' limits and the table. Move the goal."
            )
        else:
            reason = (
                f"The arm can reach the point, but no nearer than {math.degrees(angle):.0f} degrees to that rotation "
                "or posture. Give only the point, or raise `angle_tolerance`."
            )
        raise Halt("unreachable", reason)

    def _wanted(self, way: Array, metric: Array, deviations: Array, pace: StepTimes) -> Array:
        """The control law: a velocity along the way that can still be braked, and a hurry through any play."""
        response = self._response
        rate = 1 / (pace.delay + pace.period + SMOOTHING_S)
        stopping_rate = 1 / math.sqrt(np.abs(way / self._bounds.accelerations).max() + 1e-12)
        velocity = min(rate, stopping_rate) * way / response.gains
        confirmed_speed = self._leash / (pace.delay + pace.period)
        by_command = metric * response.gains
        excess = max(self._overspeed(velocity, by_command), length(by_command, velocity) / confirmed_speed)
        caution = math.hypot(1, deviations[0] / (SLOWING_DEVIATION * self._arm.length))
        velocity = velocity / max(1.0, excess * caution)
        aim = self._settling.aim(deviations)[0]
        directions = np.sign(way) * (np.abs(way) * np.linalg.norm(metric, axis=0) > aim / 2)
        return velocity + directions * response.sure_slack(directions) / max(TAKE_UP_S, pace.period)

    def _within_walls(self, wanted: Array, posture: Posture, pace: StepTimes) -> Array:
        """The nearest velocity that closes no gap to a wall sooner than the arm can turn back."""
        rows, gaps = self._bounds.walls(posture.joints, posture.covariance)
        horizon = pace.period + LIMIT_MARGIN_S + 2 * self._bounds.braking_s
        velocity = nearest_within(wanted, rows * self._response.gains, -gaps / horizon)
        return np.zeros_like(wanted) if velocity is None else velocity * self._bounds.is_free

    def _overspeed(self, velocity: Array, metric: Array) -> float:
        """The velocity as a share of the speed limit that it comes nearest to."""
        bounds = self._bounds
        return max(np.abs(velocity / bounds.speeds).max(), length(metric, velocity) / bounds.tool_speed)

    def _limited(self, wanted: Array, previous: Array, metric: Array, blind: Array, pace: StepTimes) -> Array:
        """The velocity within the speeds, the accelerations and the stopping distance. The walls bound the joints."""
        bounds = self._bounds
        limits = np.array([bounds.speeds, bounds.accelerations, bounds.lower, bounds.upper])
        wanted = wanted / max(1.0, self._overspeed(wanted, metric))
        unbounded = np.full(len(wanted), np.nan)
        return limited(wanted, previous, limits, unbounded, metric, blind, self._leash, pace.elapsed, pace.period)[0]

    def _metric(self, joints: Array) -> Array:
        """The matrix that turns a small move of the free joints into a vector as long as the tool's way."""
        levers = np.repeat([1.0, TURN_LEVER * self._arm.length], 3)[:, None]
        each = np.diag(JOINT_LEVER * self._arm.length / self._units)
        return np.vstack([levers * self._arm.tool_jacobian(joints), each]) * self._bounds.is_free
