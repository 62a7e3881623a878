"""Find a camera and a log's correction from recordings of an arm, or check a camera that is given."""

from collections.abc import Sequence
from dataclasses import replace

from armsight.calibration.checks import supplied_pose
from armsight.calibration.checks.arm_motion import lack_of_motion, moves_enough, too_uncertain
from armsight.calibration.checks.camera_motion import camera_moves, camera_rides
from armsight.calibration.checks.chance import Scores
from armsight.calibration.checks.log import misfits
from armsight.calibration.checks.objections import CalibrationRefused, Objection, Overlay, unobjected
from armsight.calibration.first_estimate import first_estimate
from armsight.calibration.observations.survey import take_survey
from armsight.calibration.result import Calibration
from armsight.calibration.solver import FinalFit, Solver
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.recordings.recording import Recording
from armsight.values import Array, Progress, no_progress

SURVEYED_S = 130.0
"""How much video is read, however much there is."""


def calibrate(
    arm: Arm,
    recordings: Sequence[Recording],
    camera: Camera | None,
    progress: Progress = no_progress,
    *,
    near: Array | None = None,
    corrects_log: bool = True,
    insist: bool = False,
) -> Calibration:
    """Find what `camera` lacks, and how the logs differ from the URDF's angles. A given pose is kept, but checked.

    Args:
        near: A `camera_from_base` to try beside the search's own, such as the pose before a knock.
        corrects_log: False for logs that a station has corrected already.
        insist: Return the best fit even if it would be refused.

    Raises:
        CalibrationRefused: If no camera can be trusted.
    """
    supplied = None if camera is None else camera.camera_from_base
    solver = Solver(arm, take_survey(arm, recordings, SURVEYED_S, progress), camera, corrects_log)
    stage = "Finding the camera" if supplied is None else "Checking the camera"
    progress(stage, 0)
    sieve = _Sieve()
    solver = sieve.sift(solver, camera_moves(solver.survey))
    hopeless = lack_of_motion(solver)
    if hopeless and supplied is None:
        raise CalibrationRefused(camera_rides(solver.survey) or hopeless, Overlay(solver.survey.images))

    best = _best_fit(solver, near if supplied is None else supplied, stage, progress)
    sifted = sieve.sift(solver, misfits(solver, best.fit, Scores.of(solver, best.fit)))
    if sifted is not solver:
        solver = sifted
        best = _best_fit(solver, best.estimate.pose, stage, progress)
        sieve.fatal += misfits(solver, best.fit, Scores.of(solver, best.fit))
    found = Calibration(solver=solver, solution=best, given=recordings, left_out=tuple(sieve.left_out))
    if supplied is None:
        objection = too_uncertain(solver, best)
    else:
        kept = supplied_pose.with_pose(solver, best, supplied)
        objection = supplied_pose.wrong_pose(solver, kept.fit, best.fit)
        found = replace(found, solution=kept, pose_verdict=supplied_pose.verdict(solver, kept.estimate, best.estimate))
    progress(stage, 1)

    objections = [*sieve.fatal, *filter(None, [objection])]
    if objections and not insist:
        raise CalibrationRefused((sieve.fatal and camera_rides(solver.survey)) or objections[0], found.overlay)
    return replace(found, overruled=next(iter(objections), None))


class _Sieve:
    """Leaves out the few videos or photographs that are objected to, and keeps the objections to more than a few."""

    def __init__(self) -> None:
        self.left_out: list[Objection] = []
        self.fatal: list[Objection] = []

    def sift(self, solver: Solver, objections: list[Objection]) -> Solver:
        kept = unobjected(solver.survey, objections)
        if kept is None:
            self.fatal += objections
        elif objections:
            self.left_out += objections
            return replace(solver, survey=solver.survey.keeping(kept))
        return solver


def _best_fit(solver: Solver, guess: Array | None, stage: str, progress: Progress) -> FinalFit:
    if guess is not None and not moves_enough(solver):
        # An arm at rest shows no correction, and no pose but one near the guess.
        still = replace(solver, corrects_log=False)
        return still.polish(still.settle(still.start_at(guess)).estimate)
    rough = first_estimate(solver, None if guess is None else solver.start_at(guess))
    progress(stage, 0.6)
    return solver.polish(rough.estimate)
