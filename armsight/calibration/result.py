"""What calibration found, in the terms of the footage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from armsight.calibration.checks.objections import CalibrationRefused, Objection, Overlay
from armsight.calibration.lens import in_plainest_model
from armsight.calibration.observations.clock import Clock
from armsight.calibration.parameters import DISTORTION, POSE
from armsight.calibration.sentences import say_camera, say_clocks, say_undetermined
from armsight.calibration.solver import FinalFit, Solver
from armsight.calibration.uncertainty import CameraUncertainty
from armsight.geometry.camera import Camera
from armsight.recordings.footage.base import Footage
from armsight.recordings.joint_log.correction import Convention, Correction
from armsight.recordings.recording import Recording
from armsight.values import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibration:
    """A camera, and how the joint logs differ from the URDF's angles and from the videos' clocks."""

    solver: Solver
    solution: FinalFit
    given: Sequence[Recording]
    """All recordings, as they were loaded."""
    pose_verdict: str | None = None
    """What is said of a pose that was supplied."""
    left_out: tuple[Objection, ...] = ()
    overruled: Objection | None = None
    """What would have been a refusal, had the user not insisted."""
    dropped: tuple[Footage, ...] = ()
    """Videos that were left out after calibration itself."""

    def adjusted(self, pose: Array, further: Correction, objections: Mapping[int, Objection]) -> Self:
        """Take a better pose, correct the logs `further`, and leave out some of `recordings`, by their indices."""
        estimate = self.solution.estimate
        hypothesis = replace(estimate.hypothesis, correction=estimate.correction.then(further))
        estimate = estimate.with_values(estimate.layout.corrections, 0.0)
        fit = replace(self.solution.fit, estimate=replace(estimate, pose=pose, hypothesis=hypothesis))
        return replace(
            self,
            solution=replace(self.solution, fit=fit),
            left_out=(*self.left_out, *objections.values()),
            dropped=(*self.dropped, *(self.recordings[index].footage for index in objections)),
        )

    @cached_property
    def camera(self) -> Camera:
        """Posed, and of the footage's size."""
        estimate = self.solution.estimate
        lens = self.solver.lens
        if lens is not None:
            return lens.posed(estimate.pose) if self._finds_pose else lens
        footage = self.given[0].footage
        is_bent = bool(estimate.values[list(DISTORTION)].any())
        camera = replace(estimate, finds_distortion=is_bent).camera
        return in_plainest_model(camera.resized(footage.width, footage.height))

    @property
    def correction(self) -> Correction:
        """From the logs as they were loaded to the URDF's angles."""
        return self.solution.estimate.correction

    @property
    def convention(self) -> Convention:
        """The way of reading the log that the fit started from."""
        return self.solution.estimate.hypothesis.convention

    @cached_property
    def clocks(self) -> tuple[Clock, ...]:
        """For each given recording. A video that was not read, being one of very many, gets the usual clock."""
        estimate = self.solution.estimate
        survey = self.solver.survey
        starts = estimate.delays - estimate.rates * survey.views.logs.middles
        own = {
            id(survey.recordings[n]): Clock(float(starts[n]), float(estimate.rates[n])) for n in survey.kept_recordings
        }
        usual = Clock(*np.median(list(own.values()), axis=0).tolist())
        return tuple(own.get(id(one), Clock() if one.footage.is_stills else usual) for one in self.given)

    @property
    def delays(self) -> tuple[float, ...]:
        """For each given recording, how late its log is at the start. Exactly 0 where no delay is significant."""
        return tuple(clock.delay for clock in self.clocks)

    @cached_property
    def recordings(self) -> list[Recording]:
        """Those that were not left out, with their logs in the URDF's angles and on their videos' clocks."""
        survey = self.solver.survey
        rejected = [(survey.recordings[index], time) for index, time in survey.rejected]
        kept = []
        for recording, clock in zip(self.given, self.clocks, strict=True):
            bad_times = [time for other, time in rejected if other is recording]
            if recording.footage in self.dropped or (bad_times and not recording.footage.is_stills):
                continue
            joints = self.correction.apply(recording.log.joints)
            for time in bad_times:
                joints[np.abs(np.asarray(recording.log.times) - time).argmin()] = np.nan
            log = clock.retimed(replace(recording.log, joints=joints))
            kept.append(replace(recording, log=log, conventions=()))
        return kept

    @cached_property
    def uncertainty(self) -> CameraUncertainty | None:
        """It allows for all that was sought, also what was left at zero. None for a pose that was supplied."""
        return CameraUncertainty.of(self.solution.estimate, self.solution.covariance) if self._finds_pose else None

    @property
    def undetermined(self) -> list[str]:
        """The joints whose zeros this view leaves open."""
        is_open = np.isin(self.solver.layout.zeros, self.solution.posterior.undetermined)
        return [self.solver.arm.joint_names[joint] for joint in self.solver.arm.chain_joints if is_open[joint]]

    @cached_property
    def support(self) -> float:
        """The share of the outline that has a clear edge near it."""
        return self.solver.judge(self.solution.fit).support()

    @cached_property
    def residual_px(self) -> float:
        """The median distance from the arm's projected outline to the edges in the pictures."""
        fit = self.solution.fit
        at_working_size = self.solver.outlines.match(fit.estimate, 1.0, fit.play).residual_px()
        return at_working_size * self.camera.width / fit.estimate.camera.width

    @property
    def overlay(self) -> Overlay:
        """The pictures that were used, with what puts the arm's outline on them."""
        survey = self.solver.survey
        return Overlay(survey.images, self.camera, survey.views.joints(self.solution.estimate))

    @property
    def summary(self) -> str:
        """What was found, and what was left open or left out, a sentence a line."""
        return "\n".join(self.sentences(with_zeros=True))

    def sentences(self, with_zeros: bool) -> list[str]:
        """Give the summary's lines. What is said of the joints' zeros is the same for all cameras."""
        barrel = self.solution.estimate.values[DISTORTION[0]]
        verdict = say_camera(self.camera, self.uncertainty, barrel) if self.uncertainty else self.pose_verdict
        lines = [f"{verdict}; the outline fits to {self.residual_px:.1f} px."]
        if len(self.solver.clocks):
            lines.append(say_clocks(self.clocks))
        if self.undetermined and with_zeros:
            lines.append(say_undetermined(self.undetermined))
        lines += [f"Left out {objection.where}: {objection.reason}." for objection in self.left_out]
        if self.overruled:
            lines.append(f"Kept at your insistence, although {self.overruled.reason}.")
        return lines

    @property
    def _finds_pose(self) -> bool:
        return POSE[0] in self.solution.free


@dataclass(frozen=True, eq=False)
class JointCalibration:
    """Cameras that were calibrated together, and so have one correction."""

    cameras: Mapping[str, Calibration]
    refused: Mapping[str, CalibrationRefused]
    """Why each of the other cameras was left out."""

    @property
    def first(self) -> Calibration:
        """The calibration of the camera whose clock the others are set against."""
        return next(iter(self.cameras.values()))

    @property
    def summary(self) -> str:
        """What was found of each camera, a sentence a line. A single camera goes unnamed."""
        if len(self.cameras) == 1:
            return self.first.summary
        lines = [
            f"Camera {name}: {sentence}"
            for name, found in self.cameras.items()
            for sentence in found.sentences(with_zeros=False)
        ]
        if self.first.undetermined:
            lines.append(say_undetermined(self.first.undetermined, len(self.cameras)))
        return "\n".join(lines)

    @property
    def warnings(self) -> list[str]:
        """A sentence on each camera that was left out."""
        return [f"Camera {name} is left out. {refusal}" for name, refusal in self.refused.items()]


def delay_between(first: Calibration, other: Calibration) -> float:
    """Measure how many seconds later than the `first` camera's the `other` one's frames are stamped.

    It is the median over the recordings that both have, in the middle of each. Without any, it is 0.
    """
    clocks = {recording.name: clock for recording, clock in zip(first.given, first.clocks, strict=True)}
    differences = []
    for recording, clock in zip(other.given, other.clocks, strict=True):
        if recording.name in clocks:
            middle = (recording.footage.duration or 0) / 2
            differences.append(clocks[recording.name].delay_at(middle) - clock.delay_at(middle))
    return float(np.median(differences)) if differences else 0.0
