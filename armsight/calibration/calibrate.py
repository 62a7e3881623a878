"""Find cameras and a log's correction from recordings of an arm, or check the cameras that are given.

Of several cameras, one *leads*: it searches for the correction as if it were alone. The others then need to find only
their poses and lenses, and all are polished together.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from armsight.calibration.checks import supplied_pose
from armsight.calibration.checks.arm_motion import lack_of_motion, moves_enough, too_uncertain
from armsight.calibration.checks.camera_motion import camera_moves, camera_rides
from armsight.calibration.checks.chance import Scores
from armsight.calibration.checks.log import agrees, misfits
from armsight.calibration.checks.objections import CalibrationRefused, Objection, Overlay, unobjected
from armsight.calibration.each_camera import for_each
from armsight.calibration.first_estimate import first_estimate, is_convincing, with_shared_roll
from armsight.calibration.fitting import FitState
from armsight.calibration.observations.survey import take_survey
from armsight.calibration.parameters import Estimate
from armsight.calibration.polish import polish
from armsight.calibration.result import Calibration, JointCalibration
from armsight.calibration.solver import FinalFit, Solver
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.parallel import map_side_by_side, without_library_threads
from armsight.recordings.recording import Recording
from armsight.values import Array, Progress, no_progress

SURVEYED_S = 130.0
"""How much of a camera's video is read, however much there is."""
_SAME_DELAY_S = 0.02
"""Delays are compared in steps of about a frame, so that noise does not reorder the cameras."""


@without_library_threads()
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
    job = _Job(arm, recordings, camera, near, corrects_log, progress)
    stage = "Finding the camera" if job.supplied is None else "Checking the camera"
    progress(stage, 0)
    rough = job.search()
    progress(stage, 0.6)
    (found,) = _finish({job: rough.estimate}).values()
    progress(stage, 1)
    return job.accepted(found, insist)


@without_library_threads()
def calibrate_cameras(
    arm: Arm,
    cameras: Mapping[str, Sequence[Recording]],
    progress: Progress = no_progress,
    *,
    keeps_poses: bool = True,
    insist: bool = False,
) -> JointCalibration:
    """Calibrate cameras together: each has its own pose, lens and delays, and they share the log's correction.

    The camera that is most in step with the log comes first, since a station keeps the first one's time.

    Args:
        cameras: Each camera's recordings by its name, the most promising first. They bring what is known of it.
        keeps_poses: Whether a pose that is known is kept. Otherwise it is only where the search starts.
        insist: If every camera is refused, take the first one's best fit.

    Raises:
        CalibrationRefused: If no camera can be trusted. Of several, one that cannot is left out.
    """
    given = {name: _given(recordings[0].camera, keeps_poses) for name, recordings in cameras.items()}
    first = next(iter(cameras))
    refused: dict[str, CalibrationRefused] = {}
    found: dict[str, Calibration] = {}
    if len(cameras) > 1:
        starts = [partial(_job_or_refusal, arm, cameras[name], *given[name]) for name in cameras]
        started = dict(zip(cameras, for_each(starts, progress, "Following the arm's motion"), strict=True))
        jobs = {name: job for name, job in started.items() if isinstance(job, _Job)}
        refused = {name: job for name, job in started.items() if isinstance(job, CalibrationRefused)}
        found = _together(jobs, refused, progress)
        if not found and not insist:
            raise refused[first]
    if not found:
        camera, near = given[first]
        found[first] = calibrate(arm, cameras[first], camera, progress, near=near, insist=insist)
    promptest = min(found, key=lambda name: abs(np.median(found[name].delays)) // _SAME_DELAY_S)
    found = {promptest: found[promptest], **found}
    return JointCalibration(found, {name: refusal for name, refusal in refused.items() if name not in found})


def _given(camera: Camera | None, keeps_pose: bool) -> tuple[Camera | None, Array | None]:
    """What is taken as known of a camera, and the pose to start from."""
    if camera is None or keeps_pose:
        return camera, None
    return replace(camera, camera_from_base=None), camera.camera_from_base


class _Job:
    """One camera's part: its survey, without the few videos or photographs that are objected to."""

    def __init__(
        self,
        arm: Arm,
        recordings: Sequence[Recording],
        camera: Camera | None,
        near: Array | None,
        corrects_log: bool,
        progress: Progress,
    ) -> None:
        self.recordings = recordings
        self.supplied = None if camera is None else camera.camera_from_base
        self.guess = near if self.supplied is None else self.supplied
        self.solver = Solver(arm, take_survey(arm, recordings, SURVEYED_S, progress), camera, corrects_log)
        self.left_out: tuple[Objection, ...] = ()
        self.fatal: tuple[Objection, ...] = ()
        """Objections to more than a few."""
        self.sift(camera_moves(self.solver.survey))
        hopeless = lack_of_motion(self.solver)
        if hopeless and self.supplied is None:
            raise CalibrationRefused(camera_rides(self.solver.survey) or hopeless, Overlay(self.solver.survey.images))

    @property
    def is_still(self) -> bool:
        """An arm at rest shows no correction, and no pose but one near the guess."""
        return self.guess is not None and not moves_enough(self.solver)

    def search(self, leader: Estimate | None = None) -> FitState:
        """Find a rough fit, with the `leader`'s correction if there is one."""
        solver = self.solver
        if leader is not None or self.is_still:
            solver = replace(solver, corrects_log=False, leader=leader)
        guess = None if self.guess is None else solver.start_at(self.guess)
        fit = solver.settle(guess) if guess and self.is_still else first_estimate(solver, guess)
        return fit if leader is None else fit.corrected_as(leader)

    def sift(self, objections: list[Objection]) -> bool:
        """Leave out what is objected to, if that is little, and tell whether anything was."""
        kept = unobjected(self.solver.survey, objections)
        if kept is None:
            self.fatal += tuple(objections)
        elif objections:
            self.left_out += tuple(objections)
            self.solver = replace(self.solver, survey=self.solver.survey.keeping(kept))
        return kept is not None and bool(objections)

    def misfits(self, best: FinalFit) -> list[Objection]:
        """Find the videos and photographs that do not show what their log says."""
        return misfits(self.solver, best.fit, Scores.of(self.solver, best.fit))

    def accepted(self, found: Calibration, insist: bool = False) -> Calibration:
        """Pass a calibration on, unless something speaks against it."""
        if found.overruled and not insist:
            rides = camera_rides(self.solver.survey) if self.fatal else None
            raise CalibrationRefused(rides or found.overruled, found.overlay)
        return found


def _job_or_refusal(
    arm: Arm, recordings: Sequence[Recording], camera: Camera | None, near: Array | None, progress: Progress
) -> _Job | CalibrationRefused:
    try:
        return _Job(arm, recordings, camera, near, True, progress)
    except CalibrationRefused as refusal:
        return refusal


def _together(
    jobs: Mapping[str, _Job], refused: dict[str, CalibrationRefused], progress: Progress
) -> dict[str, Calibration]:
    """Calibrate as many of the cameras as agree with one correction, and add the rest to `refused`."""
    stage = "Finding the cameras"
    progress(stage, 0)
    group: dict[str, FitState] = {}
    for name in sorted(jobs, key=lambda name: jobs[name].supplied is None):
        if name not in group:
            group = max(group, _led_by(name, jobs, refused), key=len)
    progress(stage, 0.6)
    names = [name for name in jobs if name in group]
    fits = [group[name] for name in names]
    if len(names) > 1 and not any(jobs[name].is_still for name in names):
        fits = with_shared_roll([jobs[name].solver for name in names], fits)
    group = dict(zip(names, fits, strict=True))
    found: dict[str, Calibration] = {}
    while len(found) < len(group):
        finished = _finish({jobs[name]: fit.estimate for name, fit in group.items()})
        found = {}
        for name in list(group):
            try:
                found[name] = jobs[name].accepted(finished[jobs[name]])
            except CalibrationRefused as refusal:
                refused[name] = refusal
                del group[name]
        found = found if len(found) == len(finished) else {}  # A camera that is refused must have had no say.
    progress(stage, 1)
    return found


def _led_by(leader: str, jobs: Mapping[str, _Job], refused: dict[str, CalibrationRefused]) -> dict[str, FitState]:
    """Give the rough fits of one camera, and of those that agree with the correction that it finds."""
    group: dict[str, FitState] = {}
    for name in dict.fromkeys([leader, *jobs]):
        try:
            group[name] = _trusted(jobs[name], jobs[name].search(group[leader].estimate if group else None))
        except CalibrationRefused as refusal:
            refused[name] = refusal
            if not group:
                break
    return group


def _trusted(job: _Job, rough: FitState) -> FitState:
    """Pass on a rough fit that may have a say in the correction. A doubtful one must pass all checks by itself."""
    solver = job.solver
    if job.fatal or not (is_convincing(solver, rough) or agrees(solver, rough, Scores.of(solver, rough))):
        trial = copy(job)
        trial.accepted(_finish({trial: rough.estimate})[trial])
    return rough


def _finish(roughs: Mapping[_Job, Estimate]) -> dict[_Job, Calibration]:
    """Polish the cameras together, and check each. What speaks against one is its `overruled`."""
    jobs = list(roughs)
    bests = _polished(jobs, list(roughs.values()))
    were_sifted = map_side_by_side(lambda pair: pair[0].sift(pair[0].misfits(pair[1])), zip(jobs, bests, strict=True))
    if any(were_sifted):
        estimates = [best.estimate for best in bests]
        if len(jobs) == 1:  # What was left out may have led the search astray.
            jobs[0].guess = estimates[0].pose
            estimates = [jobs[0].search().estimate]
        bests = _polished(jobs, estimates)
        for job, best in zip(jobs, bests, strict=True):
            job.fatal += tuple(job.misfits(best))
    kept = supplied_pose.with_poses([job.solver for job in jobs], bests, [job.supplied for job in jobs])
    return {job: _checked(job, best, final) for job, best, final in zip(jobs, bests, kept, strict=True)}


def _polished(jobs: Sequence[_Job], estimates: Sequence[Estimate]) -> list[FinalFit]:
    is_still = any(job.is_still for job in jobs)
    return polish([replace(job.solver, corrects_log=False) if is_still else job.solver for job in jobs], estimates)


def _checked(job: _Job, best: FinalFit, final: FinalFit) -> Calibration:
    """Judge a camera's `final` fit, which differs from its `best` one if any pose was supplied."""
    solver = job.solver
    found = Calibration(solver=solver, solution=final, given=job.recordings, left_out=job.left_out)
    if job.supplied is None:
        objection = too_uncertain(solver, best)
    else:
        objection = supplied_pose.wrong_pose(solver, final.fit, best.fit)
        found = replace(found, pose_verdict=supplied_pose.verdict(solver, final.estimate, best.estimate))
    return replace(found, overruled=next(iter(job.fatal), objection))
