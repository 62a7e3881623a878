"""Teach calibrated cameras: learn the arm and the scene in each one's view, measure its errors, and try it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from torch import Tensor

from armsight.agent.station import Station
from armsight.agent.taught_camera import TaughtCamera
from armsight.calibration.checks.objections import Objection
from armsight.calibration.each_camera import for_each
from armsight.calibration.result import Calibration
from armsight.description.arsom import Arsom
from armsight.description.training import Demonstration, train_arsom
from armsight.geometry.arm import Arm
from armsight.perception.frame.rectifier import Rectifier
from armsight.perception.training.pipeline import train_perception
from armsight.perception.training.scene_model import SceneModel
from armsight.values import Progress, no_progress
from armsight.workflows.teaching.bias import with_bias_map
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
    views = for_each([partial(_view, one) for one in calibrations.values()], progress, "Reading the recordings")
    refined = refine([(view.calibration, view.scene) for view in views], effort, progress)
    views = [
        replace(view, calibration=found, scene=scene, dataset=view.dataset.with_logs_of(found.recordings))
        for view, (found, scene) in zip(views, refined, strict=True)
    ]
    arm = views[0].scene.arm
    jobs = [
        partial(
            train_perception,
            view.scene,
            view.dataset.postures,
            view.least_noise,
            resnet,
            effort,
            is_alone=len(views) == 1,
        )
        for view in views
    ]
    trained = for_each(jobs, progress, "Learning to see the arm")

    arsom = station.arsom if station else _arsom(arm, views[0].dataset, (), no_progress)
    rehearsals = [
        partial(cross_validate, view.dataset, fold_models, arsom, effort)
        for view, (_, fold_models) in zip(views, trained, strict=True)
    ]
    validated = for_each(rehearsals, progress, "Rehearsing")
    arsom = station.arsom if station else _arsom(arm, views[0].dataset, validated[0], progress)
    cameras = [
        TaughtCamera(name, with_bias_map(replace(model, uncertainty=measure_uncertainty(model, frames)), frames))
        for name, (model, _), frames in zip(calibrations, trained, validated, strict=True)
    ]
    trying = min(effort, 1) / min(len(views), 2)  # Nothing is learned from the trial, so several get a shorter one.
    trials = [partial(_try, camera, view, arsom, trying) for camera, view in zip(cameras, views, strict=True)]
    return for_each(trials, progress, "Trying the station"), arsom


def _try(camera: TaughtCamera, view: _View, arsom: Arsom | None, effort: float, progress: Progress) -> TriedCamera:
    frames = try_out(view.dataset, Station((replace(camera, name=""),), arsom), effort, progress)
    objection = disagreement(view.scene.arm, frames)
    return TriedCamera(camera=camera, calibration=view.calibration, frames=frames, objection=objection)


def _view(calibration: Calibration, progress: Progress) -> _View:
    arm = calibration.solver.arm
    dataset = TeachingSet.of(calibration.recordings)
    rectifier = Rectifier.suiting(calibration.camera, arm, dataset.postures)
    samples, least_noise = dataset.samples(rectifier, progress)
    progress("Learning the scene", 0)
    scene = SceneModel.of(arm, rectifier, samples)
    progress("Learning the scene", 1)
    return _View(calibration=calibration, dataset=dataset, scene=scene, least_noise=least_noise)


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
