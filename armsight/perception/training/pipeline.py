"""Train a perception model on teaching frames."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor

from armsight.geometry.arm import joint_units
from armsight.parallel import side_by_side
from armsight.perception.model import CameraModel, PerceptionModel
from armsight.perception.posture_prior import PosturePrior
from armsight.perception.snakes.line_scorer import LineScorer
from armsight.perception.snakes.update import Prior
from armsight.perception.support import SupportBaseline
from armsight.perception.training.detector import train_detector
from armsight.perception.training.line_scorer import train_line_scorer
from armsight.perception.training.opening_reader import train_opening_reader
from armsight.perception.training.samples import spread
from armsight.perception.training.scene_model import SceneModel
from armsight.perception.uncertainty import Uncertainty
from armsight.values import Array, Progress

_SHARED_DETECTOR_EFFORT = 0.55
"""Among several cameras, any one that finds the arm leads the others to it."""
_SIMILARITY_FRAMES = 30
_SUPPORT_FRAMES = 60
_LOG_STD = 0.03
"""In radians: how far the snakes may take a teaching frame from its logged joints."""
_PRIOR_POINTS = 20
"""A link's usual support starts from the whole arm's, with the weight of this many points."""


def train_perception(
    scene: SceneModel,
    postures: Array,
    least_noise: float,
    resnet: dict[str, Tensor],
    effort: float,
    progress: Progress,
    is_alone: bool = True,
) -> tuple[PerceptionModel, list[PerceptionModel]]:
    """Train the networks, and measure what is usual in the teaching frames.

    Args:
        scene: The samples, with the background and the appearance.
        postures: All logged postures, for the posture prior.
        least_noise: The least noise that the camera showed, in grey levels.
        resnet: The weights of the detector's backbone.
        effort: A factor on the number of training steps.
        progress: Is told how far each stage has come.
        is_alone: Whether this is the only camera that is being taught.

    Returns:
        The model, whose uncertainty is yet to be measured, and for each fold a copy with the appearance and the
        background that were learned without it. The copies have no reader of the opening: it is weighed against the
        errors that the snakes make alone.
    """
    jobs: list[Callable[[Progress], Any]] = [
        partial(train_detector, scene, resnet, effort if is_alone else _SHARED_DETECTOR_EFFORT * effort),
        partial(_train_snakes, scene, least_noise, effort),
        partial(train_opening_reader, scene, effort),
    ]
    detector, (line_scorer, baseline), opening_reader = side_by_side(jobs, progress, "Learning to see the arm")
    camera_model = CameraModel(
        rectifier=scene.rectifier,
        background=scene.background,
        appearance=scene.appearance,
        line_scorer=line_scorer,
        detector=detector,
        baseline=baseline,
        opening_reader=opening_reader,
    )
    model = PerceptionModel(
        arm=scene.arm,
        posture_prior=PosturePrior.of(scene.arm, postures),
        uncertainty=Uncertainty.unmeasured(len(scene.arm.joints)),
        camera_model=camera_model,
    )
    fold_models = [
        model.with_camera_parts(appearance=appearance, background=background, opening_reader=None)
        for appearance, background in scene.fold_models
    ]
    return model, fold_models


def _train_snakes(
    scene: SceneModel, least_noise: float, effort: float, progress: Progress
) -> tuple[LineScorer, SupportBaseline]:
    line_scorer = train_line_scorer(scene, effort, progress)
    baseline = SupportBaseline(
        link_support=_link_support(scene, line_scorer),
        similarity=_similarity(scene),
        wobble_px=scene.wobble_px,
        least_noise=least_noise,
    )
    return line_scorer, baseline


def _similarity(scene: SceneModel) -> float:
    """Measure a frame's usual similarity to a background that was learned without it."""
    similarities = []
    for sample in spread(scene.samples, _SIMILARITY_FRAMES):
        _, background = scene.fold_models[sample.fold]
        similarities.append(background.similarity(sample.image))
    return float(np.median(similarities))


def _link_support(scene: SceneModel, line_scorer: LineScorer) -> Array:
    """Measure each link's usual support, with snakes that were learned without the frame."""
    arm = scene.arm
    sums, counts = np.zeros((2, len(arm.links)))
    for sample in spread(scene.samples, _SUPPORT_FRAMES):
        prior = Prior.independent(sample.joints, _LOG_STD * joint_units(arm))
        fit = scene.snakes(sample, line_scorer).settle(sample.pyramid(), sample.joints, prior, (1, 0))
        support, points = fit.link_support
        sums += support * points
        counts += points
    overall = sums.sum() / max(counts.sum(), 1)
    return (sums + _PRIOR_POINTS * overall) / (counts + _PRIOR_POINTS)
