"""The recordings from which no camera can be trusted, each with what to change."""

from itertools import pairwise

import cv2
import numpy as np

from armsight.errors import ArmsightError
from armsight.perception.calibration.estimate import Estimate
from armsight.perception.calibration.motion import MAX_DELAY_S, link_places, logged_extent
from armsight.perception.calibration.outline_fit import Matches
from armsight.perception.calibration.solver import MIN_TRACKS, Solver
from armsight.perception.calibration.survey import names
from armsight.perception.calibration.uncertainty import Uncertainty
from armsight.values import Array

MIN_SUPPORT, MIN_SUPPORT_ALONE = 0.42, 0.5
"""A right camera and log give 0.55 to 0.95, and the best camera for a wrong log 0.15 to 0.35. More is asked of a
camera that no tracks vouch for."""
CHANCE_SUPPORT = 0.3
"""A wrong log stays below this under a camera that was not fitted to it."""
MIN_EXPLAINED = 0.2
"""The share of tracks that are points on the arm: 0.7 to 0.85 with a right log, and under 0.01 with a wrong one."""
MIN_TOGETHER, CERTAIN_SUPPORT = 0.95, 0.7
"""A log that is partly right leaves both shares middling. A good outline is enough, as other things may move too."""
MIN_PICTURES = 3
STILL_EXTENT, MIN_EXTENT, AMPLE_EXTENT = 0.001, 0.015, 0.035
"""Of `logged_extent`. Short of ample motion the background behind the arm is unknown, and a misfit proves little."""
MAX_POSITION_SHARE, MAX_ANGLE, MAX_FOCAL_SHARE = 0.02, np.radians(3), 0.15
_MOVE_MORE = "Record 20 s or more in which the arm, in view, moves widely: left and right, up and down, near and far."


def moves_enough(solver: Solver, extent: float = MIN_EXTENT) -> bool:
    return len(solver.joints) >= MIN_PICTURES and logged_extent(solver.arm, solver.joints) >= extent


def check_motion(solver: Solver) -> None:
    survey, where = solver.survey, names(solver.survey.recordings)
    if len(solver.joints) < MIN_PICTURES:
        raise ArmsightError(
            f"{where}: too little motion to find the camera, with only {len(solver.joints)} picture(s). "
            "Give a video, or at least 4 photographs of the arm in widely different postures."
        )
    if not moves_enough(solver):
        if logged_extent(solver.arm, solver.joints) < STILL_EXTENT and _changes(survey.images).max() > 0.005:
            raise _frozen(where, "")
        raise ArmsightError(f"{where}: too little motion to find the camera. {_MOVE_MORE}")
    if _changes(survey.images).max() < 0.0002:
        raise ArmsightError(
            f"{where}: the log moves, but nothing moves in the pictures. "
            "Check that the camera sees the arm, and that this log belongs to this recording."
        )


def check_logs(solver: Solver, estimate: Estimate, matches: Matches, is_supplied: bool) -> None:
    """Each recording's pictures must show what its log says."""
    survey, misfits, is_ample = solver.survey, [], moves_enough(solver, AMPLE_EXTENT)
    explained = solver.tracks.explained(estimate) if solver.tracks else np.ones(len(survey.tracks), bool)
    if is_supplied:
        is_posed = matches.support() >= MIN_SUPPORT or not is_ample
    else:
        is_posed = matches.support() >= (MIN_SUPPORT if solver.tracks else MIN_SUPPORT_ALONE)
    for owner, recording in enumerate(survey.recordings):
        views, tracks = np.flatnonzero(survey.views.owners == owner), explained[survey.tracks.owners == owner]
        _check_not_frozen(solver, matches, views, names([recording]))
        support, share = matches.support(views), tracks.mean() if len(tracks) >= MIN_TRACKS else 0.0
        if len(tracks) >= MIN_TRACKS:
            agrees = share >= MIN_EXPLAINED and (share + support >= MIN_TOGETHER or not is_ample)
        else:
            agrees = support >= CHANCE_SUPPORT or not is_ample or not matches.shows(views)
        if support < CERTAIN_SUPPORT and not (is_posed and agrees):
            misfits.append((recording, support, share, agrees))
    if not misfits:
        return
    recordings, supports, shares, _ = zip(*([misfit for misfit in misfits if not misfit[3]] or misfits), strict=True)
    if not is_ample and not is_supplied:
        raise ArmsightError(
            f"{names(recordings)}: too little motion to find the camera, or the log is not this recording's. "
            + _MOVE_MORE
        )
    if min(shares) >= 2 * MIN_EXPLAINED:
        raise ArmsightError(
            f"{names(recordings)}: the motion in the pictures follows the log, but only {max(supports):.0%} of the "
            "arm's outline fits. Check the URDF's meshes, the lens in --camera, and the joints' signs and zeros."
        )
    raise ArmsightError(
        f"{names(recordings)}: the pictures do not show what the log says (at best {max(supports):.0%} of the arm's "
        "outline fits). Check that the log is from this recording and this URDF, that its joints' order, signs and "
        f"zeros are the URDF's (--mapping), and that it starts within {MAX_DELAY_S:g} s of a video (--time-offset)."
    )


def check_certain(solver: Solver, uncertainty: Uncertainty) -> None:
    where = names(solver.survey.recordings)
    if uncertainty.position > MAX_POSITION_SHARE * solver.arm.length or uncertainty.angle > MAX_ANGLE:
        raise ArmsightError(
            f"{where}: too little motion in view to fix the camera, which stays uncertain by "
            f"{1000 * uncertainty.position:.0f} mm and {np.degrees(uncertainty.angle):.1f} degrees. {_MOVE_MORE}"
        )
    if uncertainty.focal_share > MAX_FOCAL_SHARE:
        raise ArmsightError(
            f"{where}: too little motion towards and away from the camera to tell its focal length, which stays "
            f"uncertain by {uncertainty.focal_share:.0%}. Record such motion, or give the lens with --camera."
        )


def _check_not_frozen(solver: Solver, matches: Matches, views: Array, where: str) -> None:
    """Find views in a row with one logged posture, between which the pictures change, and which it does not fit."""
    places = link_places(solver.arm, solver.joints[views])
    moves = np.linalg.norm(np.diff(places, axis=0), axis=-1).max(axis=-1) > STILL_EXTENT * solver.arm.length
    for run in np.split(views, np.flatnonzero(moves) + 1):
        if len(run) >= 3 and matches.shows(run):
            is_busy = np.median(_changes(solver.survey.images[run])) > 0.002
            if is_busy and matches.support(run[1:]) < MIN_SUPPORT:
                start, end = solver.survey.views.times[run[[0, -1]]]
                raise _frozen(where, f" from about {start:.0f} s to {end:.0f} s")


def _frozen(where: str, when: str) -> ArmsightError:
    return ArmsightError(
        f"{where}: the log stands still{when} while the pictures show motion. "
        "Log the arm's measured joints, check that they keep coming, and record again."
    )


def _changes(images: Array) -> Array:
    """The share of pixels that differ plainly from each picture to the next."""
    return np.array([(cv2.blur(cv2.absdiff(a, b), (5, 5)) > 20).mean() for a, b in pairwise(images)])
