"""Turn the chain fit's own covariance into one that the errors seen at teaching time bear out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armsight.values import Array

MARGIN = 1.15
"""New footage is a little harder than any that was rehearsed."""
USUAL_SCALE = 4.0
"""By how much the chain fit understates its variances when the log and the URDF are exact."""
_ENOUGH_FRAMES, _FEW_FRAMES_MARGIN = 30, 2.5


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """`scale * fit + floor`, stretched joint by joint. The floor holds errors that no number of frames averages out."""

    scale: float
    floor: Array
    stretch: Array

    @classmethod
    def unmeasured(cls, joint_count: int) -> Self:
        return cls(USUAL_SCALE, np.zeros((joint_count, joint_count)), np.ones(joint_count))

    @classmethod
    def measured(cls, errors: Array, covariances: Array) -> Self:
        """So that each joint's error lay within two deviations in 95% of these frames."""
        count, joint_count = errors.shape
        if count < 3:
            return cls.unmeasured(joint_count)
        variances = covariances.diagonal(axis1=1, axis2=2)
        if count < _ENOUGH_FRAMES:
            scale = max(_FEW_FRAMES_MARGIN**2 * float(np.median(errors**2 / variances)), 4.0)
            worst = (np.abs(errors) / np.sqrt(scale * variances)).max(axis=0)
            return cls(scale, np.zeros((joint_count, joint_count)), (MARGIN * worst / 2).clip(1))
        ratios = (errors**2 / variances).mean(axis=1)
        usual = errors[ratios <= np.quantile(ratios, 0.97)]
        scale, floor = max(0.5 * float(np.median(ratios)), 0.5), 0.5 * usual.T @ usual / len(usual)
        reach = np.quantile(np.abs(errors) / np.sqrt(scale * variances + floor.diagonal()), 0.95, axis=0)
        return cls(scale, floor, MARGIN * (reach / 2).clip(0.5))

    def widen(self, covariance: Array) -> Array:
        return (self.scale * covariance + self.floor) * self.stretch * self.stretch[:, None]

    def left_open(self, covariance: Array) -> Array:
        """What the view leaves open, without the errors of a slack arm or a poor log, which no better view mends."""
        return min(self.scale, USUAL_SCALE) * covariance
