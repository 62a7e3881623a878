"""Learn a cell's model from its teaching frames."""

import numpy as np
from torch import Tensor

from armsight.geometry.arm import joint_units
from armsight.perception.model import CameraModel, PerceptionModel
from armsight.perception.posture_prior import PosturePrior
from armsight.perception.snakes.line_scorer import LineScorer
from armsight.perception.snakes.update import Prior
from armsight.perception.support import SupportBaseline
from armsight.perception.training.detector import train_detector
from armsight.perception.training.line_scorer import train_line_scorer
from armsight.perception.training.samples import spread
from armsight.perception.training.scene_model import SceneModel
from armsight.perception.uncertainty import Uncertainty
from armsight.values import Array, Progress


def train_perception(
    looks: SceneModel,
    postures: Array,
    least_noise: float,
    resnet: dict[str, Tensor],
    effort: float,
    progress: Progress,
) -> tuple[PerceptionModel, list[PerceptionModel]]:
    """The model, and for each fold the same with the looks that were learned without it."""
    arm = looks.arm
    camera = looks.rectifier.pinhole
    line_scorer = train_line_scorer(arm, camera, looks.training_samples, looks.fold_models, effort, progress)
    similarityes = [looks.fold_models[sample.fold][1].similarity(sample.image) for sample in spread(looks.samples, 30)]
    baseline = SupportBaseline(
        link_support=_link_support(looks, line_scorer),
        similarity=float(np.median(similarityes)),
        wobble_px=looks.wobble_px,
        least_noise=least_noise,
    )
    detector = train_detector(
        arm, camera, looks.scale, looks.training_samples, looks.fold_models, resnet, effort, progress
    )
    posture_prior = PosturePrior.of(arm, postures)
    unmeasured = Uncertainty.unmeasured(len(arm.joints))
    camera_model = CameraModel(
        rectifier=looks.rectifier,
        background=looks.background,
        appearance=looks.appearance,
        line_scorer=line_scorer,
        detector=detector,
        baseline=baseline,
    )
    model = PerceptionModel(arm=arm, posture_prior=posture_prior, uncertainty=unmeasured, camera_model=camera_model)
    return model, [model.with_camera_parts(appearance=paint, background=scene) for paint, scene in looks.fold_models]


def _link_support(looks: SceneModel, line_scorer: LineScorer) -> Array:
    arm = looks.arm
    sums, counts = np.zeros((2, len(arm.links)))
    for sample in spread(looks.samples, 60):
        prior = Prior(sample.joints, np.diag((0.03 * joint_units(arm)) ** -2))
        fit = looks.snakes(sample, line_scorer).settle(sample.picture(), sample.joints, prior, (1, 0))
        support, points = fit.link_support(len(arm.links))
        sums += support * points
        counts += points
    overall = sums.sum() / max(counts.sum(), 1)
    return (sums + 20 * overall) / (counts + 20)
