"""Follow the arm from frame to frame, find it when there is nothing to follow, and say when it cannot be seen."""

from collections import deque
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from armsight.geometry.arm import joint_units
from armsight.perception.acquisition import Acquisition, Ambiguity
from armsight.perception.checks.frame_check import DARK, KNOCKED, CheckedFrame, FrameCheck
from armsight.perception.checks.freeze import Freeze, Liveness, Pace
from armsight.perception.checks.misfit import Misfit
from armsight.perception.conditions import Conditions
from armsight.perception.link_estimates import link_estimates
from armsight.perception.model import PerceptionModel
from armsight.perception.snakes.snakes import FramePyramid, Prior, RenderedOutline, SnakeFit
from armsight.values import Array, LinkEstimate, Posture

FOUND, SUPPORTED, DOUBTFUL = 0.72, 0.55, 0.85
"""Shares of the support that was usual in teaching. It takes more to begin a track than to keep one."""
BETTER = 0.03
"""The gain in support for which a track is given up for another."""
WIDEST_ERROR = 0.02
"""A posture is reported if its tool, or its links on average, are known to within this share of the arm's length."""
MISFIT_LENIENCE = 2.0
"""What misfit adds is a bound on the error, since a hidden link may do no harm. It may be this many times wider."""
REACH_PX = (1.0, 2.5, 6.0)
"""The largest error of a prediction that is left to each level of the scale space."""
LEAP_PX = 2 * REACH_PX[-1]
"""A doubtful fit this far from its prediction has no track to vouch for it, and waits for a search."""
SEARCH_EVERY_S = (0.1, 0.6)
CLEAR_MISFIT = 0.2
OPENING_EVERY_S = 0.3
"""While the model clearly does not fit, another opening of the hand is tried this often."""
OPENINGS = (0.9, 0.1, 0.5)
"""Shares of the gripper's taught travel."""
OPENING_REACH = 0.05
"""In radians: how far the joints may give way to it."""
LONG_GAP_S = 0.9
HABIT_S = 0.5
"""Habit counts once in so long, however many frames there are."""
FAST = 0.07
"""In arm lengths a second."""
UNFOLLOWED_SHARE = 0.1
"""Of a move of the camera or the base that is followed, this much may remain in the arm's place."""

FROZEN = "The picture has stopped changing. Is the stream frozen?"
NOT_FOUND = "The arm is not to be seen. Is it hidden, or out of view?"
UNSURE = "Too little of the arm is in sight to tell its posture."


class TrackResult(NamedTuple):
    belief: Posture | None = None
    """With the filter's own covariance."""
    posture: Posture | None = None
    """With the covariance that is reported: widened to teaching's errors, and by this frame's misfit."""
    links: tuple[LinkEstimate, ...] = ()
    trouble: str = ""
    grip_doubt: float = 0.0
    """How far the misfit may have moved the gripper's joint, beyond its usual error."""


class _Guess(NamedTuple):
    fit: SnakeFit
    covariance: Array
    ambiguity: Ambiguity = Ambiguity()

    @classmethod
    def under(cls, prior: Prior, fit: SnakeFit) -> "_Guess":
        return cls(fit, np.linalg.inv(fit.information + prior.precision))


class Tracker:
    def __init__(self, model: PerceptionModel, *, stills: bool = False, withheld: tuple[int, ...] = ()) -> None:
        self.model = model
        self._stills = stills
        self._baseline = model.camera_model.baseline
        self._snakes = model.camera_model.snakes(model.arm, withheld)
        self._frame_check = FrameCheck(model)
        self._freeze = Freeze(
            model.camera_model.baseline.least_noise,
            (model.camera_model.rectifier.camera.width, model.camera_model.rectifier.camera.height),
        )
        self._misfit = Misfit(model)
        self._liveness: Liveness = "live"
        self._time = self._next_search = self._next_opening = -np.inf
        self._openings = cycle(OPENINGS)
        self._search_pause = SEARCH_EVERY_S[0]
        self._failed_searches = 0
        self._surprise_px = np.inf
        self._is_knocked = False
        self._path: deque[tuple[float, ...]] = deque(maxlen=3)
        self._rendered: RenderedOutline | None = None
        self._slip = self._frame_check.slip
        self._sight = TrackResult()

    @property
    def conditions(self) -> Conditions:
        """Those of the last frame."""
        return Conditions(
            camera_shift_px=self._frame_check.framing.shift_px / self.model.camera_model.rectifier.scale,
            is_knocked=self._is_knocked,
            zoom=self._frame_check.framing.zoom,
            base_shift_px=self._frame_check.slip.shift_px / self.model.camera_model.rectifier.scale,
            is_frozen=self._liveness == "frozen",
            is_still=self._liveness == "still",
            is_repeat=self._liveness == "repeat",
            misfit=self._misfit.overall,
        )

    def see(self, image: Array, time: float, expected: Posture | None) -> TrackResult:
        """Take the next frame, with the posture that is expected in it if there is a track."""
        step = time - self._time
        if self._next_search == np.inf:  # The pause starts now: a live camera has run on during the search.
            self._next_search = time + self._search_pause - (step if step > LONG_GAP_S else min(step, 0.1)) - 1e-3
            self._search_pause = min(1.5 * self._search_pause, SEARCH_EVERY_S[1])
        if self._stills:
            self._next_search = -np.inf
            self._misfit = Misfit(self.model)
            expected = None
        else:
            self._liveness = self._freeze.judge(image, time, self._pace)
        if self._liveness == "frozen" and self._sight.trouble == DARK:  # A covered lens has no noise either.
            self._liveness = "still"
        if self._liveness == "frozen":
            self._path.clear()
            self._sight = TrackResult(trouble=FROZEN)
            return self._sight
        if self._liveness == "repeat":
            return self._repeated(expected)
        self._time = time
        self._sight = self._see(self.model.camera_model.rectifier.rectify(image), step, expected)
        if self._sight.belief is None:
            self._path.clear()
        else:
            self._path.append((time, *self.model.arm.tool_pose(self._sight.belief.joints)[:3, 3]))
            self._freeze.aim([link.contour_px for link in self._sight.links])
        return self._sight

    def _repeated(self, expected: Posture | None) -> TrackResult:
        """The last posture again, less sure by as much as the arm should have moved since. The track coasts."""
        last = self._sight.posture
        if last is None or expected is None:
            return self._sight
        moved = self.model.arm.difference(expected.joints, last.joints)
        covariance = last.covariance + np.outer(moved, moved) + expected.covariance
        return self._sight._replace(belief=expected, posture=Posture(last.joints, covariance))

    @property
    def _pace(self) -> Pace:
        if len(self._path) < 3:
            return Pace()
        steps = np.diff(self._path, axis=0)
        before, last = np.linalg.norm(steps[:, 1:], axis=1) / steps[:, 0]
        return Pace(is_fast=last > FAST * self.model.arm.length, is_slowing=last < 0.75 * before)

    def _see(self, image: Array, step: float, expected: Posture | None) -> TrackResult:
        picture, trouble = self._look(image, closely=self._stills)
        guess = None
        if picture and expected:
            habit = self.model.posture_prior.prior(expected.joints, min(1.0, step / HABIT_S))
            prior = Prior(expected.joints, np.linalg.inv(expected.covariance)).with_(habit)
            guess = self._follow(picture, expected.joints, prior)
            if self._baseline.relative_support(guess.fit) < DOUBTFUL:
                picture, trouble = self._look(image, closely=True)
                guess = picture and self._second_look(picture, guess, prior)
        self._is_knocked = trouble == KNOCKED or (self._is_knocked and picture is None)
        if picture is None:
            self._next_search, self._search_pause = -np.inf, SEARCH_EVERY_S[0]
            return TrackResult(trouble=trouble)
        if guess and not self._is_doubtful(guess.fit):
            self._search_pause = SEARCH_EVERY_S[0]
        elif self._time >= self._next_search:
            guess = self._search(picture, guess)
        elif guess and guess.fit.moved_px > LEAP_PX:
            guess = None
        if guess is None or self._baseline.relative_support(guess.fit) < SUPPORTED:
            return TrackResult(trouble=NOT_FOUND)
        if self._misfit.overall > CLEAR_MISFIT and expected and self._time >= self._next_opening:
            guess = self._other_opening(picture, guess)
        if not self._stills and self._is_convincing(guess.fit):
            self._frame_check.learn(picture, guess.fit.rendered.rendering, self._time)
        return self._report(guess)

    def _look(self, image: Array, *, closely: bool) -> CheckedFrame:
        """Consult the lookout, and give the snakes what it has learned of the background and the base."""
        outlook = self._frame_check.check(image, self._time, closely=closely)
        if self._snakes.background is not self._frame_check.background:
            self._snakes = replace(self._snakes, background=self._frame_check.background)
        if self._slip is not self._frame_check.slip:
            self._slip = self._frame_check.slip
            taught = self.model.camera_model.rectifier.pinhole
            self._snakes = replace(self._snakes, camera=taught.posed(taught.pose @ self._slip.taught_from_base))
        return outlook

    def _report(self, guess: _Guess) -> TrackResult:
        fit = guess.fit
        uncertainty = self.model.uncertainty
        self._misfit.observe(fit, self._time)
        doubt = self._misfit.covariance(fit, self._warp_doubt_px)
        unseen = uncertainty.widen(guess.covariance) if self._stills else uncertainty.left_open(guess.covariance)
        judged = unseen + doubt / MISFIT_LENIENCE**2
        if self._spread(fit.joints, judged, guess.ambiguity) > WIDEST_ERROR * self.model.arm.length:
            return TrackResult(trouble=UNSURE)
        belief = Posture(fit.joints, guess.covariance + guess.ambiguity.covariance / uncertainty.scale)
        usual = Posture(fit.joints, uncertainty.widen(belief.covariance))
        posture = Posture(fit.joints, usual.covariance + doubt)
        gripper = self.model.arm.gripper
        return TrackResult(
            belief=belief,
            posture=posture,
            links=link_estimates(self.model, self._snakes.camera, fit, self._frame_check.framing),
            grip_doubt=0.0 if gripper is None else 2 * float(posture.deviations[gripper] - usual.deviations[gripper]),
        )

    @property
    def _warp_doubt_px(self) -> float:
        """A camera seldom only turns or zooms, and one picture shows only a part of how a base has moved."""
        framing = self._frame_check.framing
        turn_px = max(framing.shift_px - self._baseline.wobble_px, 0.0)
        zoom_px = abs(framing.zoom - 1) * self.model.camera_model.rectifier.pinhole.width / 4
        return UNFOLLOWED_SHARE * (turn_px + zoom_px + self._slip.shift_px)

    def _follow(self, picture: FramePyramid, start: Array, prior: Prior) -> _Guess:
        """Begin as coarsely as the last predictions were wrong. The finest level alone serves if it barely moves."""
        coarsest = int(np.searchsorted(REACH_PX, self._surprise_px))
        fit = self._snakes.settle(picture, start, prior, range(coarsest, -1, -1), self._rendered)
        if coarsest == 0 and (fit.moved_px > REACH_PX[0] or self._is_doubtful(fit)):
            fit = self._snakes.settle(picture, start, prior, (1, 0), fit.rendered)
        self._rendered = fit.rendered
        self._surprise_px = max(fit.moved_px, 0.8 * min(self._surprise_px, 10.0))
        return _Guess.under(prior, fit)

    def _second_look(self, picture: FramePyramid, guess: _Guess, prior: Prior) -> _Guess:
        loose = Prior(prior.joints, prior.precision / 16)
        other = self._snakes.settle(picture, prior.joints, loose, (3, 2, 2, 1, 0))
        return _Guess.under(loose, other) if other.mean_support > guess.fit.mean_support + BETTER else guess

    def _other_opening(self, picture: FramePyramid, guess: _Guess) -> _Guess:
        """Try the next of a few taught openings. Thin fingers that open fast can leave their snakes behind."""
        gripper = self.model.arm.gripper
        self._next_opening = self._time + OPENING_EVERY_S
        if gripper is None:
            return guess
        taught = self.model.posture_prior.examples[:, gripper]
        start = guess.fit.joints.copy()
        start[gripper] = taught.min() + next(self._openings) * np.ptp(taught)
        near = Prior(start, np.diag((OPENING_REACH * joint_units(self.model.arm)) ** -2))
        prior = self.model.posture_prior.prior(start).with_(near)
        other = self._snakes.settle(picture, start, prior, (1, 0, 0))
        gain = self._baseline.relative_support(other) - self._baseline.relative_support(guess.fit)
        return _Guess.under(prior, other) if gain > BETTER else guess

    def _search(self, picture: FramePyramid, guess: _Guess | None) -> _Guess | None:
        self._next_search = np.inf
        acquisition = Acquisition(self.model, self._snakes, picture, thorough=self._stills)
        found = acquisition.find(seed=self._failed_searches, far=guess is None)
        self._failed_searches = 0 if self._stills or self._is_convincing(found) else self._failed_searches + 1
        if not self._is_convincing(found) or (
            guess and acquisition.merit(found) < acquisition.merit(guess.fit) + BETTER
        ):
            return guess
        self._surprise_px = np.inf
        guess = _Guess.under(self.model.posture_prior.prior(found.joints), found)
        return guess._replace(ambiguity=acquisition.ambiguity(found.joints))

    def _is_doubtful(self, fit: SnakeFit) -> bool:
        return self._baseline.relative_support(fit) < DOUBTFUL or not all(
            self._baseline.supported_links(fit, self.model.arm.chain).values()
        )

    def _is_convincing(self, fit: SnakeFit) -> bool:
        """With no track behind it, nothing else vouches for the last link in view."""
        links = list(self._baseline.supported_links(fit, self.model.arm.chain).values())
        return self._baseline.relative_support(fit) >= FOUND and all(links[-1:])

    def _spread(self, joints: Array, covariance: Array, ambiguity: Ambiguity) -> float:
        """The deviation of the tool's place, or the mean one of the links' places if that is smaller."""
        arm = self.model.arm
        links = np.array([*arm.chain[1:], arm.tool_link])
        moves = arm.point_jacobians(arm.link_poses(joints), links, np.ascontiguousarray(arm.skeleton(joints)))
        variances = ((moves @ covariance) * moves).sum(axis=(1, 2))
        deviations = np.sqrt(variances.clip(0)) + ambiguity.spreads
        return float(min(deviations.mean(), deviations[-1]))
