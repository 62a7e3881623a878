"""How a joint log's values differ from the URDF's angles, and what is known of that before any picture is seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armsight.values import Array


@dataclass(frozen=True, eq=False)
class Correction:
    """Joint i of the URDF is at `gains[i] * logged[sources[i]] + offsets[i]`, in radians or metres."""

    sources: Array
    gains: Array
    offsets: Array

    @classmethod
    def none(cls, joint_count: int) -> Self:
        """Make the correction that changes nothing."""
        return cls(np.arange(joint_count), np.ones(joint_count), np.zeros(joint_count))

    def then(self, other: "Correction") -> "Correction":
        """Make the correction that does this one and then the other."""
        return Correction(
            self.sources[other.sources], self.gains[other.sources] * other.gains, other.apply(self.offsets)
        )

    def apply(self, logged: Array) -> Array:
        """Bring logged joints, shaped (..., joints), to the URDF's angles."""
        return logged[..., self.sources] * self.gains + self.offsets


@dataclass(frozen=True, eq=False, kw_only=True)
class Convention:
    """One way in which a log may be meant. It is where calibration starts, and never its answer."""

    name: str
    """For the user, such as "degrees"."""
    correction: Correction
    """From the values of the log as it was loaded."""
    is_scaled: Array
    """For each joint, whether the convention fixes its scale. A share of some unknown range does not."""
    is_ordered: bool = True
    """False for columns that have only numbers, which may be in another order than the joints."""
