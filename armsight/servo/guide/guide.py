"""Move the tool to a goal by the cameras alone.

Each step forecasts where the arm is by now, finds the nearest posture that gives the goal, and moves all joints
straight towards it. No joint then has to turn back, which backlash would punish, and no singularity lies in the way.
"""

import math
from collections import deque
from collections.abc import Mapping

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import joint_units
from armsight.guidance import Goal, Guidance, GuideSettings, State
from armsight.servo.controller import FIRST_PERIOD_S, Halt
from armsight.servo.guide.bounds import Bounds
from armsight.servo.guide.destination import Destination, destination_of
from armsight.servo.guide.move import Move, StepTimes
from armsight.servo.guide.response import ArmResponse
from armsight.servo.guide.set_points import SetPoints
from armsight.servo.station_view import StationView
from armsight.values import Array, Interpretation, Posture

USUAL_PERIOD_S = 0.1
"""The first step cannot know the loop's rate, and allows for this one."""
PERIOD_RANGE_S = (0.005, 0.5)
RECENT_STEPS = 4
"""The next step is expected within the longest of so many, which may include several cameras' frames of one moment."""
LATE_STEP_S = 0.05
"""A command is valid for two periods and this much."""
CLOCK_SLACK_S = 0.05
"""A frame may be stamped this much later than `now`. More shows two different clocks."""


class Guide:
    """Turns what an agent sees into the commands that take the tool to a goal. It moves no robot itself.

    Keep one guide for an arm from goal to goal, since it learns the arm's delay, gains and backlash as it goes. It is
    no safety system: it knows of no obstacle but the table, and the robot must stop by itself when commands cease.

    Args:
        station: The station whose agent watches the arm.
        settings: The limits of the motion. The defaults are slow and safe.

    Raises:
        ArmsightError: A setting is out of range, or names a joint that the arm lacks.
    """

    def __init__(self, station: StationView, settings: GuideSettings | None = None) -> None:
        self._arm = station.scene.arm
        self._cameras = station.scene.cameras
        self._reading = station.reading
        self._bounds = Bounds(self._arm, settings or GuideSettings())
        self._response = ArmResponse(joint_units(self._arm))
        self._move: Move | None = None
        self._set_points: SetPoints | None = None
        self._velocity = np.zeros(len(self._arm.joints))
        self._time = -math.inf
        self._intervals: deque[float] = deque(maxlen=RECENT_STEPS)
        self._seen: Interpretation | None = None
        Move.compile(self._bounds)

    def step(
        self,
        goal: Goal | None,
        seen: Interpretation | None,
        *,
        now: float | None = None,
        encoders: Mapping[str, float] | None = None,
    ) -> Guidance:
        """Compute the next command.

        Args:
            goal: Where the tool shall go. It may change at any step. None holds the arm still, and also ends the
                states `stalled` and `diverging`.
            seen: The agent's newest interpretation, which may be the same as before, or None if there is none.
            now: The time now, in seconds on the frames' clock. Give it in every step or in none. Without it, a frame
                that is late can only be told by what the arm does in it.
            encoders: For an arm that takes positions, its encoders by name. They never steer the move. The set-points
                start at the first reading after the arm was held.

        Returns:
            The command. A lost arm and a goal that is out of reach are states, and no errors.

        Raises:
            ArmsightError: The goal is malformed, the time runs backwards, or the encoders lack a joint.
        """
        destination = None if goal is None else destination_of(goal, self._bounds, self._cameras)
        time = self._checked_time(seen, now)
        if destination is None:
            self._move = None
            self._set_points = None
        elapsed = self._advance(time)
        if destination and encoders and not self._set_points:
            self._set_points = SetPoints(
                encoders, self._response.motors, self._arm, self._bounds.is_free, self._reading
            )
        trouble = self._trouble(seen, now)
        posture = None if trouble or seen is None else seen.posture
        interval = self._observe(seen)

        previous = self._velocity
        self._velocity = np.zeros_like(previous)
        state: State = "features lost" if trouble else "running"
        reason = trouble or "There is no goal."
        if destination is not None:
            self._move = self._move or Move(self._bounds, self._response)
            try:
                self._move.head_for(destination)
                if posture is None or seen is None:
                    self._move.pause()
                else:
                    pace = StepTimes(elapsed, self._period, self._response.delay + max(time - seen.time, 0.0))
                    self._velocity, state, reason = self._move.step(posture, interval, previous, pace)
            except Halt as halt:
                state = halt.state
                reason = halt.reason
        return self._guidance(state, reason, destination, posture, seen)

    @property
    def _period(self) -> float:
        return float(np.clip(max(self._intervals, default=USUAL_PERIOD_S), *PERIOD_RANGE_S))

    @property
    def _valid_for(self) -> float:
        return 2 * self._period + LATE_STEP_S

    def _checked_time(self, seen: Interpretation | None, now: float | None) -> float:
        if now is None:
            if seen is None:
                raise ArmsightError("A step needs a frame or the time now. Give one of them.")
            now = seen.time
        if not (math.isfinite(now) and now >= self._time):
            raise ArmsightError(f"The time {now} s does not follow {self._time} s. Give each step a later time.")
        if seen is not None and seen.time > now + CLOCK_SLACK_S:
            raise ArmsightError(
                f"The frame's time is {seen.time - now:.3f} s after the time now. Use one clock for both."
            )
        return now

    def _advance(self, time: float) -> float:
        """Let the last command act until now, or until it ran out, and give for how long it acted."""
        elapsed = time - self._time
        acted = min(elapsed, self._valid_for)
        if acted < elapsed < math.inf:
            self._response.advance(self._time + acted, acted * self._velocity)
            self._velocity = np.zeros_like(self._velocity)
        self._response.advance(time, acted * self._velocity)
        self._time = time
        if elapsed == math.inf:
            return FIRST_PERIOD_S
        if elapsed:
            self._intervals.append(elapsed)
        return acted

    def _trouble(self, seen: Interpretation | None, now: float | None) -> str:
        """Tell why the arm must not be steered by this interpretation, if there is a reason."""
        if seen is None:
            return "No picture has come."
        if seen.status != "tracking" or seen.posture is None:
            return seen.reason or "The arm is lost."
        if now is None and seen is self._seen:
            return "The picture is stale: it is the same as in the last step."
        if now is not None and now - seen.time > self._bounds.max_age:
            return (
                f"The picture is stale: it is {now - seen.time:.2f} s old, and `max_age` is {self._bounds.max_age:g} s."
            )
        return ""

    def _observe(self, seen: Interpretation | None) -> float:
        """Learn from a new picture. Give the time since the last, or zero if it is not new."""
        if seen is None:
            return 0.0
        last_time = self._seen.time if self._seen else seen.time - USUAL_PERIOD_S
        if seen.time < last_time:
            raise ArmsightError(f"The frame at {seen.time} s follows one at {last_time} s. Give them in order of time.")
        self._seen = seen
        if seen.time > last_time:
            self._response.observe(seen.time, seen.posture)
        return seen.time - last_time

    def _guidance(
        self,
        state: State,
        reason: str,
        destination: Destination | None,
        posture: Posture | None,
        seen: Interpretation | None,
    ) -> Guidance:
        miss: Array = np.full(2, math.nan)
        deviation = math.nan
        if posture is not None:
            linear = self._arm.tool_jacobian(posture.joints)[:3]
            deviation = math.sqrt(abs(np.trace(linear @ posture.covariance @ linear.T)))
            miss = destination.miss(posture.joints) if destination else miss
        ahead = self._response.motors + self._period * self._velocity
        return Guidance(
            state=state,
            reason=reason,
            joint_velocities=dict(zip(self._arm.joint_names, self._velocity.tolist(), strict=True)),
            set_points=self._set_points.at(ahead) if self._set_points else {},
            valid_for=self._valid_for,
            base_from_tool=None if posture is None else self._arm.tool_pose(posture.joints),
            error=float(miss[0]),
            angle_error=float(miss[1]),
            deviation=deviation,
            goal=destination.point if destination else None,
            path=self._move.path if self._move else np.empty((0, 3)),
            seen=seen,
        )
