"""Turn the chain fit's own covariance into one that matches the errors found in validation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from armsight.values import Array

WIDEST_ERROR = 0.02
"""A posture is reported if its tool, or its links on average, are known to within this share of the arm's length."""
MARGIN = 1.15
"""New footage is a little harder than any that was used in validation."""
USUAL_SCALE = 4.0
"""By how much the chain fit understates its variances when the log and the URDF are exact."""
COVERAGE = 0.95
"""The share of errors that should lie within two standard deviations."""
_FEWEST_FRAMES = 3
_ENOUGH_FRAMES = 30
"""With fewer, no floor can be measured, and the worst error stands in for a quantile."""
_FEW_FRAMES_MARGIN = 2.5
_INLIER_SHARE = 0.97
"""The worst frames are left out of the floor: they are lost tracks, and would swamp it."""
_FLOOR_SHARE = 0.5
"""This share of the errors' variance is put down to the floor, and the rest to the scale."""
_LEAST_FACTOR = 0.5
"""Neither the scale nor a stretch narrows the fit's own claim by more."""


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Maps a fit's covariance to `scale * covariance + floor`, stretched joint by joint.

    The floor holds the errors that no number of frames averages out.
    """

    scale: float
    floor: Array
    stretch: Array

    @classmethod
    def unmeasured(cls, joint_count: int) -> Self:
        """Return the mapping to use when no errors are known."""
        return cls(USUAL_SCALE, np.zeros((joint_count, joint_count)), np.ones(joint_count))

    @classmethod
    def measured(cls, errors: Array, covariances: Array) -> Self:
        """Fit the mapping so that each joint's errors have the intended `COVERAGE`.

        Args:
            errors: Each frame's true errors, shaped (frames, joints).
            covariances: What each frame's fit claimed, shaped (frames, joints, joints).
        """
        count, joint_count = errors.shape
        if count < _FEWEST_FRAMES:
            return cls.unmeasured(joint_count)
        variances = covariances.diagonal(axis1=1, axis2=2)
        if count < _ENOUGH_FRAMES:
            scale = max(_FEW_FRAMES_MARGIN**2 * float(np.median(errors**2 / variances)), USUAL_SCALE)
            worst = (np.abs(errors) / np.sqrt(scale * variances)).max(axis=0)
            return cls(scale, np.zeros((joint_count, joint_count)), (MARGIN * worst / 2).clip(1))
        ratios = (errors**2 / variances).mean(axis=1)
        inliers = errors[ratios <= np.quantile(ratios, _INLIER_SHARE)]
        scale = max((1 - _FLOOR_SHARE) * float(np.median(ratios)), _LEAST_FACTOR)
        floor = _FLOOR_SHARE * inliers.T @ inliers / len(inliers)
        reach = np.quantile(np.abs(errors) / np.sqrt(scale * variances + floor.diagonal()), COVERAGE, axis=0)
        return cls(scale, floor, MARGIN * (reach / 2).clip(_LEAST_FACTOR))

    @cached_property
    def mean_stretch(self) -> float:
        """The geometric mean of the joints' stretches."""
        return float(np.exp(np.log(self.stretch).mean()))

    def widen(self, covariance: Array) -> Array:
        """Return the covariance to report for a fit's own."""
        return (self.scale * covariance + self.floor) * self.stretch * self.stretch[:, None]

    def left_open(self, covariance: Array) -> Array:
        """Return what the view leaves open, without the errors of a slack arm or a poor log, which no view mends."""
        return min(self.scale, USUAL_SCALE) * covariance
