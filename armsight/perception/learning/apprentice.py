"""Learn a cell's senses from its teaching frames."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from torch import Tensor

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.perception.appearance import Appearance
from armsight.perception.background import UNMOVED, Background, Pyramid
from armsight.perception.evidence import Evidence
from armsight.perception.habits import Habits, joint_units
from armsight.perception.learning.backdrop import learn_background, steadied
from armsight.perception.learning.landmarks import learn_detector
from armsight.perception.learning.lines import learn_evidence
from armsight.perception.learning.paint import learn_appearance
from armsight.perception.learning.samples import FOLDS, Sample, spread
from armsight.perception.senses import Norms, Senses
from armsight.perception.snakes import Picture, Prior, Snakes
from armsight.perception.uncertainty import Uncertainty
from armsight.perception.view import View, pixels_per_metre
from armsight.values import Array, Progress

LEAST_SUPPORT = 0.4


def learn_senses(
    arm: Arm,
    view: View,
    samples: Sequence[Sample],
    postures: Array,
    least_change: float,
    resnet: dict[str, Tensor],
    effort: float,
    progress: Progress,
) -> tuple[Senses, list[Senses]]:
    """The senses, and for each fold the same with the looks that were learned without it."""
    camera, stage = view.pinhole, "Learning the scene"
    progress(stage, 0)
    rough = learn_background(arm, camera, samples)
    wobbles = [(rough.framing(sample.image) or UNMOVED).shift_px for sample in spread(samples, 60)]
    samples = steadied(rough, samples)
    progress(stage, 0.4)
    background = learn_background(arm, camera, samples)
    others = [[sample for sample in samples if sample.fold != fold] for fold in range(FOLDS)]
    backgrounds = [learn_background(arm, camera, part) for part in others]
    progress(stage, 0.7)
    scale = pixels_per_metre(camera, arm, postures)
    appearance, appearances = learn_appearance(arm, camera, samples, scale)
    looks, lessons = list(zip(appearances, backgrounds, strict=True)), [s for s in samples if not s.held_back]
    progress(stage, 1)

    evidence = learn_evidence(arm, camera, lessons, looks, effort, progress)
    likeness = float(np.median([backgrounds[s.fold].likeness(s.image) for s in spread(samples, 30)]))
    norms = Norms(_link_support(arm, view, samples, looks, evidence), likeness, max(wobbles), least_change)
    detector = learn_detector(arm, camera, scale, lessons, looks, resnet, effort, progress)
    habits, unmeasured = Habits.of(arm, postures), Uncertainty.unmeasured(len(arm.joints))
    senses = Senses(arm, view, background, appearance, evidence, detector, habits, norms, unmeasured)
    return senses, [replace(senses, appearance=paint, background=scene) for paint, scene in looks]


def _link_support(
    arm: Arm, view: View, samples: Sequence[Sample], looks: Sequence[tuple[Appearance, Background]], evidence: Evidence
) -> Array:
    sums, counts = np.zeros((2, len(arm.links)))
    for sample in spread(samples, 60):
        prior = Prior(sample.joints, np.diag((0.03 * joint_units(arm)) ** -2))
        snakes = Snakes(arm, view.pinhole, *looks[sample.fold], evidence)
        fit = snakes.settle(Picture(Pyramid(sample.image), np.ones(3)), sample.joints, prior, (1, 0))
        support, points = fit.link_support(len(arm.links))
        sums, counts = sums + support * points, counts + points
    if (overall := sums.sum() / max(counts.sum(), 1)) < LEAST_SUPPORT:
        raise ArmsightError(
            f"The pictures bear out only {overall:.0%} of the outline that the joint log and the camera give the arm. "
            "Check that the URDF, the log and the camera file belong to these recordings, with `armsight calibrate`."
        )
    return (sums + 20 * overall) / (counts + 20)
