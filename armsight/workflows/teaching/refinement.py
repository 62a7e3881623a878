"""Refine the camera's pose, the log's correction and each teaching frame's posture on snakes that were just learned.

A hobby arm has backlash and sags, so its log is too rough to learn its texture from. Learned snakes also see much that
plain edges miss: a white link before a white wall, and the markings inside a link.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armsight.calibration.checks.objections import Objection
from armsight.calibration.fitting import FitState, fit_matches
from armsight.calibration.observations.joints_at_times import JointsAtTimes, LogTable
from armsight.calibration.observations.survey import names
from armsight.calibration.parameters import POSE, Estimate, Hypothesis, Layout
from armsight.calibration.result import Calibration
from armsight.calibration.terms.edges import Edges
from armsight.calibration.terms.outline import Matches, Rim
from armsight.calibration.uncertainty import Posterior
from armsight.geometry.arm import joint_units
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
_NOTHING = np.empty(0, int)
_STAGE = "Refining on the snakes"


class _Lines(NamedTuple):
    """The edges that one frame's snakes found."""

    rim: Rim
    variances: Array
    joints: Array
    support: float
    """NaN if the arm is out of view."""


def refine(found: Calibration, scene: SceneModel, effort: float, progress: Progress) -> tuple[Calibration, SceneModel]:
    """Give a better calibration, and a scene model that is learned from where the arm is seen in each frame."""
    arm = scene.arm
    progress(_STAGE, 0)
    line_scorer = train_line_scorer(scene, FIRST_EFFORT * effort, no_progress)
    slack = np.maximum(found.solution.fit.slack, _LEAST_SLACK * joint_units(arm))
    unlogged = list(found.given[0].unlogged)
    slack[unlogged] = _UNLOGGED_SLACK * joint_units(arm)[unlogged]
    lines = []
    for sample in scene.samples:
        lines.append(_find_lines(scene, line_scorer, sample, slack))
        progress(_STAGE, 0.4 + 0.4 * len(lines) / len(scene.samples))
    is_sound, objections = _sift(found, scene.samples, np.array([one.support for one in lines]))
    samples = [sample for sample, kept in zip(scene.samples, is_sound, strict=True) if kept]
    lines = [one for one, kept in zip(lines, is_sound, strict=True) if kept]

    logged = np.array([sample.joints for sample in samples])
    fit = _fit(found, scene, logged, lines, slack)
    postures = fit.estimate.correction.apply(logged) + fit.play
    postures[:, unlogged] = np.array([one.joints for one in lines])[:, unlogged]
    found = found.adjusted(fit.estimate.pose, fit.estimate.correction, objections)
    samples = [replace(sample, joints=joints) for sample, joints in zip(samples, postures, strict=True)]
    scene = SceneModel.of_stabilised(arm, replace(scene.rectifier, camera=found.camera), samples, scene.wobble_px)
    progress(_STAGE, 1)
    return found, scene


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


def _fit(found: Calibration, scene: SceneModel, logged: Array, lines: list[_Lines], slack: Array) -> FitState:
    """Fit the pose and the corrections that calibration called for, as a further correction of the `logged` joints."""
    arm = scene.arm
    layout = Layout(len(arm.joints), 1)
    anchors = logged.mean(axis=0)
    anchors[arm.chain_joints[0]] = 0
    start = Estimate(
        layout=layout,
        lens=scene.rectifier.pinhole,
        finds_distortion=False,
        pose=found.camera.pose,
        pivot=found.solution.estimate.pivot,
        hypothesis=Hypothesis(convention=found.convention, correction=Correction.none(len(anchors)), anchors=anchors),
        values=np.zeros(layout.size),
    )
    # The base has no snake, so nothing here tells the first joint's zero from a turn of the camera.
    others = np.delete(layout.zeros, arm.chain_joints[0])
    free = np.intersect1d(found.solution.free, [*POSE, *others, *layout.scales]).astype(int)

    times = np.arange(len(logged), dtype=float)
    views = np.repeat(np.arange(len(lines)), [len(one.variances) for one in lines])
    rim = Rim(*map(np.concatenate, zip(*(one.rim for one in lines), strict=True)))
    certain = np.ones(len(views), bool)
    edges = Edges(np.zeros(len(views)), np.concatenate([one.variances for one in lines]), certain, certain)
    matches = Matches(
        arm, JointsAtTimes(LogTable([times], [logged]), np.zeros(len(times), int), times), views, rim, edges, 1.0
    )
    fit = FitState(start, np.array([one.joints for one in lines]) - logged, slack)
    fit = fit_matches(fit, matches, None, _NOTHING)
    if not len(free):
        return fit
    # The snakes learned from the first calibration and share its mesh, so they are a second opinion, not the last word.
    line_scorer = matches.linearise(start, fit.play, fit.slack, free).equations
    step, covariance = Posterior(arm, start, free, line_scorer).given(free)
    first = found.solution.posterior.given(found.solution.free)[1][np.ix_(free, free)]
    step = first @ np.linalg.solve(first + covariance[np.ix_(free, free)], step[free])
    return fit_matches(replace(fit, estimate=start.stepped(free, step)), matches, None, _NOTHING)
