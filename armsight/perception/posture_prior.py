"""A weak prior over postures, fitted to those of teaching. It decides only what the picture leaves open."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from armsight.geometry.arm import Arm, joint_units
from armsight.geometry.matrices import inverse
from armsight.perception.snakes.update import Prior
from armsight.values import Array, Posture

MOST_EXAMPLES = 400
COUNTS_EVERY_S = 0.5
"""The prior counts once in so long, however many frames there are."""
_LEAST_STD = 0.03
"""In radians. Even a joint that never moved in teaching may move this much."""
_SINGLE_POSTURE_STD = 3
"""In radians, and divided by the number of postures: the fewer there are, the less they rule out."""
_LOOSE_STD = 0.7
"""In radians: wide enough for a search to reach any posture."""
_TAIL = 3.0
"""Beyond this many times the usual squared distance, the prior gives way as Student's t does."""


@dataclass(frozen=True, eq=False)
class PosturePrior:
    """A Student-t distribution over the joints."""

    examples: Array
    """Some of the taught postures, shaped (postures, joints)."""
    covariance: Array

    @classmethod
    def of(cls, arm: Arm, postures: Array) -> Self:
        """Fit the prior to postures, shaped (postures, joints)."""
        extra_std = (_LEAST_STD + _SINGLE_POSTURE_STD / len(postures)) * joint_units(arm)
        covariance = np.atleast_2d(np.cov(postures.T, bias=True))
        return cls(postures[:: len(postures) // MOST_EXAMPLES + 1], covariance + np.diag(extra_std**2))

    def loosened(self, arm: Arm) -> Self:
        """Return a much wider prior, for an arm that may be far from where it was taught."""
        return replace(self, covariance=self.covariance + np.diag((_LOOSE_STD * joint_units(arm)) ** 2))

    @cached_property
    def mean(self) -> Array:
        """The mean of the examples."""
        return self.examples.mean(axis=0)

    @cached_property
    def precision(self) -> Array:
        """The inverse of the covariance."""
        return np.linalg.inv(self.covariance)

    def neg_log_density(self, joints: Array) -> Array:
        """Return the negative log density of postures (..., joints), but for a constant."""
        return 0.5 * self._scale * np.log1p(self._scaled_distance(joints))

    def remoteness(self, joints: Array) -> float:
        """Return a posture's distance from the mean, where 1 is the edge of what is usual."""
        return float(np.sqrt(self._scaled_distance(joints)))

    def gaussian(self, joints: Array, weight: float = 1.0) -> Prior:
        """Return the Gaussian that pulls as this prior does near these joints, times `weight`."""
        return Prior(self.mean, self.precision * (weight / (1 + self._scaled_distance(joints))))

    def with_prediction(self, predicted: Posture, interval_s: float) -> Prior:
        """Return the product of a prediction and of this prior's share for the seconds since the last frame."""
        share = self.gaussian(predicted.joints, min(1.0, interval_s / COUNTS_EVERY_S))
        return Prior(predicted.joints, inverse(predicted.covariance)).times(share)

    @property
    def _scale(self) -> float:
        return _TAIL * len(self.mean)

    def _scaled_distance(self, joints: Array) -> Array:
        """Return the squared Mahalanobis distance, over that at which the tail begins."""
        away = joints - self.mean
        return np.vecdot(away @ self.precision, away) / self._scale
