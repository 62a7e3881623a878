"""Check a pose that the user supplied against the pictures, and name the usual ways to get one wrong."""

from dataclasses import replace

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.transforms import apply, invert, rotation_vector
from armsight.perception.calibration.estimate import Estimate
from armsight.perception.calibration.refusals import AMPLE_EXTENT, MIN_SUPPORT, moves_enough
from armsight.perception.calibration.solver import CONVINCING_SUPPORT, Solver
from armsight.perception.calibration.steadiness import WOBBLE_PX
from armsight.perception.calibration.survey import names
from armsight.values import Array

CLEARLY_BETTER = 0.15
_OPTICAL_FROM_OPENGL = np.diag([1.0, -1, -1, 1])
_OPTICAL_FROM_BODY = np.array([[0.0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
_OR_FIND = "Or leave camera_from_base out of the camera file, and Armsight finds it."


def check_pose(solver: Solver, supplied: Estimate) -> Estimate:
    """Refuse a pose if another clearly fits better. Otherwise return the best one nearby."""
    own = solver.judge(supplied, solver.few_outlines)
    nearby, best = solver.settle(supplied)
    if moves_enough(solver, AMPLE_EXTENT):
        needed = max(own.support() + CLEARLY_BETTER, MIN_SUPPORT)
    else:
        needed = max(own.support() + 3 * CLEARLY_BETTER, CONVINCING_SUPPORT)
    if own.support() < MIN_SUPPORT and best < CONVINCING_SUPPORT:
        for mistake, pose in _mistakes(supplied.camera.pose).items():
            meant = replace(supplied, camera=supplied.camera.posed(pose))
            is_seen = solver.judge(meant, solver.few_outlines).shows()
            if is_seen and solver.settle(meant)[1] >= max(own.support() + CLEARLY_BETTER, best, MIN_SUPPORT):
                raise ArmsightError(f"The camera file's pose {mistake}. {_OR_FIND}")
        if moves_enough(solver):
            nearby, best = solver.settle(solver.search([nearby]))
    where = names(solver.survey.recordings)
    if best >= needed and (not own.shows() or np.abs(own.misses(nearby) - own.misses(supplied)).mean() > WOBBLE_PX / 2):
        shift, angle = _distance(supplied, nearby)
        raise ArmsightError(
            f"The camera file's pose does not fit {where}: the pictures put the arm {1000 * shift:.0f} mm and "
            f"{np.degrees(angle):.1f} degrees from there. Has the camera moved? Run `armsight calibrate` to find it "
            "anew, or leave camera_from_base out of the camera file."
        )
    if not own.shows():
        raise ArmsightError(
            f"The camera file's pose puts the arm outside the pictures of {where}. It must take points from the URDF's "
            f"root link to the optical frame (x right, y down, z forward), in metres. {_OR_FIND}"
        )
    return nearby


def verdict(solver: Solver, supplied: Estimate, nearby: Estimate) -> str:
    if not moves_enough(solver, AMPLE_EXTENT):
        return "The supplied camera pose is kept, though the arm moves too little for a close check"
    shift = supplied.camera.project_from_base(supplied.pivot) - nearby.camera.project_from_base(supplied.pivot)
    if (shift_px := np.linalg.norm(shift)) > WOBBLE_PX:
        shift_px *= solver.survey.recordings[0].footage.width / supplied.camera.width
        return f"The supplied camera pose is about {shift_px:.0f} px off, which `armsight calibrate` would mend"
    return "The supplied camera pose agrees with the pictures"


def _distance(one: Estimate, other: Estimate) -> tuple[float, float]:
    """How far two cameras disagree on where the arm is, and by what angle."""
    shift = apply(one.camera.pose, one.pivot) - apply(other.camera.pose, one.pivot)
    return float(np.linalg.norm(shift)), float(
        np.linalg.norm(rotation_vector(one.camera.pose @ invert(other.camera.pose)))
    )


def _mistakes(pose: Array) -> dict[str, Array]:
    """What is said of a pose, and the pose that was then meant."""
    inverted = "is inverted: it is base_from_camera, the camera's place in the base frame"
    opengl, body = "has OpenGL's axes (y up, z backward)", "has the axes of a ROS camera_link (x forward, z up)"
    optical = "the optical frame (x right, y down, z forward)"
    in_metres = pose.copy()
    in_metres[:3, 3] /= 1000
    return {
        f"{inverted}. Give its inverse": invert(pose),
        f"{opengl}. Give it for {optical}": _OPTICAL_FROM_OPENGL @ pose,
        f"{body}. Give it for {optical}": _OPTICAL_FROM_BODY @ pose,
        f"{inverted}, and {opengl}. Give its inverse, for {optical}": _OPTICAL_FROM_OPENGL @ invert(pose),
        f"{inverted}, and {body}. Give its inverse, for {optical}": _OPTICAL_FROM_BODY @ invert(pose),
        "is in millimetres. Give its translation in metres": in_metres,
        f"{inverted}, and is in millimetres. Give its inverse, in metres": invert(in_metres),
    }
