"""Refine the cameras' poses, the log's correction and each teaching frame's posture on newly learned snakes.

A hobby arm has backlash and sags, so its log is too rough to learn its texture from. Learned snakes also see much that
plain edges miss: a white link before a white wall, and the markings inside a link.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from armsight.calibration.checks.objections import Objection
from armsight.calibration.each_camera import for_each
from armsight.calibration.fitting import FitState, fit_cameras
from armsight.calibration.observations.joints_at_times import JointsAtTimes, LogTable
from armsight.calibration.observations.survey import names
from armsight.calibration.parameters import POSE, Estimate, Hypothesis, Layout
from armsight.calibration.result import Calibration
from armsight.calibration.terms.edges import Edges
from armsight.calibration.terms.other_cameras import with_other_cameras
from armsight.calibration.terms.outline import Matches, Rim
from armsight.calibration.uncertainty import Posterior
from armsight.geometry.arm import joint_units
from armsight.parallel import side_by_side
from armsight.perception.snakes import chain_fit
from armsight.perception.snakes.line_scorer import LineScorer
from armsight.perception.snakes.update import Prior
from armsight.perception.support import FEWEST_POINTS
from armsight.perception.training.line_scorer import train_line_scorer
from armsight.perception.training.samples import Sample
from armsight.perception.training.scene_model import SceneModel
from armsight.recordings.joint_log.correction import Correction
from armsight.values import Array, Progress, no_progress

FIRST_EFFORT = 0.12
"""The share of the usual training that these first snakes get."""
SHARE_OF_USUAL = 0.6
"""A frame whose snakes find less than this share of the usual support does not show what its log says."""
_LEVELS = (2, 1, 0)
_LEAST_SLACK = 0.005
"""In radians. The snakes may always seek this far, whatever calibration found."""
_UNLOGGED_SLACK = 0.2
"""In radians. A joint that the log lacks is found by the snakes alone."""
_EDGE_TOLERANCE_PX = 1.0
_LEAST_LINE_SUPPORT = 0.3
"""A line with less has found no edge of the arm."""
_CHUNKS = 4
_NOTHING = np.empty(0, int)
_STAGE = "Refining on the snakes"


class _Lines(NamedTuple):
    """The edges that one frame's snakes found."""

    rim: Rim
    variances: Array
    joints: Array
    support: float
    """NaN if the arm is out of view."""


class _Seen(NamedTuple):
    """What one camera's snakes found in the frames that show what their log says."""

    found: Calibration
    scene: SceneModel
    samples: list[Sample]
    lines: list[_Lines]
    slack: Array
    objections: dict[int, Objection]

    @property
    def logged(self) -> Array:
        return np.array([sample.joints for sample in self.samples])


def refine(
    cameras: Sequence[tuple[Calibration, SceneModel]], effort: float, progress: Progress
) -> list[tuple[Calibration, SceneModel]]:
    """Give each camera a better calibration, and a scene model that is learned from where it sees the arm."""
    progress(_STAGE, 0)
    seen = for_each([partial(_see, *camera, effort) for camera in cameras], progress, _STAGE)
    jobs = [partial(_relearn, camera, fit) for camera, fit in zip(seen, _fit(seen), strict=True)]
    refined = for_each(jobs, no_progress, _STAGE)
    progress(_STAGE, 1)
    return refined


def _see(found: Calibration, scene: SceneModel, effort: float, progress: Progress) -> _Seen:
    arm = scene.arm
    line_scorer = train_line_scorer(scene, FIRST_EFFORT * effort, lambda _, share: progress(_STAGE, 0.4 * share))
    slack = np.maximum(found.solution.fit.slack, _LEAST_SLACK * joint_units(arm))
    unlogged = list(found.given[0].unlogged)
    slack[unlogged] = _UNLOGGED_SLACK * joint_units(arm)[unlogged]

    def find(indices: Array, tell: Progress) -> list[_Lines]:
        lines = []
        for index in indices:
            lines.append(_find_lines(scene, line_scorer, scene.samples[index], slack))
            tell(_STAGE, len(lines) / len(indices))
        return lines

    jobs = [partial(find, indices) for indices in np.array_split(np.arange(len(scene.samples)), _CHUNKS)]
    chunks = side_by_side(jobs, lambda _, share: progress(_STAGE, 0.4 + 0.4 * share), _STAGE)
    lines = [one for chunk in chunks for one in chunk]
    is_sound, objections = _sift(found, scene.samples, np.array([one.support for one in lines]))
    return _Seen(
        found, scene, list(compress(scene.samples, is_sound)), list(compress(lines, is_sound)), slack, objections
    )


def _relearn(seen: _Seen, fit: FitState, _: Progress) -> tuple[Calibration, SceneModel]:
    unlogged = list(seen.found.given[0].unlogged)
    corrected = fit.estimate.correction.apply(seen.logged)
    postures = corrected + fit.play
    postures[:, unlogged] = np.array([one.joints for one in seen.lines])[:, unlogged]
    corrected[:, unlogged] = postures[:, unlogged]
    found = seen.found.adjusted(fit.estimate.pose, fit.estimate.correction, seen.objections)
    samples = [
        replace(sample, joints=joints, logged=row)
        for sample, joints, row in zip(seen.samples, postures, corrected, strict=True)
    ]
    scene = seen.scene
    rectifier = replace(scene.rectifier, camera=found.camera)
    return found, SceneModel.of_stabilised(scene.arm, rectifier, samples, scene.wobble_px)


def _find_lines(scene: SceneModel, line_scorer: LineScorer, sample: Sample, slack: Array) -> _Lines:
    """Settle the snakes on one frame, and return the edges that they then find."""
    snakes = scene.snakes(sample, line_scorer)
    frame = sample.pyramid()
    fit = snakes.settle(frame, sample.joints, Prior.independent(sample.joints, slack), _LEVELS)
    outline = fit.outline
    lines = snakes.measure(frame, fit.joints, rendered=fit.rendered, reuse_px=np.inf).lines
    weights, offsets, support = chain_fit.pulls(*lines.mixture, np.zeros(len(lines.pixels)), _EDGE_TOLERANCE_PX)
    kept = support > _LEAST_LINE_SUPPORT
    edges = lines.pixels + offsets[:, None] * outline.normals
    rim = Rim(outline.links[kept], outline.anchors[kept], edges[kept], outline.normals[kept])
    is_in_view = len(edges) >= FEWEST_POINTS
    return _Lines(rim, 1 / weights[kept], fit.joints, fit.mean_support if is_in_view else np.nan)


def _sift(found: Calibration, samples: list[Sample], supports: Array) -> tuple[Array, dict[int, Objection]]:
    """Mark the frames to learn from, and object to the videos in which most frames do not fit."""
    is_sound = ~(supports < SHARE_OF_USUAL * np.ma.median(np.ma.masked_invalid(supports)))
    recording_indices = np.array([sample.recording for sample in samples])
    objections = {}
    for index in np.unique(recording_indices).tolist():
        recording = found.recordings[index]
        if is_sound[recording_indices == index].mean() < 0.5:
            is_sound[recording_indices == index] = False
            objections[index] = Objection(
                cause="wrong log",
                where=names([recording]),
                reason="most of its pictures do not show the arm where its log puts it",
                remedy="Check that the log is this recording's, and that the camera stood as in the others.",
            )
    return np.asarray(is_sound), objections


def _fit(cameras: Sequence[_Seen]) -> list[FitState]:
    """Fit the poses and the corrections that calibration called for, as one further correction of the logged joints."""
    arm = cameras[0].scene.arm
    layout = Layout(len(arm.joints), 1)
    anchors = cameras[0].logged.mean(axis=0)
    anchors[arm.chain_joints[0]] = 0
    convention = cameras[0].found.convention
    hypothesis = Hypothesis(convention=convention, correction=Correction.none(len(anchors)), anchors=anchors)
    # The base has no snake, so nothing here tells the first joint's zero from a turn of the camera.
    sought = np.setdiff1d([*POSE, *layout.corrections], layout.zeros[arm.chain_joints[0]])
    frees = [np.intersect1d(camera.found.solution.free, sought).astype(int) for camera in cameras]
    matches = [_matches(camera) for camera in cameras]

    def with_play(fits: Sequence[FitState]) -> list[FitState]:
        return fit_cameras(fits, matches, [None] * len(fits), [_NOTHING] * len(fits))

    fits = with_play([_start(camera, layout, hypothesis) for camera in cameras])
    if not any(map(len, frees)):
        return fits
    evidence = [
        own.linearise(fit.estimate, fit.play, fit.slack, free).equations
        for own, fit, free in zip(matches, fits, frees, strict=True)
    ]
    evidence = with_other_cameras(arm, [fit.estimate for fit in fits], frees, evidence)
    stepped: list[FitState] = []
    for camera, fit, free, equations in zip(cameras, fits, frees, evidence, strict=True):
        step, covariance = _second_opinion(camera.found, Posterior(arm, fit.estimate, free, equations))
        if stepped:  # The correction is the first camera's, and this one's pose must go with it.
            shared = np.isin(free, layout.corrections)
            difference = stepped[0].estimate.values[free[shared]] - step[shared]
            step += covariance[:, shared] @ np.linalg.solve(covariance[np.ix_(shared, shared)], difference)
        stepped.append(replace(fit, estimate=fit.estimate.stepped(free, step)))
    return with_play(stepped)


def _start(camera: _Seen, layout: Layout, hypothesis: Hypothesis) -> FitState:
    estimate = Estimate(
        layout=layout,
        lens=camera.scene.rectifier.pinhole,
        finds_distortion=False,
        pose=camera.found.camera.pose,
        pivot=camera.found.solution.estimate.pivot,
        hypothesis=hypothesis,
        values=np.zeros(layout.size),
    )
    return FitState(estimate, np.array([one.joints for one in camera.lines]) - camera.logged, camera.slack)


def _matches(camera: _Seen) -> Matches:
    lines = camera.lines
    times = np.arange(len(lines), dtype=float)
    moments = JointsAtTimes(LogTable([times], [camera.logged]), np.zeros(len(times), int), times)
    views = np.repeat(np.arange(len(lines)), [len(one.variances) for one in lines])
    rim = Rim(*map(np.concatenate, zip(*(one.rim for one in lines), strict=True)))
    certain = np.ones(len(views), bool)
    edges = Edges(np.zeros(len(views)), np.concatenate([one.variances for one in lines]), certain, certain)
    return Matches(camera.scene.arm, moments, views, rim, edges, 1.0)


def _second_opinion(found: Calibration, snakes: Posterior) -> tuple[Array, Array]:
    """Weigh the snakes' step against calibration's own answer. Give the step in their free parameters, and its doubt.

    The snakes learned from the first calibration and share its mesh, so they do not have the last word.
    """
    free = np.ix_(snakes.free, snakes.free)
    step, covariance = snakes.given(snakes.free)
    first = found.solution.posterior.given(found.solution.free)[1][free]
    gain = first @ np.linalg.inv(first + covariance[free])
    return gain @ step[snakes.free], first - gain @ first
