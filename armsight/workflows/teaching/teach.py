"""The whole of teaching, from recordings to a station with its report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from armsight.agent.recalibrate import CAMERA, OVERLAY
from armsight.agent.station import HEADER, Station
from armsight.agent.taught_camera import TaughtCamera
from armsight.calibration.calibrate import calibrate
from armsight.calibration.checks.objections import CalibrationRefused
from armsight.description.arsom import Arsom
from armsight.description.training import Demonstration, train_arsom
from armsight.geometry.arm import Arm
from armsight.perception.frame.rectifier import Rectifier
from armsight.perception.training.backbone import DEFAULT_WEIGHTS, load_resnet
from armsight.perception.training.pipeline import train_perception
from armsight.perception.training.scene_model import SceneModel
from armsight.recordings.camera_file import write_camera
from armsight.recordings.recording import Recording
from armsight.storage import check_vacant, new_folder
from armsight.values import Progress, no_progress
from armsight.workflows.calibrate import log_reading, overlay_on_refusal, write_overlay
from armsight.workflows.teaching.dataset import TeachingSet
from armsight.workflows.teaching.refinement import refine
from armsight.workflows.teaching.report import Findings, write_report
from armsight.workflows.teaching.validation import (
    ValidatedFrame,
    cross_validate,
    disagreement,
    measure_uncertainty,
    seen_joints,
    try_out,
)


def teach_station(
    recordings: Sequence[Recording],
    arm: Arm,
    out: Path,
    *,
    weights: str = DEFAULT_WEIGHTS,
    effort: float = 1.0,
    insist: bool = False,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Findings:
    """Make a station in the folder `out`, with its report.

    `effort` scales the time spent on training the networks. `insist` takes a calibration that would be refused.
    """
    check_vacant(out, HEADER, overwrite)
    resnet = load_resnet(weights)
    with new_folder(out, HEADER, overwrite) as draft:
        with overlay_on_refusal(out, arm):
            calibration = calibrate(arm, recordings, recordings[0].camera, progress, insist=insist)
        dataset = TeachingSet.of(calibration.recordings)
        rectifier = Rectifier.suiting(calibration.camera, arm, dataset.postures)
        samples, least_noise = dataset.samples(rectifier, progress)
        progress("Learning the scene", 0)
        scene = SceneModel.of(arm, rectifier, samples)
        progress("Learning the scene", 1)
        calibration, scene = refine(calibration, scene, effort, progress)
        dataset = dataset.with_logs_of(calibration.recordings)
        model, fold_models = train_perception(scene, dataset.postures, least_noise, resnet, effort, progress)

        validated = cross_validate(dataset, fold_models, _arsom(arm, dataset, (), no_progress), effort, progress)
        model = replace(model, uncertainty=measure_uncertainty(model, validated))
        station = Station(
            (TaughtCamera("", model),), _arsom(arm, dataset, validated, progress), log_reading(calibration)
        )
        tried = try_out(dataset, station, effort, progress)
        objection = disagreement(arm, tried)
        if objection and not insist:
            with overlay_on_refusal(out, arm):
                raise CalibrationRefused(objection, calibration.overlay)
        calibration = replace(calibration, overruled=calibration.overruled or objection)
        if calibration.overruled:
            station = replace(station, insisted_despite=calibration.overruled.reason)
        station.save(draft)
        write_camera(draft / CAMERA, station.camera)
        write_overlay(draft / OVERLAY, arm, calibration.overlay)
        return write_report(draft, station, tried, calibration.summary)


def _arsom(arm: Arm, dataset: TeachingSet, validated: Sequence[ValidatedFrame], progress: Progress) -> Arsom | None:
    """Train an ARSOM. Cross-validation needs a first one to predict with; the second learns from its errors too."""
    demonstrations = [
        Demonstration(
            video.times, video.joints, video.recording.labels, seen_joints(video, validated) if validated else None
        )
        for video in dataset.videos
        if video.is_video
    ]
    return train_arsom(arm, demonstrations, progress) if demonstrations else None
