"""Learn a cell's senses from its teaching frames."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from armsight.geometry.arm import joint_units
from armsight.perception.model import PerceptionModel, SupportBaseline
from armsight.perception.posture_prior import PosturePrior
from armsight.perception.snakes.line_scorer import LineScorer
from armsight.perception.snakes.snakes import Prior
from armsight.perception.training.detector import train_detector
from armsight.perception.training.line_scorer import train_line_scorer
from armsight.perception.training.samples import spread
from armsight.perception.training.scene_model import SceneModel
from armsight.perception.uncertainty import Uncertainty
from armsight.values import Array, Progress


def train_perception(
    looks: SceneModel,
    postures: Array,
    least_change: float,
    resnet: dict[str, Tensor],
    effort: float,
    progress: Progress,
) -> tuple[PerceptionModel, list[PerceptionModel]]:
    """The senses, and for each fold the same with the looks that were learned without it."""
    arm = looks.arm
    camera = looks.view.pinhole
    evidence = train_line_scorer(arm, camera, looks.lessons, looks.folds, effort, progress)
    likenesses = [looks.folds[sample.fold][1].likeness(sample.image) for sample in spread(looks.samples, 30)]
    norms = SupportBaseline(_link_support(looks, evidence), float(np.median(likenesses)), looks.wobble_px, least_change)
    detector = train_detector(arm, camera, looks.scale, looks.lessons, looks.folds, resnet, effort, progress)
    habits = PosturePrior.of(arm, postures)
    unmeasured = Uncertainty.unmeasured(len(arm.joints))
    senses = PerceptionModel(
        arm, looks.view, looks.background, looks.appearance, evidence, detector, habits, norms, unmeasured
    )
    return senses, [replace(senses, appearance=paint, background=scene) for paint, scene in looks.folds]


def _link_support(looks: SceneModel, evidence: LineScorer) -> Array:
    arm = looks.arm
    sums, counts = np.zeros((2, len(arm.links)))
    for sample in spread(looks.samples, 60):
        prior = Prior(sample.joints, np.diag((0.03 * joint_units(arm)) ** -2))
        fit = looks.snakes(sample, evidence).settle(sample.picture(), sample.joints, prior, (1, 0))
        support, points = fit.link_support(len(arm.links))
        sums += support * points
        counts += points
    overall = sums.sum() / max(counts.sum(), 1)
    return (sums + 20 * overall) / (counts + 20)
