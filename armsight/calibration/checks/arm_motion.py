"""Whether the arm moves enough, in the log and in the pictures, to fix a camera."""

from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from armsight.calibration.checks.objections import MIN_PICTURES, Objection
from armsight.calibration.observations.clock import logged_extent
from armsight.calibration.observations.survey import names
from armsight.calibration.parameters import CENTRE, FOCAL
from armsight.calibration.solver import FinalFit, Solver
from armsight.calibration.uncertainty import CameraUncertainty, conditional
from armsight.errors import option
from armsight.values import Array

STILL_EXTENT = 0.001
MIN_EXTENT = 0.015
AMPLE_EXTENT = 0.035
"""Of `logged_extent`. Short of ample motion the background behind the arm is unknown, and a misfit proves little."""
MAX_POSITION_SHARE = 0.02
MAX_ANGLE = np.radians(3)
MAX_FOCAL_SHARE = 0.15
"""A camera that is less certain than these would put the tool visibly wrong."""
_CHANGED_LEVEL = 20
_NOTHING_MOVES = 0.0002
"""The share of a picture that noise alone changes."""
MOVE_MORE = "Record 20 s or more in which the arm, in view, moves widely: left and right, up and down, near and far."
LOG_MEASURED = "Log the arm's measured joints, check that they keep coming, and record again."


def moves_enough(solver: Solver, extent: float = MIN_EXTENT) -> bool:
    """Tell whether there are enough pictures, over which the arm moves by at least `extent`."""
    return len(solver.survey.views) >= MIN_PICTURES and _extent(solver) >= extent


def lack_of_motion(solver: Solver) -> Objection | None:
    """Say why no camera can even be sought."""
    survey = solver.survey
    too_little = Objection(
        cause="too little motion",
        where=names(survey.recordings),
        reason="too little motion to find the camera",
        remedy=MOVE_MORE,
    )
    if len(survey.views) < MIN_PICTURES:
        reason = f"{too_little.reason}, with only {len(survey.views)} picture(s)"
        remedy = "Give a video, or at least 4 photographs of the arm in widely different postures."
        return replace(too_little, reason=reason, remedy=remedy)
    if _extent(solver) < STILL_EXTENT and _is_busy_throughout(solver):
        reason = "the log stands still while something moves throughout the pictures"
        remedy = f"If that is the arm, its log is stuck. {LOG_MEASURED} If the arm rests, move it."
        return replace(too_little, cause="stuck log", reason=reason, remedy=remedy)
    if not moves_enough(solver):
        return replace(too_little, reason=f"the arm is at rest, or nearly so, which is {too_little.reason}")
    if max(changed_pixels(*pair).mean() for pair in pairwise(survey.images)) < _NOTHING_MOVES:
        reason = "the log moves, but nothing moves in the pictures"
        remedy = "Check that the camera sees the arm, and that this log belongs to this recording."
        return replace(too_little, cause="wrong log", reason=reason, remedy=remedy)
    return None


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
        remedy = MOVE_MORE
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


def changed_pixels(image: Array, other: Array) -> Array:
    """Mark the pixels that differ plainly."""
    return cv2.blur(cv2.absdiff(image, other), (5, 5)).max(axis=2) > _CHANGED_LEVEL
