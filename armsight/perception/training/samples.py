"""Teaching frames in the working view, each labelled for free by its joint log."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armsight.perception.frame.pyramid import FramePyramid, Pyramid
from armsight.values import Array

FOLDS = 4


@dataclass(frozen=True, eq=False)
class Sample:
    image: Array
    joints: Array
    fold: int
    """Looks learned from the other folds stand in for looks that meet a new frame."""
    held_back: bool = False
    recording: int = 0
    """The index of the recording that it is from."""

    def picture(self) -> FramePyramid:
        return FramePyramid(Pyramid(self.image), np.ones(3))


def spread(samples: Sequence[Sample], most: int) -> list[Sample]:
    """At most so many, evenly from first to last."""
    count = min(most, len(samples))
    return [samples[n * len(samples) // count] for n in range(count)]
