"""Teaching frames in the working view, each labelled for free by its joint log."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armsight.perception.frame.pyramid import FramePyramid, Pyramid
from armsight.values import Array

FOLDS = 4


@dataclass(frozen=True, eq=False)
class Sample:
    """One teaching frame, with the joints that it shows."""

    image: Array
    joints: Array
    fold: int
    """For cross-validation: the frame is compared with an appearance and a background learned from the other folds."""
    held_back: bool = False
    recording: int = 0
    """The index of the recording that it is from."""
    logged: Array | None = None
    """The joints as the log has them, once `joints` have been refitted to the picture."""

    def pyramid(self) -> FramePyramid:
        """Return the frame as the snakes take it, with its light as it is."""
        return FramePyramid(Pyramid(self.image), np.ones(3))


def spread(samples: Sequence[Sample], most: int) -> list[Sample]:
    """Choose at most so many samples, evenly from first to last."""
    count = min(most, len(samples))
    return [samples[n * len(samples) // count] for n in range(count)]
