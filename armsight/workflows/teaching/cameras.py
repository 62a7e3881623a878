"""Teach calibrated cameras: learn the arm and the scene in each one's view, measure its errors, and try it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from armsight.agent.station import Station
from armsight.agent.taught_camera import TaughtCamera
from armsight.calibration.calibrate import for_camera
from armsight.calibration.checks.objections import Objection
from armsight.calibration.result import Calibration
from armsight.description.arsom import Arsom
from armsight.description.training import Demonstration, train_arsom
from armsight.geometry.arm import Arm
from armsight.perception.frame.rectifier import Rectifier
from armsight.perception.training.pipeline import train_perception
from armsight.perception.training.scene_model import SceneModel
from armsight.values import Progress, no_progress
from armsight.workflows.teaching.dataset import TeachingSet
from armsight.workflows.teaching.refinement import refine
from armsight.workflows.teaching.validation import (
    ValidatedFrame,
    cross_validate,
    disagreement,
    measure_uncertainty,
    seen_joints,
    try_out,
)

FURTHER_CAMERA_EFFORT = 0.5
"""What each camera after the first adds to the effort, which all share. Their errors partly cancel in watching."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TriedCamera:
    """A taught camera, and what it made of its teaching recordings when it watched them alone."""

    camera: TaughtCamera
    calibration: Calibration
    frames: Sequence[ValidatedFrame]
    objection: Objection | None
    """It sees other postures than the log has."""


@dataclass(frozen=True, eq=False, kw_only=True)
class _View:
    """What is known of one camera before any network is trained."""

    calibration: Calibration
    dataset: TeachingSet
    scene: SceneModel
    least_noise: float


def teach_cameras(
    calibrations: Mapping[str, Calibration],
    resnet: dict[str, Tensor],
    effort: float,
    progress: Progress,
    station: Station | None = None,
) -> tuple[list[TriedCamera], Arsom | None]:
    """Teach each camera, and give the ARSOM: that of the `station` which they will join, or else a new one."""
    effort *= (1 + FURTHER_CAMERA_EFFORT * (len(calibrations) - 1)) / len(calibrations)
    tell = {name: for_camera(progress, name if len(calibrations) > 1 else "") for name in calibrations}
    views = {name: _view(calibration, tell[name]) for name, calibration in calibrations.items()}
    views = _refined(views, effort, progress)
    arsom = station and station.arsom
    tried = []
    for name in calibrations:
        view = views.pop(name)  # Its samples take much memory.
        arm = view.scene.arm
        dataset = view.dataset
        model, fold_models = train_perception(
            view.scene, dataset.postures, view.least_noise, resnet, effort, tell[name]
        )
        is_first = station is None and not tried
        arsom = _arsom(arm, dataset, (), no_progress) if is_first else arsom
        validated = cross_validate(dataset, fold_models, arsom, effort, tell[name])
        arsom = _arsom(arm, dataset, validated, progress) if is_first else arsom
        camera = TaughtCamera(name, replace(model, uncertainty=measure_uncertainty(model, validated)))
        frames = try_out(dataset, Station((replace(camera, name=""),), arsom), effort, tell[name])
        objection = disagreement(arm, frames)
        tried.append(TriedCamera(camera=camera, calibration=view.calibration, frames=frames, objection=objection))
    return tried, arsom


def _view(calibration: Calibration, progress: Progress) -> _View:
    arm = calibration.solver.arm
    dataset = TeachingSet.of(calibration.recordings)
    rectifier = Rectifier.suiting(calibration.camera, arm, dataset.postures)
    samples, least_noise = dataset.samples(rectifier, progress)
    progress("Learning the scene", 0)
    scene = SceneModel.of(arm, rectifier, samples)
    progress("Learning the scene", 1)
    return _View(calibration=calibration, dataset=dataset, scene=scene, least_noise=least_noise)


def _refined(views: Mapping[str, _View], effort: float, progress: Progress) -> dict[str, _View]:
    refined = {}
    for name, view in views.items():
        found = view.calibration
        if len(views) > 1:  # The correction must stay the same for all.
            held = np.setdiff1d(found.solution.free, found.solver.layout.corrections)
            found = replace(found, solution=replace(found.solution, free=held))
        found, scene = refine(found, view.scene, effort, progress)
        dataset = view.dataset.with_logs_of(found.recordings)
        refined[name] = replace(view, calibration=found, scene=scene, dataset=dataset)
    return refined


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
