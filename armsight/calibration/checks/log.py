"""Whether each recording shows what its log says, and if not, why."""

from dataclasses import replace

import numpy as np

from armsight.calibration.checks.arm_motion import (
    AMPLE_EXTENT,
    LOG_MEASURED,
    MOVE_MORE,
    STILL_EXTENT,
    changed_pixels,
    moves_enough,
)
from armsight.calibration.checks.chance import Scores
from armsight.calibration.checks.objections import MIN_PICTURES, Objection
from armsight.calibration.first_estimate import CONVINCING_TRACKS
from armsight.calibration.fitting import FitState
from armsight.calibration.observations.clock import MAX_DELAY_S
from armsight.calibration.observations.survey import names
from armsight.calibration.search.tracks import TrackSearch
from armsight.calibration.solver import MIN_TRACKS, Solver
from armsight.errors import option
from armsight.geometry.arm import joint_units
from armsight.values import Array

LEAST_LIFT = 0.15
CERTAIN_LIFT = 0.33
"""Of the way from chance to a perfect fit. The first is asked of the outline and of the tracks, the second of an
outline that no tracks vouch for."""
MOST_USUAL_SLACK = np.radians(2.3)
"""A worn arm has this much play in a joint or two. A fit that needs it in most joints is following the wrong log."""
SHARE_OF_USUAL = 0.5
"""A recording or a photograph with less than this share of the others' lift does not belong with them."""
_BETTER_ONES = 0.75
"""The quantile that stands for the usual lift. Up to half of the recordings may be bad."""
_LONG_REST = 0.25
"""A share of a recording."""
_ARM_HAS_LEFT = 0.35
"""The share of a silhouette that changes when the arm moves away from it."""


def misfits(solver: Solver, fit: FitState, scores: Scores) -> list[Objection]:
    """Find the videos and photographs that do not show what their log says."""
    survey = solver.survey
    is_right = agrees(solver, fit, scores)
    moves = moves_enough(solver)
    # Under a camera that is wrong, any short rest looks like a stuck log.
    least_share = 0 if is_right or not moves else _LONG_REST
    stuck = [_stuck(solver, fit, scores, views, least_share) for views in survey.parts]
    if not moves or (not is_right and any(stuck)):
        return [replace(found, views=found.views if is_right else None) for found in stuck if found]
    if not is_right:
        return [_wholly_wrong(solver, scores)]
    objections = []
    for views, found, share in zip(survey.parts, stuck, _shares_of_usual(solver, scores), strict=True):
        if found:
            objections.append(found)
        elif share < SHARE_OF_USUAL:
            objections.append(replace(_wrong_log(solver, scores, views), where=survey.name_of(views), views=views))
    return objections


def agrees(solver: Solver, fit: FitState, scores: Scores) -> bool:
    """Whether the recordings, taken together, show what their logs say."""
    if scores.outline_lift() >= CERTAIN_LIFT:
        return True
    chain = list(solver.arm.chain_joints)
    usual_slack = np.median((fit.slack / joint_units(solver.arm))[chain])
    return min(scores.outline_lift(), scores.track_lift() or 0) >= LEAST_LIFT and usual_slack < MOST_USUAL_SLACK


def _shares_of_usual(solver: Solver, scores: Scores) -> Array:
    """Set each video's or photograph's lifts against those of the better ones. One that shows no arm gets 1."""
    survey = solver.survey
    outlines = [scores.outline_lift(views) if scores.matches.shows(views) else None for views in survey.parts]
    tracks = [scores.track_lift(survey.views.recording_indices[views[0]]) for views in survey.parts]
    lifts = np.array([outlines, tracks], float)
    shares = [row / max(np.nanquantile(row, _BETTER_ONES), LEAST_LIFT) for row in lifts if np.isfinite(row).any()]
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
        return replace(objection, cause="too little motion", reason=reason, remedy=MOVE_MORE)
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
    steps = np.linalg.norm(np.diff(solver.arm.moving_link_centres(joints[views]), axis=0), axis=-1).max(axis=-1)
    for run in np.split(views, np.flatnonzero(steps > STILL_EXTENT * solver.arm.length) + 1):
        if len(run) < max(MIN_PICTURES, least_share * len(views)) or not scores.matches.shows(run):
            continue
        silhouette = solver.outlines.only(run[:1]).draw(fit.estimate.camera, joints[run[:1]])[0][0] > 0
        changes = [changed_pixels(survey.images[run[0]], survey.images[view]) for view in run[1:]]
        has_left = np.median([changed[silhouette].mean() for changed in changes]) > _ARM_HAS_LEFT
        is_busy = _tracks_between(solver, run) >= MIN_TRACKS
        lift = scores.outline_lift(run[1:])
        if (has_left and lift < CERTAIN_LIFT) or (is_busy and lift < LEAST_LIFT / 2):
            start, end = survey.views.times[run[[0, -1]]]
            reason = f"the log stands still from about {start:.0f} s to {end:.0f} s while the arm moves in the pictures"
            where = survey.name_of(views)
            return Objection(cause="stuck log", where=where, reason=reason, remedy=LOG_MEASURED, views=views)
    return None


def _tracks_between(solver: Solver, views: Array) -> int:
    survey = solver.survey
    times = survey.tracks.times
    is_own = survey.tracks.recording_indices == survey.views.recording_indices[views[0]]
    start, end = survey.views.times[views[[0, -1]]]
    return int((is_own & (times[:, 0] >= start) & (times[:, -1] <= end)).sum())
