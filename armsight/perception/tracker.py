"""Follow the arm from frame to frame, find it when there is nothing to follow, and say when it cannot be seen."""

from collections import deque
from typing import NamedTuple

import numpy as np

from armsight.perception.acquisition import Acquisition, Ambiguity
from armsight.perception.conditions import Conditions
from armsight.perception.freeze import Freeze
from armsight.perception.link_estimates import link_estimates
from armsight.perception.lookout import KNOCKED, Lookout
from armsight.perception.senses import Senses
from armsight.perception.snakes import Drawing, Fit, Picture, Prior
from armsight.values import Array, LinkEstimate, Posture

FOUND, SUPPORTED, DOUBTFUL = 0.72, 0.55, 0.85
"""Shares of the support that was usual in teaching. It takes more to begin a track than to keep one."""
BETTER = 0.03
"""The gain in support for which a track is given up for another."""
WIDEST_ERROR = 0.02
"""A posture is reported if its tool, or its links on average, are known to within this share of the arm's length."""
REACH_PX = (1.0, 2.5, 6.0)
"""The largest error of a prediction that is left to each level of the scale space."""
LEAP_PX = 2 * REACH_PX[-1]
"""A doubtful fit this far from its prediction has no track to vouch for it, and waits for a search."""
SEARCH_EVERY_S = (0.1, 0.6)
LONG_GAP_S = 0.9
HABIT_S = 0.5
"""Habit counts once in so long, however many frames there are."""
FAST = 0.07
"""In arm lengths a second."""

FROZEN = "The picture has stopped changing. Is the stream frozen?"
NOT_FOUND = "The arm is not to be seen. Is it hidden, or out of view?"
UNSURE = "Too little of the arm is in sight to tell its posture."


class Sight(NamedTuple):
    belief: Posture | None
    """With the filter's own covariance."""
    links: tuple[LinkEstimate, ...] = ()
    trouble: str = ""


class _Guess(NamedTuple):
    fit: Fit
    covariance: Array
    ambiguity: Ambiguity = Ambiguity()

    @classmethod
    def under(cls, prior: Prior, fit: Fit) -> "_Guess":
        return cls(fit, np.linalg.inv(fit.information + prior.precision))


class Tracker:
    def __init__(self, senses: Senses, *, stills: bool = False, withheld: tuple[int, ...] = ()) -> None:
        self.senses, self._stills, self._snakes = senses, stills, senses.snakes(withheld)
        self._norms, self._failed_searches = senses.norms, 0
        self._lookout, self._freeze = Lookout(senses), Freeze(senses.norms.least_change)
        self._time = self._next_search = -np.inf
        self._search_pause = SEARCH_EVERY_S[0]
        self._surprise_px, self._is_knocked = np.inf, False
        self._path: deque[tuple[float, ...]] = deque(maxlen=3)
        self._drawing: Drawing | None = None

    @property
    def camera_shift_px(self) -> float:
        return self._lookout.framing.shift_px / self.senses.view.scale

    @property
    def is_knocked(self) -> bool:
        return self._is_knocked

    @property
    def conditions(self) -> Conditions:
        """Those of the last frame."""
        return Conditions(camera_shift_px=self.camera_shift_px, is_knocked=self._is_knocked)

    def see(self, image: Array, time: float, expected: Posture | None) -> Sight:
        step, self._time = time - self._time, time
        if self._next_search == np.inf:  # The pause starts now: a live camera has run on during the search.
            self._next_search = time + self._search_pause - (step if step > LONG_GAP_S else min(step, 0.1)) - 1e-3
            self._search_pause = min(1.5 * self._search_pause, SEARCH_EVERY_S[1])
        if self._stills:
            self._next_search, expected = -np.inf, None
        elif self._freeze.is_frozen(image, time, self._is_at_full_speed()):
            return Sight(None, trouble=FROZEN)
        sight = self._see(self.senses.view.rectify(image), step, expected)
        if sight.belief is None:
            self._path.clear()
        else:
            self._path.append((time, *self.senses.arm.tool_pose(sight.belief.joints)[:3, 3]))
        return sight

    def _is_at_full_speed(self) -> bool:
        """Whether the tool was last moving fast, with no sign of slowing down."""
        if len(self._path) < 3:
            return False
        steps = np.diff(self._path, axis=0)
        before, last = np.linalg.norm(steps[:, 1:], axis=1) / steps[:, 0]
        return bool(last > max(FAST * self.senses.arm.length, 0.75 * before))

    def _see(self, image: Array, step: float, expected: Posture | None) -> Sight:
        picture, trouble = self._lookout.look(image, self._time, closely=self._stills)
        guess = None
        if picture and expected:
            habit = self.senses.habits.prior(expected.joints, min(1.0, step / HABIT_S))
            prior = Prior(expected.joints, np.linalg.inv(expected.covariance)).with_(habit)
            guess = self._follow(picture, expected.joints, prior)
            if self._norms.standing(guess.fit) < DOUBTFUL:
                picture, trouble = self._lookout.look(image, self._time, closely=True)
                guess = picture and self._second_look(picture, guess, prior)
        self._is_knocked = trouble == KNOCKED or (self._is_knocked and picture is None)
        if picture is None:
            self._next_search, self._search_pause = -np.inf, SEARCH_EVERY_S[0]
            return Sight(None, trouble=trouble)
        if guess and not self._is_doubtful(guess.fit):
            self._search_pause = SEARCH_EVERY_S[0]
        elif self._time >= self._next_search:
            guess = self._search(picture, guess)
        elif guess and guess.fit.moved_px > LEAP_PX:
            guess = None
        if guess is None or self._norms.standing(guess.fit) < SUPPORTED:
            return Sight(None, trouble=NOT_FOUND)
        if self._spread(guess) > WIDEST_ERROR * self.senses.arm.length:
            return Sight(None, trouble=UNSURE)
        belief = Posture(
            guess.fit.joints, guess.covariance + guess.ambiguity.covariance / self.senses.uncertainty.scale
        )
        return Sight(belief, link_estimates(self.senses, guess.fit, self._lookout.framing))

    def _follow(self, picture: Picture, start: Array, prior: Prior) -> _Guess:
        """Begin as coarsely as the last predictions were wrong. The finest level alone serves if it barely moves."""
        coarsest = int(np.searchsorted(REACH_PX, self._surprise_px))
        fit = self._snakes.settle(picture, start, prior, range(coarsest, -1, -1), self._drawing)
        if coarsest == 0 and (fit.moved_px > REACH_PX[0] or self._is_doubtful(fit)):
            fit = self._snakes.settle(picture, start, prior, (1, 0), fit.drawing)
        self._drawing = fit.drawing
        self._surprise_px = max(fit.moved_px, 0.8 * min(self._surprise_px, 10.0))
        return _Guess.under(prior, fit)

    def _second_look(self, picture: Picture, guess: _Guess, prior: Prior) -> _Guess:
        loose = Prior(prior.joints, prior.precision / 16)
        other = self._snakes.settle(picture, prior.joints, loose, (3, 2, 2, 1, 0))
        return _Guess.under(loose, other) if other.mean_support > guess.fit.mean_support + BETTER else guess

    def _search(self, picture: Picture, guess: _Guess | None) -> _Guess | None:
        self._next_search = np.inf
        acquisition = Acquisition(self.senses, self._snakes, picture, thorough=self._stills)
        found = acquisition.find(seed=self._failed_searches, far=guess is None)
        self._failed_searches = 0 if self._stills or self._is_convincing(found) else self._failed_searches + 1
        if not self._is_convincing(found) or (
            guess and acquisition.merit(found) < acquisition.merit(guess.fit) + BETTER
        ):
            return guess
        self._surprise_px = np.inf
        guess = _Guess.under(self.senses.habits.prior(found.joints), found)
        return guess._replace(ambiguity=acquisition.ambiguity(found.joints))

    def _is_doubtful(self, fit: Fit) -> bool:
        return self._norms.standing(fit) < DOUBTFUL or not all(
            self._norms.borne_out(fit, self.senses.arm.chain).values()
        )

    def _is_convincing(self, fit: Fit) -> bool:
        """With no track behind it, nothing else vouches for the last link in view."""
        links = list(self._norms.borne_out(fit, self.senses.arm.chain).values())
        return self._norms.standing(fit) >= FOUND and all(links[-1:])

    def _spread(self, guess: _Guess) -> float:
        """The deviation of the tool's place, or the mean one of the links' places if that is smaller."""
        arm, joints = self.senses.arm, guess.fit.joints
        links = np.array([*arm.chain[1:], arm.tool_link])
        moves = arm.point_jacobians(arm.link_poses(joints), links, np.ascontiguousarray(arm.skeleton(joints)))
        variances = ((moves @ self.senses.uncertainty.widen(guess.covariance)) * moves).sum(axis=(1, 2))
        deviations = np.sqrt(variances.clip(0)) + guess.ambiguity.spreads
        return float(min(deviations.mean(), deviations[-1]))
