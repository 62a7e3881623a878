"""All that the tracker keeps for one camera: its checks, its snakes, and how well those have been fitting."""

from bisect import bisect_left
from dataclasses import replace
from functools import lru_cache

import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.jaws import Jaws
from armsight.perception.checks.frame_check import DARK, KNOCKED, STRANGE, CheckedFrame, FrameCheck
from armsight.perception.checks.freeze import Freeze, Liveness, Pace
from armsight.perception.checks.misfit import Misfit
from armsight.perception.conditions import Conditions
from armsight.perception.detection.schedule import RetrySchedule
from armsight.perception.frame.pyramid import FramePyramid
from armsight.perception.hand.sight import HandSight, HandWatcher
from armsight.perception.link_estimates import link_estimates
from armsight.perception.model import CameraModel
from armsight.perception.posture_prior import PosturePrior
from armsight.perception.snakes.fit import SnakeFit
from armsight.perception.snakes.free_fit import SURE_SHARE, FreeFit, settle_freely
from armsight.perception.snakes.outline import Outvoted, RenderedOutline
from armsight.perception.snakes.update import Prior
from armsight.perception.snakes.vote import Vote
from armsight.values import Array, LinkEstimate

FOUND = 0.72
"""The relative support that begins a track. It takes more to begin one than to keep one."""
SUPPORTED = 0.55
"""The relative support that keeps a track."""
DOUBTFUL = 0.85
"""Under this relative support, a better fit is looked for."""
REACH_PX = (1.0, 2.5, 6.0)
"""The largest error of a prediction that is left to each level of the pyramid."""
ERROR_DECAY = 0.8
"""A prediction's error is remembered, shrinking by this factor a frame, since one bad prediction follows another."""
LARGEST_ERROR_PX = 10.0
"""A larger error is remembered as this, so that the coarsest level is left again within three frames."""
UNFOLLOWED_SHARE = 0.1
"""Of a move of the camera that is followed, this much may remain in the arm's place."""
UNFOLLOWED_SLIP_SHARE = 0.4
"""The same for the base. A slip along the line of sight, or a round base's turn, hardly shows in the picture."""
HIDDEN_AFTER_MISSES = 6
SEEK_HIDDEN_EVERY = 8
"""A link that its snake misses so often in a row is probably hidden. It is sought further away once in so many fits."""
OUTVOTED_DOUBT_PX = 0.5
"""While a link is outvoted, its neighbours do not look quite as they are drawn. Their places are so far in doubt."""


class CameraTracker:
    """Prepares one camera's frames, follows the arm in them, and judges the fits. It keeps no posture."""

    def __init__(self, arm: Arm, model: CameraModel, posture_prior: PosturePrior, withheld: tuple[int, ...]) -> None:
        self.model = model
        self.snakes = model.snakes(arm, withheld)
        self.misfit = Misfit(arm, model.baseline, posture_prior)
        self._arm = arm
        self._judge = lru_cache(2)(self._judge_anew)  # Each fit is asked about several times.
        self._hand_watcher = HandWatcher(Jaws.of(arm, posture_prior.examples), model.opening_reader, model.background)
        self._frame_check = FrameCheck(arm, model)
        camera = model.rectifier.camera
        self._freeze = Freeze(model.baseline.least_noise, (camera.width, camera.height))
        self._liveness: Liveness = "live"
        self._is_covered = False
        self._is_knocked = False
        self._slip = self._frame_check.slip
        self._frame: FramePyramid | None = None
        self._time = -np.inf
        self._resettling = RetrySchedule()
        self._vote = Vote(arm, model.baseline.link_support)
        self._misses = np.zeros(len(arm.links), int)
        self._freed: tuple[SnakeFit, FreeFit] | None = None
        self._rendered: RenderedOutline | None = None
        self._prediction_error_px = np.inf

    @property
    def conditions(self) -> Conditions:
        """The conditions under which the last frame was seen."""
        scale = self.model.rectifier.scale
        return Conditions(
            camera_shift_px=self._frame_check.shift.shift_px / scale,
            is_knocked=self._is_knocked,
            zoom=self._frame_check.shift.zoom,
            base_shift_px=self._frame_check.slip.shift_px / scale,
            is_frozen=self._liveness == "frozen",
            is_still=self._liveness == "still",
            is_repeat=self._liveness == "repeat",
            misfit=self.misfit.overall,
        )

    def judge_liveness(self, image: Array, time: float, pace: Pace) -> Liveness:
        """Say whether the camera's next picture is a new one."""
        self._liveness = self._freeze.judge(image, time, pace)
        if self._liveness == "frozen" and self._is_covered:  # A covered lens has no noise either.
            self._liveness = "still"
        return self._liveness

    def check(self, rectified: Array, time: float, *, closely: bool) -> CheckedFrame:
        """Run the frame check, and give the snakes what it has learned of the background and the base."""
        checked = self._frame_check.check(rectified, time, closely=closely)
        self._frame = checked.frame
        self._time = time
        self._is_covered = checked.trouble in (DARK, STRANGE)
        if checked.frame or checked.trouble == KNOCKED:
            self._is_knocked = checked.trouble == KNOCKED
        if self.snakes.background is not self._frame_check.background:
            self.snakes = replace(self.snakes, background=self._frame_check.background)
        if self._slip is not self._frame_check.slip:
            self._slip = self._frame_check.slip
            taught = self.model.rectifier.pinhole
            self.snakes = replace(self.snakes, camera=taught.posed(taught.pose @ self._slip.taught_from_base))
        return checked

    def follow(self, frame: FramePyramid, start: Array, prior: Prior) -> SnakeFit:
        """Settle the snakes from a predicted posture, beginning as coarsely as the last predictions were wrong."""
        if self.snakes.outvoted:
            self.snakes = replace(self.snakes, outvoted=Outvoted(self.snakes.outvoted.link))
        coarsest = bisect_left(REACH_PX, self._prediction_error_px)
        fit = self.snakes.settle(frame, start, prior, range(coarsest, -1, -1), self._rendered)
        is_due = self._resettling.is_due(self._time, self.support(fit), self.is_doubtful(fit))
        if coarsest == 0 and (fit.moved_px > REACH_PX[0] or is_due):
            fit = self.snakes.settle(frame, start, prior, (1, 0), fit.rendered)
        fit = self._put_to_vote(frame, fit, prior)
        self._rendered = fit.rendered
        remembered_px = ERROR_DECAY * min(self._prediction_error_px, LARGEST_ERROR_PX)
        self._prediction_error_px = max(fit.moved_px, remembered_px)
        return fit

    def _put_to_vote(self, frame: FramePyramid, fit: SnakeFit, prior: Prior) -> SnakeFit:
        """Compare the links' own snakes with each other, and settle again without a link that they outvote."""
        last = self._vote.outvoted
        outvoted, step = self._vote.take(fit, self._free_fit(frame, fit), prior, self._time)
        if outvoted is None and last is None:
            return fit
        self.snakes = replace(self.snakes, outvoted=outvoted)
        levels = (0,) if self._vote.outvoted == last else (1, 0)
        return self.snakes.settle(frame, fit.joints + step, prior, levels, fit.rendered)

    def _free_fit(self, frame: FramePyramid, fit: SnakeFit) -> FreeFit:
        """Return the links' own snakes, as they settle when they are released from a fit."""
        if self._freed is None or self._freed[0] is not fit:
            usual = self.model.baseline.link_support
            may_seek = (self._misses < HIDDEN_AFTER_MISSES) | (self._misses % SEEK_HIDDEN_EVERY == 0)
            free = settle_freely(self.snakes, frame, fit, usual, may_seek)
            self._misses = (self._misses + 1) * (free.support < SURE_SHARE * usual)
            self._freed = (fit, free)
        return self._freed[1]

    def begin_track(self) -> None:
        """Expect the next prediction to be poor, as a new track has no speed yet."""
        self._prediction_error_px = np.inf

    def learn_scene(self, frame: FramePyramid, fit: SnakeFit, time: float) -> None:
        """Follow the cell's changes, if the fit leaves no doubt of where the arm is."""
        if self.is_convincing(fit):
            self._frame_check.learn(frame, fit.rendered.rendering, time)

    def locate_links(self, fit: SnakeFit) -> tuple[LinkEstimate, ...]:
        """Return the links in the camera's own picture, and look for a freeze there from now on."""
        assert self._frame
        free = self._free_fit(self._frame, fit)
        links = link_estimates(self._arm, self.model, free, self._frame_check.shift)
        self._freeze.aim([link.contour_px for link in links])
        return links

    def look_at_hand(self, fit: SnakeFit, time: float) -> HandSight:
        """Return what the last frame shows of the hand."""
        assert self._frame
        return self._hand_watcher.look(self._frame, self.snakes, fit, time)

    def observe_misfit(self, frame: FramePyramid, fit: SnakeFit) -> None:
        """Take the fit that is final for this frame."""
        self.misfit.observe(fit, self._free_fit(frame, fit), self._time)

    def extra_covariance(self, fit: SnakeFit, usual: Array) -> Array:
        """Return what the misfit, an outvoted link and a move of the camera or the base, add to the `usual` covariance.

        A camera seldom only turns or zooms, and one picture shows only a part of how a base has moved.
        """
        shift = self._frame_check.shift
        turn_px = max(shift.shift_px - self.model.baseline.wobble_px, 0.0)
        usual_radius_px = self.model.rectifier.pinhole.width / 4
        zoom_px = abs(shift.zoom - 1) * usual_radius_px
        doubt_px = UNFOLLOWED_SHARE * (turn_px + zoom_px) + UNFOLLOWED_SLIP_SHARE * self._slip.shift_px
        if fit.lines.outvoted:
            doubt_px += OUTVOTED_DOUBT_PX
        return self.misfit.covariance(fit, usual, doubt_px)

    def support(self, fit: SnakeFit) -> float:
        """Return a fit's support as a share of what was usual in teaching."""
        return self._judge(fit)[0]

    def is_doubtful(self, fit: SnakeFit) -> bool:
        """Say whether a fit has little support, as a whole or on any link of the chain."""
        support, links_shown = self._judge(fit)
        return support < DOUBTFUL or not all(links_shown)

    def is_convincing(self, fit: SnakeFit) -> bool:
        """Say whether a fit could begin a track. Its outermost link must be supported: nothing else confirms that."""
        support, links_shown = self._judge(fit)
        return support >= FOUND and all(links_shown[-1:])

    def _judge_anew(self, fit: SnakeFit) -> tuple[float, list[bool]]:
        """Return a fit's relative support, and whether each link of the chain that should be in plain view is shown."""
        baseline = self.model.baseline
        return baseline.relative_support(fit), list(baseline.supported_links(fit, self._arm.chain).values())
