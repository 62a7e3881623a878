"""Keep a pose that the user supplied, check it against the best one, and name the usual ways to get one wrong."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from armsight.calibration.checks.arm_motion import AMPLE_EXTENT, moves_enough
from armsight.calibration.checks.camera_motion import WOBBLE_PX
from armsight.calibration.checks.objections import Objection
from armsight.calibration.first_estimate import CONVINCING_SUPPORT
from armsight.calibration.fitting import FitState
from armsight.calibration.observations.survey import names
from armsight.calibration.parameters import MARGIN, POSE, Estimate
from armsight.calibration.polish import refit
from armsight.calibration.solver import FinalFit, Solver
from armsight.geometry.transforms import apply, invert, rotation_vector
from armsight.values import Array

CLEARLY_BETTER = 0.15
"""How much more of the outline another pose must fit. Three times as much is asked of an arm that hardly moves."""
FIRST_ZERO_RANGE = np.radians([3, 45])
"""A pose that is turned about the first joint by less is as good as exact, and by more is wrong."""
_OPTICAL_FROM_OPENGL = np.diag([1.0, -1, -1, 1])
_OPTICAL_FROM_BODY = np.array([[0.0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
_OR_FIND = "Or leave camera_from_base out of the camera file, and Armsight finds it."


def with_poses(solvers: Sequence[Solver], bests: Sequence[FinalFit], poses: Sequence[Array | None]) -> list[FinalFit]:
    """Fit the same corrections as the best fits needed, with each camera that has one of `poses` held there.

    Which corrections are needed is decided with the poses free, so that a pose that is a little off bends no good log.
    """
    turns = [
        _turn_about_first_joint(solver, best.estimate.pose, pose)
        for solver, best, pose in zip(solvers, bests, poses, strict=True)
        if pose is not None
    ]
    if not turns:
        return list(bests)
    arm = solvers[0].arm
    shared = np.intersect1d(bests[0].free, solvers[0].layout.corrections)
    first = solvers[0].layout.zeros[arm.chain_joints[0]]
    turn = min(turns, key=abs)
    is_open = first in shared or first in bests[0].posterior.undetermined
    if is_open and FIRST_ZERO_RANGE[0] < abs(bests[0].estimate.values[first] + turn) < FIRST_ZERO_RANGE[1]:
        shared = np.union1d(shared, [first])
    else:
        turn = 0.0
    joints = np.zeros((2, len(arm.joints)))
    joints[1, arm.chain_joints[0]] = turn
    before, after = arm.tool_pose(joints)
    fits = []
    frees = []
    for best, pose in zip(bests, poses, strict=True):
        estimate = best.estimate.with_values([first], best.estimate.values[first] + turn)
        estimate = replace(estimate, pose=estimate.pose @ before @ invert(after) if pose is None else pose)
        fits.append(replace(best.fit, estimate=estimate))
        frees.append(np.union1d(shared, best.free if pose is None else [MARGIN]))
    if len(shared):
        widest = [2 * solver.step_px(fit.estimate) for solver, fit in zip(solvers, fits, strict=True)]
        fits = refit(solvers, fits, frees, list(np.geomspace(widest, 1, 6)))
    return [
        replace(best, fit=fit, free=np.union1d(shared, best.free if pose is None else np.setdiff1d(best.free, POSE)))
        for best, fit, pose in zip(bests, fits, poses, strict=True)
    ]


def wrong_pose(solver: Solver, supplied: FitState, best: FitState) -> Objection | None:
    """Object to a pose if another clearly fits better."""
    own = solver.judge(supplied)
    support = solver.judge(best).support()
    is_ample = moves_enough(solver, AMPLE_EXTENT)
    needed = own.support() + CLEARLY_BETTER if is_ample else max(own.support() + 3 * CLEARLY_BETTER, CONVINCING_SUPPORT)
    if own.shows():
        gap_px = np.abs(own.misses(best.estimate, best.play) - own.misses(supplied.estimate, supplied.play)).mean()
        if (support < needed or gap_px < WOBBLE_PX / 2) and (is_ample or own.support() > CLEARLY_BETTER):
            return None
    objection = Objection(cause="wrong pose", where=names(solver.survey.recordings), reason="", remedy=_OR_FIND)
    for (mistake, remedy), pose in _mistakes(supplied.estimate.pose).items():
        meant = replace(best, estimate=replace(best.estimate, pose=pose))
        if solver.judge(meant).shows():
            settled = solver.judge(solver.settle(meant.estimate, np.array(POSE))).support()
            if settled >= max(needed, support - CLEARLY_BETTER):
                return replace(objection, reason=f"the camera file's pose {mistake}", remedy=f"{remedy}. {_OR_FIND}")
    if support >= needed:
        shift, angle = _distance(supplied.estimate, best.estimate)
        reason = (
            f"the camera file's pose does not fit: the pictures put the arm {1000 * shift:.0f} mm and "
            f"{np.degrees(angle):.1f} degrees from there"
        )
        return replace(objection, reason=reason, remedy=f"If the camera has moved, calibrate it anew. {_OR_FIND}")
    if own.shows():
        return None
    remedy = (
        "It must take points from the URDF's root link to the optical frame (x right, y down, z forward), in metres."
    )
    reason = "the camera file's pose puts the arm outside the pictures"
    return replace(objection, reason=reason, remedy=f"{remedy} {_OR_FIND}")


def verdict(solver: Solver, supplied: Estimate, best: Estimate) -> str:
    """Say how well a supplied pose, which is kept, agrees with the best one."""
    if not moves_enough(solver, AMPLE_EXTENT):
        return "The supplied camera pose is kept, though the arm moves too little for a close check"
    places = [solver.arm.tool_pose(solver.survey.views.joints(one))[:, :3, 3] for one in (supplied, best)]
    pixels = supplied.camera.project_from_base(places[0])
    shifts = np.linalg.norm(pixels - best.camera.project_from_base(places[1]), axis=1)
    shift_px = np.median(shifts[supplied.camera.contains(pixels)]) if supplied.camera.contains(pixels).any() else 0
    if shift_px > WOBBLE_PX:
        shift_px *= solver.survey.recordings[0].footage.width / supplied.camera.width
        return f"The supplied camera pose is about {shift_px:.0f} px off, which `armsight calibrate` would mend"
    return "The supplied camera pose agrees with the pictures"


def _turn_about_first_joint(solver: Solver, found: Array, supplied: Array) -> float:
    """The angle that the first joint must add for the arm to look from `supplied` as it does from `found`."""
    arm = solver.arm
    axis = arm.tool_jacobian(np.zeros(len(arm.joints)))[3:, arm.chain_joints[0]]
    return float(rotation_vector(invert(supplied) @ found) @ axis)


def _distance(one: Estimate, other: Estimate) -> tuple[float, float]:
    """How far two cameras disagree on where the arm is, and by what angle."""
    shift = apply(one.pose, one.pivot) - apply(other.pose, one.pivot)
    turn = rotation_vector(one.pose @ invert(other.pose))
    return float(np.linalg.norm(shift)), float(np.linalg.norm(turn))


def _mistakes(pose: Array) -> dict[tuple[str, str], Array]:
    """What is said of a pose, its remedy, and the pose that was then meant."""
    inverted = "is inverted: it is base_from_camera, the camera's place in the base frame"
    opengl = "has OpenGL's axes (y up, z backward)"
    body = "has the axes of a ROS camera_link (x forward, z up)"
    optical = "for the optical frame (x right, y down, z forward)"
    in_metres = pose.copy()
    in_metres[:3, 3] /= 1000
    return {
        (inverted, "Give its inverse"): invert(pose),
        (opengl, f"Give it {optical}"): _OPTICAL_FROM_OPENGL @ pose,
        (body, f"Give it {optical}"): _OPTICAL_FROM_BODY @ pose,
        (f"{inverted}, and {opengl}", f"Give its inverse, {optical}"): _OPTICAL_FROM_OPENGL @ invert(pose),
        (f"{inverted}, and {body}", f"Give its inverse, {optical}"): _OPTICAL_FROM_BODY @ invert(pose),
        ("is in millimetres", "Give its translation in metres"): in_metres,
        (f"{inverted}, and is in millimetres", "Give its inverse, in metres"): invert(in_metres),
    }
