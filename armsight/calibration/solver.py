"""Tracks and silhouettes propose cameras and readings of the log; the outline chooses among them and polishes one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from armsight.calibration.fitting import FitState, fit_outline, linearise
from armsight.calibration.lens import usual_lens
from armsight.calibration.observations.clock import link_places
from armsight.calibration.observations.survey import Survey
from armsight.calibration.parameters import (
    ASPECT,
    DISTORTION,
    FOCAL,
    LENS,
    MARGIN,
    POSE,
    Estimate,
    Hypothesis,
    Layout,
)
from armsight.calibration.search.hand import CLEAR_LOG_ODDS, log_odds, search_gripper, search_roll
from armsight.calibration.search.silhouettes import MAX_PICTURES, SilhouetteFit
from armsight.calibration.search.tracks import SEARCH_SCALE_PX, TrackSearch, flips
from armsight.calibration.selection import called_for
from armsight.calibration.terms.outline import Matches, OutlineTerm
from armsight.calibration.terms.tracks import TrackTerm
from armsight.calibration.uncertainty import Posterior
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply
from armsight.recordings.joint_log.correction import Convention, Correction
from armsight.values import Array

MIN_TRACKS = 30
CONVINCING_SUPPORT = 0.6
CONVINCING_TRACKS = 0.4
"""With this share of the outline on edges, or of the tracks explained, no other kind of search is tried."""
BEYOND_DOUBT = 0.85
STEP_SHARE = 0.008
"""The step at which an outline is judged, as a share of the arm's length in the picture."""
FEW_VIEWS = 20
_SETTLING_STEPS = np.array([2.5, 2, 1.5, 1.2])
_SILHOUETTE_CONVENTIONS = 3
_LEADING_JOINTS = 2


@dataclass(frozen=True, eq=False, kw_only=True)
class FinalFit:
    fit: FitState
    free: Array
    """The parameters that the pictures called for."""
    posterior: Posterior
    """Of the fit in which all were free."""

    @property
    def estimate(self) -> Estimate:
        return self.fit.estimate

    @cached_property
    def covariance(self) -> Array:
        """Of all that was sought. An open zero of the first joint is held: it would only turn the base frame."""
        first = self.estimate.layout.zeros[self.posterior.arm.chain_joints[0]]
        return self.posterior.given(
            np.setdiff1d(self.posterior.free, np.intersect1d(self.posterior.undetermined, [first]))
        )[1]


@dataclass(frozen=True, eq=False)
class Solver:
    arm: Arm
    survey: Survey
    lens: Camera | None
    """None if it is to be found."""
    corrects_log: bool = True

    @cached_property
    def layout(self) -> Layout:
        return Layout(len(self.arm.joints), len(self.survey.recordings))

    @cached_property
    def outlines(self) -> OutlineTerm:
        return OutlineTerm(self.arm, self.survey.images, self.survey.views)

    @cached_property
    def few_outlines(self) -> OutlineTerm:
        return self.outlines.subset(FEW_VIEWS)

    @cached_property
    def tracks(self) -> TrackTerm | None:
        pixels = self.survey.track_pixels
        return TrackTerm(self.arm, pixels, self.survey.tracks) if len(pixels) >= MIN_TRACKS else None

    @cached_property
    def clocks(self) -> Array:
        """The delays and rates of the videos."""
        videos = [index for index in self.survey.kept_recordings if not self.survey.recordings[index].footage.is_stills]
        return np.r_[self.layout.delays[videos], self.layout.rates[videos]]

    @cached_property
    def sought(self) -> Array:
        """All the parameters that are not given."""
        lens = LENS if self.lens is None else ()
        log = np.r_[self.layout.zeros, self.layout.scales] if self.corrects_log else ()
        return np.sort([*POSE, *lens, MARGIN, *log, *self.clocks])

    @cached_property
    def rough(self) -> Array:
        """The parameters that matter while the estimate is many pixels off."""
        lens = (FOCAL, DISTORTION[0]) if self.tracks else (FOCAL,)
        zeros = self.layout.zeros[list(self.arm.chain_joints[1:-1])] if self.tracks else ()
        return np.intersect1d([*POSE, *lens, *zeros], self.sought)

    @cached_property
    def starts(self) -> list[Estimate]:
        """An estimate for each convention, with no pose yet."""
        count = len(self.arm.joints)
        as_loaded = Convention(name="radians", correction=Correction.none(count), is_scaled=np.ones(count, bool))
        conventions = self.survey.recordings[0].conventions if self.corrects_log else ()
        return [self._start(convention) for convention in conventions or [as_loaded]]

    def start_at(self, camera_from_base: Array) -> Estimate:
        return replace(self.starts[0], pose=camera_from_base)

    def search(self, guess: Estimate | None = None) -> FitState:
        """Find an estimate that is right to a few pixels, if there is one."""
        tried = [] if guess is None else [self.settle(guess)]
        if self.tracks is not None:
            tried += [self.settle(found) for found in self._search_tracks(self.tracks, guess)]
        elif guess is not None and self.corrects_log:
            tried = [self._with_best_signs(tried[0])]
        for seed, start in enumerate(self._silhouette_starts()):
            if any(map(self._is_convincing, tried)):
                break
            tried += [self.settle(found) for found in self._search_silhouettes(start, seed)]
        best = max(tried, key=self._merit)
        if not self.corrects_log:
            return best
        return self._with_best_roll(best if self.tracks else self._with_best_signs(best))

    def settle(self, estimate: Estimate, free: Array | None = None) -> FitState:
        """Draw a rough estimate onto the outline of a few views: first the camera, and then all that is `free`."""
        if free is None:
            free = self._coarse if self.tracks else self.rough
        steps_px = _SETTLING_STEPS * self.step_px(estimate)
        fit = FitState.starting_at(self.arm, estimate, len(self.few_outlines.moments))
        fit = fit_outline(fit, self.few_outlines, self.tracks, np.intersect1d(free, [*POSE, FOCAL]), steps_px[:1])
        return fit_outline(fit, self.few_outlines, self.tracks, free, steps_px[1:])

    def polish(self, rough: Estimate) -> FinalFit:
        """Find the best estimate near this one, in all views."""
        step_px = self.step_px(rough)
        fit = FitState.starting_at(self.arm, rough, len(self.outlines.moments))
        fit = fit_outline(fit, self.outlines, self.tracks, self._coarse, [1.4 * step_px, step_px])
        if self.corrects_log:
            fit = replace(fit, estimate=search_gripper(self.outlines, fit, max(step_px / 2, 1.5)))
        with_gripper = np.union1d(self._coarse, np.intersect1d(self.sought, self._gripper))
        fit = fit_outline(fit, self.outlines, self.tracks, with_gripper, [step_px, np.sqrt(step_px)])
        fit = fit_outline(fit, self.outlines, self.tracks, self.sought, [1.0] * 4)
        return self.select(fit)

    def select(self, fit: FitState) -> FinalFit:
        """Hold at zero what the pictures do not call for, and fit the rest.

        A lens that was given is doubted while that is decided, so that its errors bend no good log.
        """
        sought = self.sought
        doubted = np.union1d(sought, LENS)
        matches = self.outlines.match(fit.estimate, 1.0, fit.play)
        evidence = linearise(fit, matches, self.tracks, doubted).equations
        logs = self.survey.views.logs
        wide = Posterior(self.arm, fit.estimate, doubted, evidence)
        free = called_for(wide, np.setdiff1d(doubted, sought), logs.lasts - logs.firsts)
        evidence = evidence._replace(jacobian=evidence.jacobian[:, np.isin(doubted, sought)])
        posterior = Posterior(self.arm, fit.estimate, sought, evidence)
        estimate = fit.estimate.stepped(sought, posterior.given(free)[0][sought] - fit.estimate.values[sought])
        estimate = estimate.with_values(np.setdiff1d(sought, free), 0.0)
        fit = fit_outline(replace(fit, estimate=estimate), self.outlines, self.tracks, free, [1.0, 1.0])
        return FinalFit(fit=fit, free=free, posterior=posterior)

    def judge(self, fit: FitState) -> Matches:
        """Seek the edges about a fit's outline, in the views that it was fitted to."""
        outlines = self.outlines if len(fit.play) == len(self.outlines.moments) else self.few_outlines
        return outlines.match(fit.estimate, self.step_px(fit.estimate), fit.play)

    def step_px(self, estimate: Estimate) -> float:
        camera = estimate.camera
        length_px = self.arm.length * camera.fx / np.linalg.norm(apply(camera.pose, estimate.pivot))
        return max(1.5, STEP_SHARE * min(length_px, max(camera.width, camera.height)))

    @cached_property
    def _coarse(self) -> Array:
        """What can be fitted before the outline is right to a pixel. Till then the base's rim may lie on anything."""
        first = self.layout.zeros[self.arm.chain_joints[0]]
        return np.setdiff1d(self.sought, [MARGIN, first, *self._gripper])

    @property
    def _gripper(self) -> Array:
        """The zeros and scales of the joints beyond the tool."""
        beyond = np.setdiff1d(np.arange(len(self.arm.joints)), self.arm.chain_joints)
        return np.r_[self.layout.zeros[beyond], self.layout.scales[beyond]]

    def _start(self, convention: Convention) -> Estimate:
        survey = self.survey
        correction = convention.correction
        anchors = survey.views.logs.rows.mean(axis=0)[correction.sources]
        first = self.arm.chain_joints[0]  # Its zero defines the camera's yaw, which no scale may shift.
        anchors[first] = -correction.offsets[first] / correction.gains[first]
        size = survey.images.shape[2:0:-1]
        values = np.zeros(self.layout.size)
        values[self.layout.delays] = survey.delays
        values[self.layout.rates] = survey.rates
        start = Estimate(
            layout=self.layout,
            lens=usual_lens(*size) if self.lens is None else self.lens.resized(*size),
            finds_distortion=self.lens is None,
            pose=np.eye(4),
            pivot=np.zeros(3),
            hypothesis=Hypothesis(convention=convention, correction=correction, anchors=anchors),
            values=values,
        )
        outer_links = link_places(self.arm, survey.views.joints(start))[:, len(self.arm.chain) // 2 :]
        return replace(start, pivot=outer_links.mean(axis=(0, 1)))

    def _search_tracks(self, tracks: TrackTerm, guess: Estimate | None) -> list[Estimate]:
        """The best estimate with all fitted, and the best with the log left as it is, which is steadier if right."""
        starts = [start if guess is None else replace(start, pose=guess.pose) for start in self.starts]
        search = TrackSearch(tracks, self.rough)
        best = search.run(starts, is_posed=guess is not None, may_change=self.corrects_log)[0].estimate
        plain = best.with_values(np.r_[self.layout.zeros, self.layout.scales], 0.0)
        for scale in (4 * SEARCH_SCALE_PX, 2 * SEARCH_SCALE_PX, SEARCH_SCALE_PX):
            plain = tracks.refine(plain, np.intersect1d(self.sought, [*POSE, FOCAL, *self.clocks]), scale, 6)
        for scale in (2 * SEARCH_SCALE_PX, SEARCH_SCALE_PX):
            best = tracks.refine(best, np.setdiff1d(self._coarse, [ASPECT, DISTORTION[1]]), scale, 8)
        is_plausible = tracks.explained(plain).mean() > tracks.explained(best).mean() / 2
        return [plain, best] if is_plausible else [best]

    def _silhouette_starts(self) -> list[Estimate]:
        """The likeliest conventions, a second try, and for photographs the signs that can lead a search astray."""
        likeliest = self.starts[0]
        flipped = list(flips(self.arm, likeliest))[:_LEADING_JOINTS] if self.corrects_log and not self.tracks else []
        return [*self.starts[:_SILHOUETTE_CONVENTIONS], likeliest, *flipped]

    def _search_silhouettes(self, start: Estimate, seed: int) -> list[Estimate]:
        joints = self.survey.views.joints(start)
        chosen = _farthest_apart(link_places(self.arm, joints), MAX_PICTURES)
        silhouettes = SilhouetteFit(self.arm, start.lens, self.survey.images[chosen], joints[chosen])
        poses, zooms = silhouettes.search(self.lens is None, np.random.default_rng(seed))
        zoomed = [start.with_values([FOCAL], np.log(zoom)) for zoom in zooms[:4]]
        return [replace(one, pose=pose) for one, pose in zip(zoomed, poses, strict=False)]

    def _explained(self, fit: FitState) -> float:
        return float(self.tracks.explained(fit.estimate).mean()) if self.tracks else 0.0

    def _merit(self, fit: FitState) -> float:
        return self.judge(fit).support() + self._explained(fit)

    def _is_convincing(self, fit: FitState) -> bool:
        return self._explained(fit) >= CONVINCING_TRACKS or self.judge(fit).support() >= CONVINCING_SUPPORT

    def _with_best_signs(self, fit: FitState) -> FitState:
        """With no tracks to tell the signs, try each joint's other one on the outline."""
        own = self.judge(fit)
        if own.support() >= BEYOND_DOUBT:
            return fit
        others = [self.settle(flipped) for flipped in flips(self.arm, fit.estimate)]
        odds = [log_odds(self.judge(other).agreements(), own.agreements()) for other in others]
        return self._with_best_signs(others[int(np.argmax(odds))]) if max(odds) > CLEAR_LOG_ODDS else fit

    def _with_best_roll(self, fit: FitState) -> FitState:
        """Put the last joint's zero anywhere on the circle, with either sign."""
        rolls = search_roll(self.few_outlines, fit, self.step_px(fit.estimate))
        if not rolls:
            return fit
        same, flipped = (self.settle(estimate) for estimate in rolls)
        odds = log_odds(self.judge(flipped).agreements(), self.judge(same).agreements())
        return flipped if odds > self._cost(flipped.estimate) - self._cost(same.estimate) else same

    def _cost(self, estimate: Estimate) -> float:
        return self.tracks.cost(estimate, SEARCH_SCALE_PX) if self.tracks else estimate.hypothesis.penalty


def _farthest_apart(places: Array, count: int) -> Sequence[int]:
    """The indices of postures, each as unlike those before it as can be."""
    distances = np.linalg.norm(places[:, None] - places, axis=-1).mean(axis=-1)
    chosen = [int(distances.sum(axis=1).argmax())]
    while len(chosen) < min(count, len(places)):
        chosen.append(int(distances[chosen].min(axis=0).argmax()))
    return chosen
