"""The Gaussian update of the joints: a prior, plus any number of measurements in information form."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from armsight.geometry.matrices import inverse
from armsight.values import Array


class Prior(NamedTuple):
    """A Gaussian over the joints: its mean, and the inverse of its covariance."""

    joints: Array
    precision: Array

    @classmethod
    def independent(cls, joints: Array, std: Array) -> "Prior":
        """Make a prior with a standard deviation for each joint, and no correlations."""
        return cls(joints, np.diag(std**-2))

    def times(self, other: "Prior") -> "Prior":
        """Return the product of the two Gaussians."""
        precision = self.precision + other.precision
        pull = self.precision @ self.joints + other.precision @ other.joints
        return Prior(inverse(precision) @ pull, precision)


class Quadratic(Protocol):
    """A log likelihood of a step s of the joints, to second order: `gradient' s - s' information s / 2`."""

    @property
    def information(self) -> Array:
        """The negative Hessian, shaped (joints, joints)."""

    @property
    def gradient(self) -> Array:
        """The gradient at a step of zero, shaped (joints,)."""


def update(prior: Prior, joints: Array, measurements: Iterable[Quadratic]) -> Array:
    """Return the most probable step from `joints`, given independent measurements that were all made there."""
    precision = prior.precision
    gradient = prior.precision @ (prior.joints - joints)
    for measurement in measurements:
        precision = precision + measurement.information
        gradient = gradient + measurement.gradient
    return inverse(precision) @ gradient
