"""The log against the picture at one moment, under the full covariance.

With the difference r = log - seen and its precision P, the error of joint j alone that explains r best is
`(P r)_j / P_jj`, and its deviation is `1 / sqrt(P_jj)`. That is far smaller than the joint's own deviation wherever
other joints could make up for it. What this error leaves unexplained, `r' P r - z_j^2`, shows how well the arm is being
tracked at this moment, and tempers z_j as it does Student's t.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armsight.geometry.arm import Arm
from armsight.values import Array

FREE = 1e3
"""A variance so large that a joint has no say."""
FITS = 5.0
"""The misfit for each joint up to which a log fits the pictures."""
TAIL = 4.0
"""The degrees of freedom of the tracker's errors."""


def small_parts(arm: Arm) -> Array:
    """A mask of the joints that move little of the arm, and are the most often misseen: the last, and the gripper."""
    return ~np.isin(np.arange(len(arm.joints)), arm.chain_joints[:-1] or arm.chain_joints)


def squared_lengths(differences: Array, precision: Array) -> Array:
    return ((differences @ precision) * differences).sum(axis=-1)


def surprise(squared: Array | float, count: int) -> Array:
    """Student's negative log density for `count` joints, but for a constant."""
    return (TAIL + count) / 2 * np.log1p(np.maximum(squared, 0) / TAIL)


@dataclass(frozen=True, eq=False)
class Comparison:
    time: float
    """When the log gave these values."""
    log: Array
    difference: Array
    precision: Array
    errors: Array
    """For each joint, its encoder's error if it alone is to blame. NaN where the log has no value."""
    deviations: Array
    misfit: float
    leftovers: Array
    """For each joint, the misfit that remains if it alone is to blame."""
    count: int
    """Of the joints that have a say."""

    @classmethod
    def of(cls, time: float, log: Array, difference: Array, covariance: Array, doubted: Array) -> Self:
        """`doubted` joints are measured, but have no say about the others."""
        unknown = np.isnan(difference)
        difference = np.where(unknown, 0.0, difference)
        free = FREE * (unknown | doubted)
        precision = np.linalg.inv(covariance + np.diag(free))
        pulls = precision @ difference
        weights = precision.diagonal()
        misfit = float(pulls @ difference)
        count = int((free == 0).sum())
        errors = np.where(unknown, np.nan, pulls / weights)
        deviations = np.sqrt(1 / weights - free)
        leftovers = np.maximum(misfit - pulls**2 / weights, 0)
        return cls(time, log, difference, precision, errors, deviations, misfit, leftovers, count)

    @property
    def tempered_deviations(self) -> Array:
        return self.deviations * np.sqrt(np.maximum((TAIL + self.leftovers) / (TAIL + max(self.count - 1, 0)), 1))
