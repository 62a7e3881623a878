"""Frames of several recordings, and what each one's log says of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from armsight.values import Array


@dataclass(frozen=True)
class Moments:
    logs: Sequence[Callable[[Array], Array]]
    """For each recording, its joints at given times."""
    owners: Array
    """For each moment, the index of its recording."""
    times: Array

    def __getitem__(self, chosen: Any) -> Self:
        return replace(self, owners=self.owners[chosen], times=self.times[chosen])

    def __len__(self) -> int:
        return len(self.times)

    def joints(self, delays: Array) -> Array:
        """Shaped like `times`, with an axis for the joints."""
        parts = [log(self.times[self.owners == owner].ravel() + delays[owner]) for owner, log in enumerate(self.logs)]
        joints = np.empty((*self.times.shape, parts[0].shape[-1]))
        for owner, part in enumerate(parts):
            joints[self.owners == owner] = part.reshape(-1, *joints.shape[1:])
        return joints
