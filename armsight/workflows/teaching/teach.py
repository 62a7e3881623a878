"""The whole of teaching, from recordings to a station with its report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from armsight.agent.station import HEADER, Station
from armsight.calibration.calibrate import calibrate_cameras
from armsight.calibration.checks.objections import CalibrationRefused
from armsight.calibration.result import JointCalibration, delay_between
from armsight.geometry.arm import Arm
from armsight.parallel import without_library_threads
from armsight.perception.training.backbone import DEFAULT_WEIGHTS, load_resnet
from armsight.recordings.recording import Recording
from armsight.storage import check_vacant, new_folder
from armsight.values import Progress, no_progress
from armsight.workflows.calibrate import log_reading
from armsight.workflows.camera_files import (
    CAMERA,
    OVERLAY,
    of_camera,
    overlay_on_refusal,
    write_named_camera,
    write_overlay,
)
from armsight.workflows.teaching.cameras import TriedCamera, teach_cameras
from armsight.workflows.teaching.report import REPORT, Findings, write_report


@without_library_threads()
def teach_station(
    recordings: Sequence[Recording] | Mapping[str, Sequence[Recording]],
    arm: Arm,
    out: Path,
    *,
    weights: str = DEFAULT_WEIGHTS,
    effort: float = 1.0,
    insist: bool = False,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Findings:
    """Make a station in the folder `out`, with its report, from one camera's recordings or from each camera's.

    `effort` scales the time spent on training the networks. `insist` takes a calibration that would be refused.
    """
    check_vacant(out, HEADER, overwrite)
    resnet = load_resnet(weights)
    cameras = recordings if isinstance(recordings, Mapping) else {"": recordings}
    with new_folder(out, HEADER, overwrite) as draft:
        with overlay_on_refusal(out, arm):
            calibration = calibrate_cameras(arm, cameras, progress, insist=insist)
            tried, arsom = teach_cameras(calibration.cameras, resnet, effort, progress)
            tried, calibration = agreeing(tried, calibration.refused, insist)
        first = calibration.first
        taught = [replace(one.camera, delay_s=delay_between(first, one.calibration)) for one in tried]
        if len(taught) == 1:
            taught = [replace(taught[0], name="")]
        insisted_despite = first.overruled.reason if first.overruled else None
        station = Station(tuple(taught), arsom, log_reading(first), insisted_despite)
        station.save(draft)
        for camera, one in zip(taught, tried, strict=True):
            write_named_camera(draft / CAMERA, camera.camera, camera.name, station.camera_names)
            write_overlay(of_camera(draft / OVERLAY, camera.name), arm, one.calibration.overlay)
        for name, refusal in calibration.refused.items():
            write_overlay(of_camera(draft / OVERLAY, f"{name}-refused"), arm, refusal.overlay)
        frames = {camera.name: one.frames for camera, one in zip(taught, tried, strict=True)}
        return write_report(draft / REPORT, station, frames, calibration)


def agreeing(
    tried: Sequence[TriedCamera], refused: Mapping[str, CalibrationRefused], insist: bool
) -> tuple[list[TriedCamera], JointCalibration]:
    """Leave out the cameras that see other postures than the log has. `refused` are those left out before.

    Raises:
        CalibrationRefused: All of them do, and the user does not insist on the first.
    """
    refusals = {
        one.camera.name: CalibrationRefused(one.objection, one.calibration.overlay) for one in tried if one.objection
    }
    kept = [one for one in tried if one.objection is None]
    if not kept:
        first = tried[0]
        refusal = refusals.pop(first.camera.name)
        if not insist:
            raise refusal
        overruled = first.calibration.overruled or first.objection
        kept = [replace(first, calibration=replace(first.calibration, overruled=overruled))]
    return kept, JointCalibration({one.camera.name: one.calibration for one in kept}, {**refused, **refusals})
