"""The calibration problem: its terms, which parameters are free at each stage, and how a fit is settled."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from armsight.calibration.fitting import FitState, fit_outline
from armsight.calibration.lens import usual_lens
from armsight.calibration.observations.survey import Survey, spread
from armsight.calibration.parameters import (
    DISTORTION,
    FOCAL,
    LENS,
    MARGIN,
    POSE,
    Estimate,
    Hypothesis,
    Layout,
)
from armsight.calibration.terms.outline import Matches, OutlineTerm
from armsight.calibration.terms.tracks import TrackTerm
from armsight.calibration.uncertainty import Posterior
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply
from armsight.recordings.joint_log.correction import Convention, Correction
from armsight.values import Array

MIN_TRACKS = 30
"""Fewer tracks than this tell nothing, and the outline works alone."""
STEP_SHARE = 0.008
"""The step at which an outline is judged, as a share of the arm's length in the picture."""
FEW_VIEWS = 20
"""So many views serve while an estimate is still rough."""
FEW_TRACKS = 400
"""And so many tracks."""
_SETTLING_STEPS = np.array([2.5, 2, 1.5, 1.2])
"""The search steps of a rough fit, as multiples of the judging step."""
LEAST_STEP_PX = 1.5


@dataclass(frozen=True, eq=False, kw_only=True)
class FinalFit:
    """A finished fit, with what is known of its uncertainty."""

    fit: FitState
    free: Array
    """The parameters that the pictures called for."""
    posterior: Posterior
    """Of the fit in which all were free."""

    @property
    def estimate(self) -> Estimate:
        """The best value of each parameter."""
        return self.fit.estimate

    @cached_property
    def covariance(self) -> Array:
        """Of all that was sought. An open zero of the first joint is held: it would only turn the base frame."""
        first = self.estimate.layout.zeros[self.posterior.arm.chain_joints[0]]
        held = np.intersect1d(self.posterior.undetermined, [first])
        return self.posterior.given(np.setdiff1d(self.posterior.free, held))[1]


@dataclass(frozen=True, eq=False)
class Solver:
    """Fits estimates to one survey."""

    arm: Arm
    survey: Survey
    lens: Camera | None
    """None if it is to be found."""
    corrects_log: bool = True
    leader: Estimate | None = None
    """Another camera's estimate, whose correction this one's starts have."""

    @cached_property
    def layout(self) -> Layout:
        """Where each parameter lies in the vector."""
        return Layout(len(self.arm.joints), len(self.survey.recordings))

    @cached_property
    def outlines(self) -> OutlineTerm:
        """The outline's term, over all views."""
        return OutlineTerm(self.arm, self.survey.images, self.survey.views)

    @cached_property
    def few_outlines(self) -> OutlineTerm:
        """The outline's term, over a few views."""
        return self.outlines.subset(FEW_VIEWS)

    @cached_property
    def tracks(self) -> TrackTerm | None:
        """The tracks' term, or None if there are too few."""
        pixels = self.survey.track_pixels
        return TrackTerm(self.arm, pixels, self.survey.tracks) if len(pixels) >= MIN_TRACKS else None

    @cached_property
    def few_tracks(self) -> TrackTerm | None:
        """The tracks' term, over some of them."""
        return self.tracks and self.tracks.subset(spread(len(self.tracks), FEW_TRACKS))

    @cached_property
    def clocks(self) -> Array:
        """The delays and rates of the videos."""
        videos = [index for index in self.survey.kept_recordings if not self.survey.recordings[index].footage.is_stills]
        return np.r_[self.layout.delays[videos], self.layout.rates[videos]]

    @cached_property
    def sought(self) -> Array:
        """All the parameters that are not given."""
        lens = LENS if self.lens is None else ()
        log = self.layout.corrections if self.corrects_log else ()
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
        if self.leader is not None:
            return [self._start(replace(self.leader.hypothesis.convention, correction=self.leader.correction))]
        count = len(self.arm.joints)
        as_loaded = Convention(name="radians", correction=Correction.none(count), is_scaled=np.ones(count, bool))
        conventions = self.survey.recordings[0].conventions if self.corrects_log else ()
        return [self._start(convention) for convention in conventions or [as_loaded]]

    def start_at(self, camera_from_base: Array) -> Estimate:
        """Make an estimate with this pose, and with the likeliest convention."""
        return replace(self.starts[0], pose=camera_from_base)

    def settle(self, estimate: Estimate, free: Array | None = None) -> FitState:
        """Draw a rough estimate onto the outline of a few views: first the camera, and then all that is `free`."""
        if free is None:
            free = self.coarse if self.tracks else self.rough
        steps_px = _SETTLING_STEPS * self.step_px(estimate)
        fit = FitState.starting_at(self.arm, estimate, len(self.few_outlines.moments))
        fit = fit_outline(fit, self.few_outlines, self.few_tracks, np.intersect1d(free, [*POSE, FOCAL]), steps_px[:1])
        return fit_outline(fit, self.few_outlines, self.few_tracks, free, steps_px[1:])

    def judge(self, fit: FitState) -> Matches:
        """Seek the edges about a fit's outline, in the views that it was fitted to."""
        outlines = self.outlines if len(fit.play) == len(self.outlines.moments) else self.few_outlines
        return outlines.match(fit.estimate, self.step_px(fit.estimate), fit.play)

    def explained_share(self, estimate: Estimate) -> float:
        """The share of the tracks that are points on the arm. Zero if there are none."""
        return float(self.tracks.explained(estimate).mean()) if self.tracks else 0.0

    def step_px(self, estimate: Estimate) -> float:
        """The step at which this estimate's outline is judged."""
        camera = estimate.camera
        length_px = self.arm.length * camera.fx / np.linalg.norm(apply(camera.pose, estimate.pivot))
        return max(LEAST_STEP_PX, STEP_SHARE * min(length_px, max(camera.width, camera.height)))

    @cached_property
    def coarse(self) -> Array:
        """What can be fitted before the outline is right to a pixel. Till then the base's rim may lie on anything."""
        first = self.layout.zeros[self.arm.chain_joints[0]]
        return np.setdiff1d(self.sought, [MARGIN, first, *self._gripper])

    @cached_property
    def with_gripper(self) -> Array:
        """The coarse parameters, and the gripper's."""
        return np.union1d(self.coarse, np.intersect1d(self.sought, self._gripper))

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
        outer_links = self.arm.moving_link_centres(survey.views.joints(start))[:, len(self.arm.chain) // 2 :]
        return replace(start, pivot=outer_links.mean(axis=(0, 1)))
