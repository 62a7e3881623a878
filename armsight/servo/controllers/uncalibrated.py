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
"""The map is updated only after the features have moved this far, or farther with over half a pixel of noise."""
MAX_SURPRISE = 3
"""Features that move this many times as far as the map predicts have moved by themselves, and teach nothing."""
DAMPING = 1e-3
ROUGH_DAMPING = 0.1
"""A rough map is trusted only in its strong directions."""

STALL_S = 1.0
STALL_SHARE = 0.9
"""The run has stalled if the error does not fall to this share within `STALL_S`."""
NOISE_FLOOR = 1.5
"""An error within this many times the noise of the tolerance is too small to show a stall."""
KNOCK_FACTOR = 1.5
KNOCK_PX = 20
"""An error that grows by that factor and this much more was knocked, and gets its time anew."""
LINGERING = 40.0
"""How long the error may stay near the noise, in smoothing times: 6 s at half a pixel, and longer with more."""
MAX_STALLS = 4
CLEAR_DEVIATIONS = 8.0
"""An error of so many times the noise is no accident of it."""
UNCHANGED = 0.1
"""Two stalls whose errors differ by under this share are at the same place."""

PROBING_SWEEP = 0.1
"""A full probing moves the features by up to this share of the picture."""
LEAST_SHARE = 0.012
"""The smallest probing, as a share of a full one. It is for features at the picture's very edge."""
SHARE_PER_STALL = 0.2
"""Each stall after the first raises the smallest probing by this, since the map may have been too rough."""
ROUGH_SHARE = 0.4
"""A smaller probing gives a rough map, which is good enough to leave the picture's edge and no more."""
ENOUGH_ROOM = 0.9
"""A rough map is probed again once this share of a full probing fits the picture."""
TELLING_SHARE = 0.5
"""A larger probing than this must show in live features."""
DRIFT_DEVIATIONS = 1.5
"""Features that miss the probed map by this many times their noise are moving by themselves."""


class Uncalibrated(Controller):
    """Servoing by an estimated image Jacobian G: q' = -gain G^+ e, for the feature error e.

    G is first measured by probing, which is a small swing of each joint, and is then updated online. With
    V = e'e / 2 and the true Jacobian J, V' = -gain e' J G^+ e, which is negative while G is near enough to J. When V
    stalls, the law probes again. The camera may be in the hand or fixed. Without the joints' positions, the law adds
    up its own commands.
    """

    def __init__(self, task: Task, estimator: Estimator) -> None:
        super().__init__(task)
        self.estimator = estimator
        self.mode = "probing"
        self.delay = 0.0
        """How far the features lag behind the joints, as the last probing found."""
        self._links = self._commanded
        self._history = ProbeHistory()
        self._probe: Probe | None = None
        self._rough = False
        self._stalls = 0
        self._stalled_px = math.inf
        self._answers = -1
        """How often the features had answered when the last probing ended."""
        self._updated_joints = self._commanded
        self._updated_features = task.goal_px.ravel()
        """Both as they were at the map's last update."""
        self._milestone_time = 0.0
        self._milestone_px = math.inf
        """When the error last fell or was knocked, and what it was then."""
        self._lingering_since = 0.0

    def _velocity(self, seen: Observation) -> Array:
        commanded = self._commanded
        if not self._strays.has_begun:
            return np.zeros_like(commanded)
        self._history.add(seen.time, commanded if seen.joints is None else seen.joints, seen.features.ravel())
        if self._rough and self._room(seen) > ENOUGH_ROOM:
            self.mode = "probing"
        if self.mode == "probing":
            if self._probe is None:
                share = max(self._room(seen), LEAST_SHARE, SHARE_PER_STALL * (self._stalls - 1))
                self._probe = Probe(seen.time, commanded, self.task.max_speeds, self._limits[1], share)
            velocity = self._probe.velocity(seen.time, commanded)
            if velocity is not None:
                return velocity
            self._begin(self._probe, seen)
        self._history.forget_before(seen.time - 2 * MAX_DELAY_S)
        motors = self._history.joints_at(seen.time - self.delay)
        self._links = motors if self._plays is None else follow(self._links, motors, self._plays)
        self._learn(self._links, seen.features.ravel())
        error = (self.task.goal_px - seen.features).ravel()
        damping = ROUGH_DAMPING if self._rough else DAMPING
        return self.task.gain * least_squares(self._jacobian(seen), error, damping)

    def _jacobian(self, seen: Observation) -> Array:
        return without_self_motion(self.estimator.jacobian, self.estimator.jacobian)

    def _begin(self, probe: Probe, seen: Observation) -> None:
        """Starts to servo with what the probing found."""
        fit = self._history.fit(probe.began)
        self._probe = None
        is_drifting = fit.miss_px > DRIFT_DEVIATIONS * fit.noise_px
        has_not_answered = self._leash.answers == self._answers
        if not fit.is_answer and (is_drifting or probe.share > TELLING_SHARE or has_not_answered):
            raise Halt(
                "stalled",
                "The features did not follow the probing. Check that the camera is not frozen, that the target is at "
                "rest, and that the arm obeys the velocities.",
            )
        self._answers = self._leash.answers
        self._plays = fit.plays if fit.plays.any() else None
        self._links = fit.links
        self._moved = self._commanded + fit.links - self._history.joints_at(seen.time - fit.delay)
        self._updated_joints = fit.links
        self._updated_features = seen.features.ravel()
        self.estimator.start(fit.jacobian, fit.links, fit.noise_px)
        self.mode = "servoing"
        self.delay = fit.delay
        self.latency = max(self.latency, fit.delay)
        self._rough = probe.share < ROUGH_SHARE and self._stalls < 2
        self._lingering_since = seen.time
        self._milestone_time = seen.time
        self._milestone_px = seen.error_px

    def _learn(self, joints: Array, features: Array) -> None:
        """Updates the map once the features have moved well beyond their noise, unless by themselves."""
        step = joints - self._updated_joints
        change = features - self._updated_features
        expected = self.estimator.jacobian @ step
        moved = math.sqrt(change @ change)
        foreseen = math.sqrt(expected @ expected)
        if max(moved, foreseen) < DEAD_BAND_PX * max(1, 2 * self.estimator.noise_px):
            return
        if moved < MAX_SURPRISE * foreseen:
            self.estimator.update(step, change)
        self._updated_joints = joints
        self._updated_features = features

    def _stalled(self, seen: Observation) -> bool:
        """Whether the error, while above the noise, took too long to fall by a tenth. A knock restarts the clock."""
        floor_px = self.task.tolerance_px + NOISE_FLOOR * self.estimator.noise_px
        fallen_px = max(STALL_SHARE * self._milestone_px, floor_px)
        knocked_px = KNOCK_FACTOR * self._milestone_px + KNOCK_PX
        if not fallen_px <= seen.error_px <= knocked_px or self._leash.is_in_doubt:
            self._milestone_time = seen.time
            self._milestone_px = seen.error_px
        if self._arrival.has_converged:
            self._stalls = 0
        patience = STALL_S
        if self._plays is not None:
            patience += min(2 * BACKLASH_PX_S / max(seen.error_px, self.task.tolerance_px), LONGEST_SPAN_S)
        return seen.time - self._milestone_time > patience * self._slowness

    def _lingers(self, seen: Observation) -> bool:
        """Whether the error has long been too near the noise to show a stall, and yet the arm has not come to rest."""
        if not self._arrival.smoothing or self._arrival.is_resting:
            self._lingering_since = seen.time
        patience = LINGERING * self._arrival.smoothing
        return seen.time - self._lingering_since > patience * self._slowness

    def _runs_away(self, seen: Observation) -> bool:
        """A map that makes things worse is probed again, like one that stalls, before it is given up."""
        if super()._runs_away(seen) or self._stalled(seen) or self._lingers(seen):
            self._give_up(seen)
        return False

    def _give_up(self, seen: Observation) -> None:
        """Probes again. A try counts twice if a full probing has left a clear error where it was."""
        is_clear = seen.error_px > CLEAR_DEVIATIONS * self.estimator.noise_px
        is_unchanged = abs(seen.error_px - self._stalled_px) < UNCHANGED * seen.error_px
        self._stalls += 2 if is_clear and is_unchanged and not self._rough else 1
        self._stalled_px = seen.error_px
        if self._stalls > MAX_STALLS or (self._near_limit and is_unchanged):
            super()._give_up(seen)
        self.mode = "probing"

    def _room(self, seen: Observation) -> float:
        """The share of a full probing that keeps the features in the picture."""
        if self.task.picture_px is None:
            return 1.0
        margin = min(seen.features.min(), (self.task.picture_px - seen.features).min() - 1)
        return min(margin / (PROBING_SWEEP * max(self.task.picture_px)), 1.0)
