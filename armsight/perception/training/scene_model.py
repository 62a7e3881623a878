"""What the scene and the arm look like, learned from teaching frames."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from armsight.geometry.arm import Arm
from armsight.parallel import map_side_by_side
from armsight.perception.frame.background import Background
from armsight.perception.frame.camera_shift import UNMOVED
from armsight.perception.frame.rectifier import Rectifier, pixels_per_metre
from armsight.perception.frame.shift_finder import follow_corners
from armsight.perception.snakes.appearance import Appearance
from armsight.perception.snakes.line_scorer import LineScorer
from armsight.perception.snakes.snakes import Snakes
from armsight.perception.training.appearance import learn_appearance
from armsight.perception.training.background import learn_background, stabilised
from armsight.perception.training.samples import FOLDS, Sample, spread

_WOBBLE_FRAMES = 60


@dataclass(frozen=True, eq=False, kw_only=True)
class SceneModel:
    """The background and the arm's appearance, with the samples that they were learned from."""

    arm: Arm
    rectifier: Rectifier
    samples: list[Sample]
    """With the camera's wobble and changes of exposure taken out."""
    wobble_px: float
    """The largest shift of the camera among the samples."""
    scale: float
    """Pixels a metre at the arm."""
    background: Background
    appearance: Appearance
    fold_models: list[tuple[Appearance, Background]]
    """For each fold, what was learned without it."""

    @classmethod
    def of(cls, arm: Arm, rectifier: Rectifier, samples: Sequence[Sample]) -> Self:
        """Stabilise the samples, and learn from them."""
        rough = learn_background(arm, rectifier.pinhole, samples)
        shifts = [follow_corners(rough, sample.image) or UNMOVED for sample in spread(samples, _WOBBLE_FRAMES)]
        wobble_px = max(shift.shift_px for shift in shifts)
        return cls.of_stabilised(arm, rectifier, stabilised(rough, samples), wobble_px)

    @classmethod
    def of_stabilised(cls, arm: Arm, rectifier: Rectifier, samples: list[Sample], wobble_px: float) -> Self:
        """Learn from samples that are already stabilised."""
        camera = rectifier.pinhole
        others = [[sample for sample in samples if sample.fold != fold] for fold in range(FOLDS)]
        scale = pixels_per_metre(camera, arm, np.array([sample.joints for sample in samples]))
        jobs: list[Callable[[], Any]] = [partial(learn_appearance, arm, camera, samples, scale)]
        jobs += [partial(learn_background, arm, camera, part) for part in (samples, *others)]
        (appearance, appearances), background, *backgrounds = map_side_by_side(operator.call, jobs)
        return cls(
            arm=arm,
            rectifier=rectifier,
            samples=samples,
            wobble_px=wobble_px,
            scale=scale,
            background=background,
            appearance=appearance,
            fold_models=list(zip(appearances, backgrounds, strict=True)),
        )

    @property
    def training_samples(self) -> list[Sample]:
        """The samples that networks may train on."""
        return [sample for sample in self.samples if not sample.held_back]

    def snakes(self, sample: Sample, line_scorer: LineScorer) -> Snakes:
        """Make snakes whose appearance and background were learned without this sample's fold."""
        return Snakes(self.arm, self.rectifier.pinhole, *self.fold_models[sample.fold], line_scorer)
