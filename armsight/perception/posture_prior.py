"""The postures that the arm was taught in: a weak prior, which decides only what the picture leaves open."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from armsight.geometry.arm import Arm, joint_units
from armsight.perception.snakes.snakes import Prior
from armsight.values import Array

MOST_EXAMPLES = 400
_USUAL = 3.0
"""Beyond this many times the usual squared distance, the prior gives way as Student's t does."""


@dataclass(frozen=True, eq=False)
class PosturePrior:
    examples: Array
    covariance: Array

    @classmethod
    def of(cls, arm: Arm, postures: Array) -> Self:
        """The fewer the postures, the less they rule out."""
        doubt = (0.03 + 3 / len(postures)) * joint_units(arm)
        spread = np.atleast_2d(np.cov(postures.T, bias=True))
        return cls(postures[:: len(postures) // MOST_EXAMPLES + 1], spread + np.diag(doubt**2))

    def loosened(self, arm: Arm) -> Self:
        """For an arm that has left its posture_prior."""
        return replace(self, covariance=self.covariance + np.diag((0.7 * joint_units(arm)) ** 2))

    @cached_property
    def mean(self) -> Array:
        return self.examples.mean(axis=0)

    @cached_property
    def precision(self) -> Array:
        return np.linalg.inv(self.covariance)

    def neg_log_density(self, joints: Array) -> Array:
        """The negative log density, but for a constant."""
        scale = _USUAL * len(self.mean)
        return 0.5 * scale * np.log1p(self._distance(joints) / scale)

    def remoteness(self, joints: Array) -> float:
        """The distance from the taught mean, where 1 is the edge of what is usual."""
        return float(np.sqrt(self._distance(joints) / (_USUAL * len(self.mean))))

    def prior(self, joints: Array, weight: float = 1.0) -> Prior:
        """The Gaussian that pulls as the prior does near these joints."""
        return Prior(self.mean, self.precision * weight / (1 + self._distance(joints) / (_USUAL * len(self.mean))))

    def _distance(self, joints: Array) -> Array:
        away = joints - self.mean
        return ((away @ self.precision) * away).sum(axis=-1)
