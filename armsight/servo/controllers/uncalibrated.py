"""Servoing with no camera parameters, hand-eye pose, depth or kinematics."""

import math

import numpy as np

from armsight.servo.controller import Controller, Halt, Observation
from armsight.servo.estimators.estimator import Estimator
from armsight.servo.motion import least_squares, without_self_motion
from armsight.servo.probe import MAX_DELAY_S, Probe, Track
from armsight.servo.task import Task
from armsight.values import Array

DEAD_BAND_PX = 8.0
STALL_S = 1.0
MAX_STALLS = 4
LEAST_SHARE = 0.012


class Uncalibrated(Controller):
    """q' = -gain G^+ e, where G, the map from joint velocity to feature velocity, is probed and then estimated online.

    With V = e'e / 2 and the true map J, V' = -gain e' J G^+ e, which is negative while G is near enough to J.
    When V stalls, it probes again. The camera may be in the hand or fixed. Without the joints' positions it adds up
    its own commands.
    """

    def __init__(self, task: Task, estimator: Estimator) -> None:
        super().__init__(task)
        self.estimator = estimator
        self.mode = "probing"
        self.delay = 0.0
        """How far the features lag behind the joints, as the last probing found."""
        self._track = Track()
        self._probe: Probe | None = None
        self._rough = False
        self._stalls = 0
        self._last = (math.nan, np.zeros(len(task.max_speeds)))
        self._commanded = np.zeros(len(task.max_speeds))
        self._anchor = (self._commanded, task.goal_px.ravel())
        self._milestone = (0.0, math.inf)

    def _sent(self, time: float, velocity: Array) -> None:
        if not math.isnan(self._last[0]):
            self._commanded = self._position(time)
        self._last = (time, velocity)

    def _position(self, time: float) -> Array:
        since, velocity = self._last
        return self._commanded if math.isnan(since) else self._commanded + velocity * (time - since)

    def _velocity(self, seen: Observation) -> Array:
        commanded = self._position(seen.time)
        self._track.add(seen.time, commanded if seen.joints is None else seen.joints, seen.features.ravel())
        if self._rough and self._room(seen) > 0.9:
            self.mode = "probing"
        if self.mode == "probing":
            if self._probe is None:
                share = max(self._room(seen), 0.2 * (self._stalls - 1))
                self._probe = Probe(seen.time, commanded, self.task.max_speeds, share)
            if (velocity := self._probe.velocity(seen.time, commanded)) is not None:
                return velocity
            self._begin(self._probe, seen)
        self._track.forget_before(seen.time - 2 * MAX_DELAY_S)
        self._learn(self._track.joints_at(seen.time - self.delay), seen.features.ravel())
        error = (self.task.goal_px - seen.features).ravel()
        jacobian = without_self_motion(self.estimator.jacobian, self.estimator.jacobian)
        return self.task.gain * least_squares(jacobian, error, 0.1 if self._rough else 1e-3)

    def _begin(self, probe: Probe, seen: Observation) -> None:
        fit = self._track.fit(probe.began)
        if probe.share > 0.5 and fit.motion_px < 1.5 * fit.noise_px + 0.05:
            raise Halt("diverging", "Probing did not move the features. Check that the arm obeys the velocities.")
        self._anchor = (self._track.joints_at(seen.time - fit.delay), seen.features.ravel())
        self.estimator.start(fit.jacobian, self._anchor[0], fit.noise_px)
        self.mode, self.delay, self._probe = "servoing", fit.delay, None
        self._rough = probe.share < 0.4 and self._stalls < 2  # Good enough to leave the picture's edge, no more.
        self._milestone = (seen.time, seen.error_px)

    def _learn(self, joints: Array, features: Array) -> None:
        """Update once the features have moved well beyond their noise, unless they moved by themselves."""
        step, change = joints - self._anchor[0], features - self._anchor[1]
        expected = self.estimator.jacobian @ step
        moved, foreseen = math.sqrt(change @ change), math.sqrt(expected @ expected)
        if max(moved, foreseen) < DEAD_BAND_PX * max(1, 2 * self.estimator.noise_px):
            return
        if moved < 3 * foreseen:
            self.estimator.update(step, change)
        self._anchor = (joints, features)

    def _stalled(self, seen: Observation) -> bool:
        """Whether the error, while above the noise, took too long to fall by a tenth. A knock restarts the clock."""
        _, error_px = self._milestone
        floor_px = self.task.tolerance_px + 1.5 * self.estimator.noise_px
        if not max(0.9 * error_px, floor_px) <= seen.error_px <= 1.5 * error_px + 20:
            self._milestone = (seen.time, seen.error_px)
        if seen.error_px < floor_px:
            self._stalls = 0
        return seen.time - self._milestone[0] > STALL_S * max(1, 1.5 / self.task.gain)

    def _runs_away(self, seen: Observation) -> bool:
        """A map that makes things worse is probed again, like one that stalls, before it is given up."""
        if super()._runs_away(seen) or self._stalled(seen):
            self.mode, self._stalls = "probing", self._stalls + 1
        if self._stalls > MAX_STALLS:
            raise Halt("diverging", "The error does not fall, even after probing again. Is the goal within reach?")
        return False

    def _room(self, seen: Observation) -> float:
        """The share of a full probing that keeps the features in the picture, which it moves by up to a tenth."""
        if self.task.picture_px is None:
            return 1.0
        margin = min(seen.features.min(), (self.task.picture_px - seen.features).min() - 1)
        return min(max(margin / (0.1 * max(self.task.picture_px)), LEAST_SHARE), 1.0)
