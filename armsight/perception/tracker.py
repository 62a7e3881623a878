"""Follow the arm from frame to frame, find it when there is nothing to follow, and say when it cannot be seen.

This is the arm's side: the track, its prior and its uncertainty. What belongs to a camera is in `CameraTracker`.
"""

import math
from collections import deque
from dataclasses import replace
from itertools import cycle, pairwise
from typing import NamedTuple

import numpy as np

from armsight.geometry.arm import joint_units
from armsight.geometry.matrices import inverse
from armsight.geometry.position_std import position_std
from armsight.perception.acquisition import Acquisition, Ambiguity
from armsight.perception.camera_tracker import DOUBTFUL, REACH_PX, SUPPORTED, CameraTracker
from armsight.perception.checks.frame_check import DARK, STRANGE
from armsight.perception.checks.freeze import Pace
from armsight.perception.conditions import Conditions
from armsight.perception.detection.schedule import RetrySchedule, SearchSchedule
from armsight.perception.evidence import Evidence, Likelihood
from armsight.perception.frame.pyramid import FramePyramid
from armsight.perception.hand.sight import HandSight
from armsight.perception.model import PerceptionModel
from armsight.perception.snakes.fit import SnakeFit
from armsight.perception.snakes.update import Prior
from armsight.perception.uncertainty import WIDEST_ERROR
from armsight.values import Array, LinkEstimate, Posture

BETTER = 0.03
"""The gain in support for which a track is given up for another."""
MISFIT_LENIENCE = 2.0
"""What misfit adds is a bound on the error, since a hidden link may do no harm. It may be this many times wider."""
LEAP_PX = 2 * REACH_PX[-1]
"""A doubtful fit this far from its prediction is not confirmed by the track, and waits for a search."""
RETRY_WIDENING = 4
"""A doubtful fit is tried again with a prior this many times as wide, in case the prediction held it back."""
CLEAR_MISFIT = 0.2
OPENING_EVERY_S = 0.3
"""While the hand's misfit is above `CLEAR_MISFIT`, another opening of the hand is tried this often."""
OPENINGS = (0.9, 0.1, 0.5)
"""Shares of the gripper's taught travel."""
OPENING_STD = 0.05
"""In radians: how far the joints may give way to another opening."""
MOVED_WOBBLES = 2.0
"""A camera has moved if its shift is this many times the largest of teaching, and over a pixel."""
FAST = 0.07
"""In arm lengths a second. No tool stops from this speed within a frame."""
SLOWING = 0.75
"""A tool is slowing if its speed is under this share of the speed a frame earlier."""

FROZEN = "The picture has stopped changing. Is the stream frozen?"
NOT_FOUND = "The arm is not to be seen. Is it hidden, or out of view?"
UNSURE = "Too little of the arm is in sight to tell its posture."


class TrackResult(NamedTuple):
    """What the tracker made of one frame."""

    belief: Posture | None = None
    """The posture with the filter's own covariance, to predict from."""
    posture: Posture | None = None
    """The posture with the covariance that is reported: widened to teaching's errors, and by this frame's misfit."""
    links: tuple[LinkEstimate, ...] = ()
    trouble: str = ""
    """Why there is no posture."""
    grip_doubt: float = 0.0
    """How far the misfit may have moved the gripper's joint, beyond its usual error."""
    evidence: Evidence | None = None
    """What this frame alone says. It may be worth something beside other cameras' even if there is no posture."""
    hands: tuple[HandSight, ...] = ()
    """What each camera makes of the hand. `with_read_opening` adds it to the posture."""


class _Posterior(NamedTuple):
    fit: SnakeFit
    prior: Prior
    covariance: Array
    ambiguity: Ambiguity = Ambiguity()

    @classmethod
    def of(cls, prior: Prior, fit: SnakeFit) -> "_Posterior":
        return cls(fit, prior, inverse(fit.information + prior.precision))


class Tracker:
    """Turns a stream of frames into postures.

    Args:
        model: What was learned in teaching.
        stills: Whether to take each frame alone, with a thorough search and no track.
        withheld: The indices of links that must not be looked at.
    """

    def __init__(self, model: PerceptionModel, *, stills: bool = False, withheld: tuple[int, ...] = ()) -> None:
        self._arm = model.arm
        self._posture_prior = model.posture_prior
        self._uncertainty = model.uncertainty
        self._camera = CameraTracker(model.arm, model.camera_model, model.posture_prior, withheld)
        self._bias_map = model.bias
        self._correction = np.zeros(len(model.arm.joints))
        self._stills = stills
        self._time = -np.inf
        self._searches = SearchSchedule()
        self._retries = RetrySchedule()
        self._failed_searches = 0
        self._openings = cycle(OPENINGS)
        self._next_opening = -np.inf
        self._tool_path: deque[tuple[float, list[float]]] = deque(maxlen=3)
        self._last = TrackResult()

    @property
    def conditions(self) -> Conditions:
        """The conditions under which the last frame was seen."""
        conditions = self._camera.conditions
        return replace(conditions, is_covered=True) if self._last.trouble in (DARK, STRANGE) else conditions

    @property
    def has_moved(self) -> bool:
        """Whether the camera, or the arm's base, is known to stand elsewhere than in teaching."""
        conditions = self._camera.conditions
        is_shifted = conditions.camera_shift_px > MOVED_WOBBLES * self._camera.model.wobble_px + 1
        return is_shifted or conditions.zoom != 1 or conditions.base_shift_px > 0

    def see(self, image: Array, time: float, expected: Posture | None) -> TrackResult:
        """Take the camera's next frame, with the posture that is expected in it if there is a track."""
        interval = time - self._time
        self._searches.next_frame(time, interval)
        if self._stills:
            self._searches.reset()
            self._camera.misfit.reset()
            expected = None
        else:
            liveness = self._camera.judge_liveness(image, time, self._pace)
            if liveness == "frozen":
                return self._remember(TrackResult(trouble=FROZEN))
            if liveness == "repeat":
                return self._repeated(expected)
        self._time = time
        return self._remember(self._track(image, interval, expected))

    def _remember(self, result: TrackResult) -> TrackResult:
        self._last = result
        if result.belief is None:
            self._tool_path.clear()
        else:
            self._tool_path.append((self._time, self._arm.tool_point(result.belief.joints).tolist()))
        return result

    def _repeated(self, expected: Posture | None) -> TrackResult:
        """Give the last posture again, less sure by as much as the arm should have moved since. The track coasts."""
        last = self._last.posture
        if last is None or expected is None:
            return self._last
        moved = self._arm.difference(expected.joints, last.joints)
        covariance = last.covariance + np.outer(moved, moved) + expected.covariance
        return self._last._replace(belief=expected, posture=Posture(last.joints, covariance))

    @property
    def _pace(self) -> Pace:
        if len(self._tool_path) < 3:
            return Pace()
        earlier_speed, speed = (
            math.dist(place, later_place) / (later - time)
            for (time, place), (later, later_place) in pairwise(self._tool_path)
        )
        return Pace(is_fast=speed > FAST * self._arm.length, is_slowing=speed < SLOWING * earlier_speed)

    def _track(self, image: Array, interval: float, expected: Posture | None) -> TrackResult:
        camera = self._camera
        if expected and self._bias_map:
            expected = Posture(expected.joints - self._correction, expected.covariance)
        rectified = camera.model.rectifier.rectify(image)
        frame, trouble = camera.check(rectified, self._time, closely=self._stills)
        posterior = None
        if frame and expected:
            prior = self._posture_prior.with_prediction(expected, interval)
            posterior = _Posterior.of(prior, camera.follow(frame, expected.joints, prior))
            support = camera.support(posterior.fit)
            if self._retries.is_due(self._time, support, support < DOUBTFUL):
                frame, trouble = camera.check(rectified, self._time, closely=True)
                posterior = self._retry(frame, posterior, prior) if frame else None
        if frame is None:
            self._searches.reset()
            return TrackResult(trouble=trouble)
        posterior = self._search_if_doubtful(frame, posterior)
        if posterior is None or camera.support(posterior.fit) < SUPPORTED:
            return TrackResult(trouble=NOT_FOUND)
        if camera.misfit.of_hand > CLEAR_MISFIT and expected and self._time >= self._next_opening:
            posterior = self._try_other_opening(frame, posterior)
        if not self._stills:
            camera.learn_scene(frame, posterior.fit, self._time)
        camera.observe_misfit(frame, posterior.fit)
        return self._report(posterior)

    def _retry(self, frame: FramePyramid, current: _Posterior, prior: Prior) -> _Posterior:
        """Settle again from the coarsest level under a wider prior, and keep the better fit."""
        wide = Prior(prior.joints, prior.precision / RETRY_WIDENING**2)
        other = self._camera.snakes.settle(frame, prior.joints, wide, (3, 2, 2, 1, 0))
        return _Posterior.of(wide, other) if other.mean_support > current.fit.mean_support + BETTER else current

    def _search_if_doubtful(self, frame: FramePyramid, current: _Posterior | None) -> _Posterior | None:
        if current and not self._camera.is_doubtful(current.fit):
            self._searches.shorten()
            return current
        if self._searches.is_due(self._time, bool(current and self._camera.support(current.fit) >= SUPPORTED)):
            return self._search(frame, current)
        if current and current.fit.moved_px > LEAP_PX:
            return None
        return current

    def _search(self, frame: FramePyramid, current: _Posterior | None) -> _Posterior | None:
        """Search the whole frame, and begin a new track if that finds a convincing fit that beats the current one."""
        camera = self._camera
        self._searches.searched()
        acquisition = Acquisition(camera.model, camera.snakes, self._posture_prior, frame, thorough=self._stills)
        if not self._searches.is_worthwhile(self._time, acquisition.news(current.fit if current else None)):
            return current
        found = acquisition.find(seed=self._failed_searches, far=current is None)
        if not camera.is_convincing(found):
            self._failed_searches = 0 if self._stills else self._failed_searches + 1
            return current
        self._failed_searches = 0
        if current and acquisition.merit(found) < acquisition.merit(current.fit) + BETTER:
            return current
        camera.begin_track()
        posterior = _Posterior.of(self._posture_prior.gaussian(found.joints), found)
        return posterior._replace(ambiguity=acquisition.ambiguity(found.joints))

    def _try_other_opening(self, frame: FramePyramid, current: _Posterior) -> _Posterior:
        """Try the next of a few taught openings. Thin fingers that open fast can leave their snakes behind."""
        gripper = self._arm.gripper
        self._next_opening = self._time + OPENING_EVERY_S
        if gripper is None:
            return current
        taught = self._posture_prior.examples[:, gripper]
        start = current.fit.joints.copy()
        start[gripper] = taught.min() + next(self._openings) * np.ptp(taught)
        near = Prior.independent(start, OPENING_STD * joint_units(self._arm))
        prior = self._posture_prior.gaussian(start).times(near)
        other = self._camera.snakes.settle(frame, start, prior, (1, 0, 0))
        gain = self._camera.support(other) - self._camera.support(current.fit)
        return _Posterior.of(prior, other) if gain > BETTER else current

    def _report(self, posterior: _Posterior) -> TrackResult:
        """Give the posture with its covariances, unless the frame leaves it too uncertain."""
        fit, prior, covariance, ambiguity = posterior
        uncertainty = self._uncertainty
        links = self._camera.locate_links(fit)
        if self._bias_map:
            self._correction = self._bias_map.at(self._arm, fit.joints)
        joints = self._arm.within_limits(fit.joints + self._correction)
        hand = self._camera.look_at_hand(fit, self._time)
        belief = Posture(joints, covariance + ambiguity.covariance / uncertainty.scale)
        usual = Posture(joints, uncertainty.widen(belief.covariance))
        extra = self._camera.extra_covariance(fit, usual.covariance)
        # At the posterior's peak, the frame pulls just as hard as the prior does.
        likelihood = Likelihood(joints, fit.information, prior.precision @ (fit.joints - prior.joints))
        evidence = Evidence(
            likelihood=likelihood, doubt=extra + ambiguity.covariance, support=self._camera.support(fit)
        )
        posture = Posture(joints, usual.covariance + extra)
        gripper = self._arm.gripper
        grip_doubt = 0.0 if gripper is None else 2 * float(posture.deviations[gripper] - usual.deviations[gripper])
        result = TrackResult(links=links, grip_doubt=grip_doubt, evidence=evidence, hands=(hand,))

        unseen = uncertainty.widen(covariance) if self._stills else uncertainty.left_open(covariance)
        std = position_std(self._arm, fit.joints, unseen + extra / MISFIT_LENIENCE**2, ambiguity.position_std)
        if std > WIDEST_ERROR * self._arm.length:
            return result._replace(trouble=UNSURE)
        return result._replace(belief=belief, posture=posture)
