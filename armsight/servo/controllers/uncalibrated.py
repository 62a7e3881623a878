"""Servoing with no camera parameters, hand-eye pose, depth or kinematics."""

import math

import numpy as np

from armsight.servo.backlash import follow
from armsight.servo.controller import Controller, Halt, Observation
from armsight.servo.estimators.estimator import Estimator
from armsight.servo.estimators.probe import MAX_DELAY_S, Probe, ProbeHistory
from armsight.servo.guards.headway import BACKLASH_PX_S, LONGEST_SPAN_S
from armsight.servo.motion import least_squares, without_self_motion
from armsight.servo.task import Task
from armsight.values import Array

DEAD_BAND_PX = 8.0
STALL_S = 1.0
LINGERING = 40.0
"""In smoothing times: 6 s at half a pixel of noise, and longer with more."""
MAX_STALLS = 4
CLEAR_DEVIATIONS = 8.0
"""An error of so many times the noise is no accident of it."""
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
        self._links = self._commanded
        self._track = ProbeHistory()
        self._probe: Probe | None = None
        self._rough = False
        self._stalls = 0
        self._stalled_px = math.inf
        self._answers = -1
        """How often the features had answered when the last probing ended."""
        self._anchor = (self._commanded, task.goal_px.ravel())
        self._milestone = (0.0, math.inf)
        self._lingering_since = 0.0

    def _velocity(self, seen: Observation) -> Array:
        commanded = self._commanded
        if not self._strays.has_begun:
            return np.zeros_like(commanded)
        self._track.add(seen.time, commanded if seen.joints is None else seen.joints, seen.features.ravel())
        if self._rough and self._room(seen) > 0.9:
            self.mode = "probing"
        if self.mode == "probing":
            if self._probe is None:
                share = max(self._room(seen), LEAST_SHARE, 0.2 * (self._stalls - 1))
                self._probe = Probe(seen.time, commanded, self.task.max_speeds, self._limits[1], share)
            if (velocity := self._probe.velocity(seen.time, commanded)) is not None:
                return velocity
            self._begin(self._probe, seen)
        self._track.forget_before(seen.time - 2 * MAX_DELAY_S)
        self._links = follow(self._links, self._track.joints_at(seen.time - self.delay), self.plays)
        self._learn(self._links, seen.features.ravel())
        error = (self.task.goal_px - seen.features).ravel()
        return self.task.gain * least_squares(self._jacobian(seen), error, 0.1 if self._rough else 1e-3)

    def _jacobian(self, seen: Observation) -> Array:
        return without_self_motion(self.estimator.jacobian, self.estimator.jacobian)

    def _begin(self, probe: Probe, seen: Observation) -> None:
        """Starts to servo with what the probing found."""
        fit = self._track.fit(probe.began)
        self._probe = None
        is_drifting = fit.miss_px > 1.5 * fit.noise_px
        if not fit.is_answer and (is_drifting or probe.share > 0.5 or self._leash.answers == self._answers):
            raise Halt(
                "stalled",
                "The features did not follow the probing. Check that the camera is not frozen, that the target is at "
                "rest, and that the arm obeys the velocities.",
            )
        self._answers = self._leash.answers
        self.plays = fit.plays
        self._links = fit.links
        self._moved = self._commanded + fit.links - self._track.joints_at(seen.time - fit.delay)
        self._anchor = (fit.links, seen.features.ravel())
        self.estimator.start(fit.jacobian, self._anchor[0], fit.noise_px)
        self.mode = "servoing"
        self.delay = fit.delay
        self.latency = max(self.latency, fit.delay)
        self._rough = probe.share < 0.4 and self._stalls < 2  # Good enough to leave the picture's edge, no more.
        self._lingering_since = seen.time
        self._milestone = (seen.time, seen.error_px)

    def _learn(self, joints: Array, features: Array) -> None:
        """Update once the features have moved well beyond their noise, unless they moved by themselves."""
        step = joints - self._anchor[0]
        change = features - self._anchor[1]
        expected = self.estimator.jacobian @ step
        moved = math.sqrt(change @ change)
        foreseen = math.sqrt(expected @ expected)
        if max(moved, foreseen) < DEAD_BAND_PX * max(1, 2 * self.estimator.noise_px):
            return
        if moved < 3 * foreseen:
            self.estimator.update(step, change)
        self._anchor = (joints, features)

    def _stalled(self, seen: Observation) -> bool:
        """Whether the error, while above the noise, took too long to fall by a tenth. A knock restarts the clock."""
        _, error_px = self._milestone
        floor_px = self.task.tolerance_px + 1.5 * self.estimator.noise_px
        is_unchanged = max(0.9 * error_px, floor_px) <= seen.error_px <= 1.5 * error_px + 20
        if not is_unchanged or self._leash.is_in_doubt:
            self._milestone = (seen.time, seen.error_px)
        if self._arrival.has_converged:
            self._stalls = 0
        patience = STALL_S
        if self.plays.any():
            patience += min(2 * BACKLASH_PX_S / max(seen.error_px, self.task.tolerance_px), LONGEST_SPAN_S)
        return seen.time - self._milestone[0] > patience * max(1, Task.gain / self.task.gain)

    def _lingers(self, seen: Observation) -> bool:
        """Whether the error has long been too near the noise to show a stall, and yet the arm has not come to rest."""
        if not self._arrival.smoothing or self._arrival.is_resting:
            self._lingering_since = seen.time
        patience = LINGERING * self._arrival.smoothing
        return seen.time - self._lingering_since > patience * max(1, Task.gain / self.task.gain)

    def _runs_away(self, seen: Observation) -> bool:
        """A map that makes things worse is probed again, like one that stalls, before it is given up."""
        if super()._runs_away(seen) or self._stalled(seen) or self._lingers(seen):
            self._give_up(seen)
        return False

    def _give_up(self, seen: Observation) -> None:
        """Probes again. A try counts twice if a full probing has left a clear error where it was."""
        is_clear = seen.error_px > CLEAR_DEVIATIONS * self.estimator.noise_px
        is_unchanged = abs(seen.error_px - self._stalled_px) < 0.1 * seen.error_px
        self._stalls += 2 if is_clear and is_unchanged and not self._rough else 1
        self._stalled_px = seen.error_px
        if self._stalls > MAX_STALLS or (self._near_limit and is_unchanged):
            super()._give_up(seen)
        self.mode = "probing"

    def _room(self, seen: Observation) -> float:
        """The share of a full probing that keeps the features in the picture, which it moves by up to a tenth."""
        if self.task.picture_px is None:
            return 1.0
        margin = min(seen.features.min(), (self.task.picture_px - seen.features).min() - 1)
        return min(margin / (0.1 * max(self.task.picture_px)), 1.0)
