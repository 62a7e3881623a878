"""Learn a cell's senses from its teaching frames."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from armsight.geometry.arm import joint_units
from armsight.perception.evidence import Evidence
from armsight.perception.habits import Habits
from armsight.perception.learning.landmarks import learn_detector
from armsight.perception.learning.lines import learn_evidence
from armsight.perception.learning.looks import Looks
from armsight.perception.learning.samples import spread
from armsight.perception.senses import Norms, Senses
from armsight.perception.snakes import Prior
from armsight.perception.uncertainty import Uncertainty
from armsight.values import Array, Progress


def learn_senses(
    looks: Looks, postures: Array, least_change: float, resnet: dict[str, Tensor], effort: float, progress: Progress
) -> tuple[Senses, list[Senses]]:
    """The senses, and for each fold the same with the looks that were learned without it."""
    arm = looks.arm
    camera = looks.view.pinhole
    evidence = learn_evidence(arm, camera, looks.lessons, looks.folds, effort, progress)
    likenesses = [looks.folds[sample.fold][1].likeness(sample.image) for sample in spread(looks.samples, 30)]
    norms = Norms(_link_support(looks, evidence), float(np.median(likenesses)), looks.wobble_px, least_change)
    detector = learn_detector(arm, camera, looks.scale, looks.lessons, looks.folds, resnet, effort, progress)
    habits = Habits.of(arm, postures)
    unmeasured = Uncertainty.unmeasured(len(arm.joints))
    senses = Senses(arm, looks.view, looks.background, looks.appearance, evidence, detector, habits, norms, unmeasured)
    return senses, [replace(senses, appearance=paint, background=scene) for paint, scene in looks.folds]


def _link_support(looks: Looks, evidence: Evidence) -> Array:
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
