"""Find a camera from recordings of an arm, or check one that is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.perception.calibration import refusals, supplied_pose
from armsight.perception.calibration.estimate import FIRST_DELAY, Estimate
from armsight.perception.calibration.joint_mistakes import check_joints
from armsight.perception.calibration.solver import Solver
from armsight.perception.calibration.steadiness import check_steady
from armsight.perception.calibration.survey import Survey, take_survey
from armsight.perception.calibration.uncertainty import Uncertainty
from armsight.recordings.recording import Recording
from armsight.values import Array, Progress, no_progress

FINDING_S, CHECKING_S = 130.0, 40.0
"""How much video is read, however much there is."""
LEAST_DELAY_S = 0.005
USUAL_FOCAL_SHARE = 0.8
"""The first guess of a focal length, as a share of the picture's longer side."""


@dataclass(frozen=True, eq=False)
class Calibration:
    camera: Camera
    """Posed, and of the footage's size."""
    delays: tuple[float, ...]
    """For each recording: the frame at time t shows `log.at(t + delay)`. Exactly 0 where no delay is significant."""
    residual_px: float
    """The median distance from the arm's projected outline to the edges in the pictures."""
    support: float
    """The share of the outline that has a clear edge near it."""
    uncertainty: Uncertainty | None
    """None for a pose that was supplied."""
    summary: str
    images: Array
    """The pictures that were used, perhaps scaled down."""
    joints: Array
    """The posture in each."""


def calibrate(
    arm: Arm,
    recordings: Sequence[Recording],
    camera: Camera | None,
    progress: Progress = no_progress,
    *,
    near: Array | None = None,
) -> Calibration:
    """Find what `camera` lacks: the pose, and without a camera the focal lengths too. A pose is kept, but checked.

    `near` is a `camera_from_base` to try beside the search's own, such as the pose before a knock.
    """
    is_supplied = camera is not None and camera.camera_from_base is not None
    survey = take_survey(arm, recordings, CHECKING_S if is_supplied else FINDING_S, progress)
    stage = "Checking the camera" if is_supplied else "Finding the camera"
    progress(stage, 0)
    check_steady(survey)
    size = recordings[0].footage.width, recordings[0].footage.height
    lens = camera or _usual_lens(*size)
    solver = Solver(arm, survey, lens, find_focal=camera is None)
    if is_supplied:
        estimate = _without_slight_delays(*solver.fit_delays(solver.start_at(lens.pose)))
        check_joints(solver, estimate, may_search=False)
        nearby = supplied_pose.check_pose(solver, estimate)
        refusals.check_logs(solver, estimate, matches := solver.judge(estimate), is_supplied)
        posed, uncertainty, verdict = lens, None, supplied_pose.verdict(solver, estimate, nearby)
    else:
        refusals.check_motion(solver)
        rough = solver.search([] if near is None else [solver.start_at(near)])
        progress(stage, 0.4)
        check_joints(solver, rough, may_search=True)
        progress(stage, 0.6)
        estimate, deviations = solver.polish(rough)
        estimate = _without_slight_delays(estimate, deviations)
        refusals.check_logs(solver, estimate, matches := solver.judge(estimate), is_supplied)
        refusals.check_certain(solver, uncertainty := Uncertainty.of(deviations))
        posed = camera.posed(estimate.camera.pose) if camera else estimate.camera.resized(*size)
        verdict = _found(posed, uncertainty)
    residual_px = solver.outlines.match(estimate, 1.0).residual_px() * size[0] / estimate.camera.width
    delays = _delays(recordings, survey, estimate)
    summary = f"{verdict}; the outline fits to {residual_px:.1f} px."
    summary += _delay_sentence(delays) if solver.tracks or any(delays) else ""
    progress(stage, 1)
    joints = survey.views.joints(estimate.delays)
    return Calibration(posed, delays, residual_px, matches.support(), uncertainty, summary, survey.images, joints)


def _without_slight_delays(estimate: Estimate, deviations: Array) -> Estimate:
    significant = np.abs(estimate.delays) > np.maximum(3 * deviations[FIRST_DELAY:], LEAST_DELAY_S)
    return replace(estimate, delays=np.where(significant, estimate.delays, 0.0))


def _usual_lens(width: int, height: int) -> Camera:
    focal = USUAL_FOCAL_SHARE * max(width, height)
    return Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


def _delays(recordings: Sequence[Recording], survey: Survey, estimate: Estimate) -> tuple[float, ...]:
    """A video that was not read, being one of very many, gets the usual delay of those that were."""
    known = {id(recording): float(delay) for recording, delay in zip(survey.recordings, estimate.delays, strict=True)}
    usual = float(np.median(estimate.delays))
    return tuple(known.get(id(recording), 0.0 if recording.footage.is_stills else usual) for recording in recordings)


def _found(camera: Camera, uncertainty: Uncertainty) -> str:
    text = (
        f"Found the camera's pose to within {1000 * uncertainty.position:.1f} mm at the arm and "
        f"{np.degrees(uncertainty.angle):.2f} degrees"
    )
    if not uncertainty.focal_share:
        return text
    focal = f"{camera.fx:.0f} px" + (f" across and {camera.fy:.0f} px down" if round(camera.fx - camera.fy) else "")
    return f"{text}, and its focal length, {focal}, to within {uncertainty.focal_share:.1%}"


def _delay_sentence(delays: tuple[float, ...]) -> str:
    least, most = round(1000 * min(delays)), round(1000 * max(delays))
    if least == most == 0:
        return " The log and the video are in step."
    if least < 0 < most:
        return f" The logs are between {-least} ms ahead of their videos and {most} ms behind."
    sizes = " to ".join(str(size) for size in sorted({abs(least), abs(most)}))
    return f" The log is {sizes} ms {'behind' if most > 0 else 'ahead of'} the video."
