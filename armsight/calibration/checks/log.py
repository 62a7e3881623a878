"""The recordings from which no camera can be trusted, each with its cause and with what to change."""

from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from armsight.calibration.checks.chance import Scores
from armsight.calibration.checks.objections import MIN_PICTURES, Objection
from armsight.calibration.fitting import FitState
from armsight.calibration.observations.clock import MAX_DELAY_S, link_places, logged_extent
from armsight.calibration.observations.survey import names
from armsight.calibration.parameters import CENTRE, FOCAL
from armsight.calibration.search.tracks import TrackSearch
from armsight.calibration.solver import CONVINCING_TRACKS, MIN_TRACKS, FinalFit, Solver
from armsight.calibration.uncertainty import CameraUncertainty, conditional
from armsight.errors import option
from armsight.values import Array

LEAST_LIFT = 0.15
CERTAIN_LIFT = 0.33
"""Of the way from chance to a perfect fit. The first is asked of the outline and of the tracks, the second of an
outline that no tracks vouch for."""
SHARE_OF_USUAL = 0.5
"""A recording or a photograph with less than this share of the others' lift does not belong with them."""
STILL_EXTENT = 0.001
MIN_EXTENT = 0.015
AMPLE_EXTENT = 0.035
"""Of `logged_extent`. Short of ample motion the background behind the arm is unknown, and a misfit proves little."""
MAX_POSITION_SHARE = 0.02
MAX_ANGLE = np.radians(3)
MAX_FOCAL_SHARE = 0.15
_LONG_REST = 0.25
"""A share of a recording."""
_CHANGED_LEVEL = 20
_NOTHING_MOVES = 0.0002
"""The share of a picture that noise alone changes."""
_ARM_HAS_LEFT = 0.35
"""The share of a silhouette that changes when the arm moves away from it."""
_MOVE_MORE = "Record 20 s or more in which the arm, in view, moves widely: left and right, up and down, near and far."
_LOG_MEASURED = "Log the arm's measured joints, check that they keep coming, and record again."


def moves_enough(solver: Solver, extent: float = MIN_EXTENT) -> bool:
    return len(solver.survey.views) >= MIN_PICTURES and _extent(solver) >= extent


def lack_of_motion(solver: Solver) -> Objection | None:
    """Say why no camera can even be sought."""
    survey = solver.survey
    too_little = Objection(
        cause="too little motion",
        where=names(survey.recordings),
        reason="too little motion to find the camera",
        remedy=_MOVE_MORE,
    )
    if len(survey.views) < MIN_PICTURES:
        reason = f"{too_little.reason}, with only {len(survey.views)} picture(s)"
        remedy = "Give a video, or at least 4 photographs of the arm in widely different postures."
        return replace(too_little, reason=reason, remedy=remedy)
    if _extent(solver) < STILL_EXTENT and _is_busy_throughout(solver):
        reason = "the log stands still while something moves throughout the pictures"
        remedy = f"If that is the arm, its log is stuck. {_LOG_MEASURED} If the arm rests, move it."
        return replace(too_little, cause="stuck log", reason=reason, remedy=remedy)
    if not moves_enough(solver):
        return replace(too_little, reason=f"the arm is at rest, or nearly so, which is {too_little.reason}")
    if max(_changed(*pair).mean() for pair in pairwise(survey.images)) < _NOTHING_MOVES:
        reason = "the log moves, but nothing moves in the pictures"
        remedy = "Check that the camera sees the arm, and that this log belongs to this recording."
        return replace(too_little, cause="wrong log", reason=reason, remedy=remedy)
    return None


def misfits(solver: Solver, fit: FitState, scores: Scores) -> list[Objection]:
    """Find the videos and photographs that do not show what their log says."""
    survey = solver.survey
    agrees = _agrees(scores.outline_lift(), scores.track_lift())
    moves = moves_enough(solver)
    # Under a camera that is wrong, any short rest looks like a stuck log.
    least_share = 0 if agrees or not moves else _LONG_REST
    stuck = [_stuck(solver, fit, scores, views, least_share) for views in survey.parts]
    if not moves or (not agrees and any(stuck)):
        return [replace(found, views=found.views if agrees else None) for found in stuck if found]
    if not agrees:
        return [_wholly_wrong(solver, scores)]
    objections = []
    for views, found, share in zip(survey.parts, stuck, _shares_of_usual(solver, scores), strict=True):
        if found:
            objections.append(found)
        elif share < SHARE_OF_USUAL:
            objections.append(replace(_wrong_log(solver, scores, views), where=survey.name_of(views), views=views))
    return objections


def too_uncertain(solver: Solver, solution: FinalFit) -> Objection | None:
    """Judge the uncertainty that remains when the lens and the log are as they were found."""
    covariance = solution.posterior.given(solution.free)[1]
    known = np.intersect1d(solution.free, [FOCAL, *CENTRE, *solver.layout.zeros])
    uncertainty = CameraUncertainty.of(solution.estimate, conditional(covariance, known))
    focal_share = CameraUncertainty.of(solution.estimate, covariance).focal_share
    if uncertainty.position > MAX_POSITION_SHARE * solver.arm.length or uncertainty.angle > MAX_ANGLE:
        reason = (
            "too little motion in view to fix the camera, which stays uncertain by "
            f"{1000 * uncertainty.position:.0f} mm and {np.degrees(uncertainty.angle):.1f} degrees"
        )
        remedy = _MOVE_MORE
    elif focal_share > MAX_FOCAL_SHARE:
        reason = (
            "too little motion towards and away from the camera to tell its focal length, which stays "
            f"uncertain by {focal_share:.0%}"
        )
        remedy = f"Record such motion, or give the lens with {option('camera')}."
    else:
        return None
    return Objection(cause="too little motion", where=names(solver.survey.recordings), reason=reason, remedy=remedy)


def _extent(solver: Solver) -> float:
    return logged_extent(solver.arm, solver.survey.views.joints(solver.starts[0]))


def _is_busy_throughout(solver: Solver) -> bool:
    """A passer-by is seen for a moment, and an arm at work most of the time."""
    survey = solver.survey
    if solver.tracks is None:
        return len(survey.parts) > 1 and survey.recordings[0].footage.is_stills
    return 2 * len(set(survey.tracks.stretches)) > len(set(survey.views.stretches))


def _agrees(outline_lift: float, track_lift: float | None) -> bool:
    return outline_lift >= CERTAIN_LIFT or (track_lift is not None and min(outline_lift, track_lift) >= LEAST_LIFT)


def _shares_of_usual(solver: Solver, scores: Scores) -> Array:
    """Set each video's or photograph's lifts against those of the better ones. One that shows no arm gets 1."""
    survey = solver.survey
    outlines = [scores.outline_lift(views) if scores.matches.shows(views) else None for views in survey.parts]
    tracks = [scores.track_lift(survey.views.recording_indices[views[0]]) for views in survey.parts]
    lifts = np.array([outlines, tracks], float)
    shares = [row / max(np.nanquantile(row, 0.75), LEAST_LIFT) for row in lifts if np.isfinite(row).any()]
    return np.ma.masked_invalid([np.full(len(tracks), np.nan), *shares]).mean(axis=0).filled(1)


def _wrong_log(solver: Solver, scores: Scores, views: Array | slice = slice(None)) -> Objection:
    return Objection(
        cause="wrong log",
        where=names(solver.survey.recordings),
        reason=(
            f"the pictures do not show what the log says ({scores.matches.support(views):.0%} of the arm's outline "
            f"fits, and {scores.chance_support:.0%} would by chance)"
        ),
        remedy=(
            "Check that the log is from this recording and this URDF, and that it starts within "
            f"{MAX_DELAY_S:g} s of a video ({option('time_offset')})."
        ),
    )


def _wholly_wrong(solver: Solver, scores: Scores) -> Objection:
    objection = _wrong_log(solver, scores)
    if _fits_backwards(solver, scores):
        reason = "the log runs backwards: the pictures show its motion in reverse"
        return replace(objection, reason=reason, remedy="Put its rows in the order in which they were measured.")
    if (scores.track_lift() or 0) >= CONVINCING_TRACKS:
        reason = (
            f"the motion in the pictures follows the log, but only {scores.matches.support():.0%} of the outline fits"
        )
        return replace(
            objection,
            reason=reason,
            remedy="Check that the URDF's meshes are this arm's, and that the log is this recording's.",
        )
    if not moves_enough(solver, AMPLE_EXTENT):
        reason = "too little motion to find the camera, or the log is not this recording's"
        return replace(objection, cause="too little motion", reason=reason, remedy=_MOVE_MORE)
    return objection


def _fits_backwards(solver: Solver, scores: Scores) -> bool:
    survey = solver.survey
    views, tracks = (replace(one, times=one.times - 2 * one.from_middle) for one in (survey.views, survey.tracks))
    backwards = replace(survey, views=views, tracks=tracks, delays=0 * survey.delays, rates=0 * survey.rates)
    solver = replace(solver, survey=backwards)
    if solver.tracks is None:
        return False
    best = TrackSearch(solver.tracks, solver.rough).run(solver.starts, is_posed=False, may_change=False)[0].estimate
    return replace(scores, matches=solver.judge(solver.settle(best))).outline_lift() >= CERTAIN_LIFT


def _stuck(solver: Solver, fit: FitState, scores: Scores, views: Array, least_share: float) -> Objection | None:
    """Find views in a row with one logged posture, which the arm in the pictures leaves or does not have."""
    survey = solver.survey
    joints = survey.views.joints(fit.estimate)
    steps = np.linalg.norm(np.diff(link_places(solver.arm, joints[views]), axis=0), axis=-1).max(axis=-1)
    for run in np.split(views, np.flatnonzero(steps > STILL_EXTENT * solver.arm.length) + 1):
        if len(run) < max(MIN_PICTURES, least_share * len(views)) or not scores.matches.shows(run):
            continue
        silhouette = solver.outlines.only(run[:1]).draw(fit.estimate.camera, joints[run[:1]])[0][0] > 0
        changes = [_changed(survey.images[run[0]], survey.images[view]) for view in run[1:]]
        has_left = np.median([changed[silhouette].mean() for changed in changes]) > _ARM_HAS_LEFT
        is_busy = _tracks_between(solver, run) >= MIN_TRACKS
        if has_left or (is_busy and scores.outline_lift(run[1:]) < LEAST_LIFT / 2):
            start, end = survey.views.times[run[[0, -1]]]
            reason = f"the log stands still from about {start:.0f} s to {end:.0f} s while the arm moves in the pictures"
            where = survey.name_of(views)
            return Objection(cause="stuck log", where=where, reason=reason, remedy=_LOG_MEASURED, views=views)
    return None


def _tracks_between(solver: Solver, views: Array) -> int:
    survey = solver.survey
    times = survey.tracks.times
    is_own = survey.tracks.recording_indices == survey.views.recording_indices[views[0]]
    start, end = survey.views.times[views[[0, -1]]]
    return int((is_own & (times[:, 0] >= start) & (times[:, -1] <= end)).sum())


def _changed(image: Array, other: Array) -> Array:
    """Mark the pixels that differ plainly."""
    return cv2.blur(cv2.absdiff(image, other), (5, 5)).max(axis=2) > _CHANGED_LEVEL
