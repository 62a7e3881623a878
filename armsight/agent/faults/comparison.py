"""Compare the log with the posture at one moment, under the full covariance.

With the difference r = log - seen and its precision P, the error of joint j alone that explains r best is
`(P r)_j / P_jj`, and its std is `1 / sqrt(P_jj)`. That is far smaller than the joint's own std wherever other joints
could make up for it. The *leftover* is the misfit that this error leaves unexplained. It shows how well the arm is
being tracked at this moment, and *tempers* the std: it widens it, as for Student's t.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armsight.geometry.arm import Arm
from armsight.values import Array

IGNORED_VARIANCE = 1e3
"""Adding this to a joint's variance takes the joint out of a comparison."""
FITS = 5.0
"""The misfit for each joint up to which a log fits the pictures. An exact covariance would give 1 on average."""
DEGREES_OF_FREEDOM = 4.0
"""Of the Student's t distribution that describes the tracker's errors, which have heavy tails."""


def small_parts(arm: Arm) -> Array:
    """Mark the joints that move little of the arm, and are the most often misjudged: the last, and the gripper."""
    return ~np.isin(np.arange(len(arm.joints)), arm.chain_joints[:-1] or arm.chain_joints)


def wrap_angles(angles: Array) -> Array:
    """Bring angles to within half a turn of zero."""
    return (angles + np.pi) % (2 * np.pi) - np.pi


def squared_lengths(differences: Array, precision: Array) -> Array:
    """Compute the misfit of each difference along the last axis."""
    return ((differences @ precision) * differences).sum(axis=-1)


def student_nll(misfit: Array | float, count: int) -> Array:
    """Compute the negative log-likelihood of a misfit over `count` joints, up to a constant."""
    return (DEGREES_OF_FREEDOM + count) / 2 * np.log1p(np.maximum(misfit, 0) / DEGREES_OF_FREEDOM)


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    """The log against a posture, with what each joint alone would explain."""

    time: float
    """When the log gave these values."""
    log: Array
    difference: Array
    precision: Array
    errors: Array
    """For each joint, its encoder's error if it alone is to blame. NaN where the log has no value."""
    stds: Array
    """Those of `errors`."""
    misfit: float
    leftovers: Array
    """For each joint, the misfit that remains if it alone is to blame."""
    count: int
    """The number of joints that are not ignored."""

    @classmethod
    def of(cls, time: float, log: Array, difference: Array, covariance: Array, ignored: Array) -> Self:
        """Make a comparison. The `ignored` joints get an error of their own, but do not affect the others'."""
        is_unknown = np.isnan(difference)
        difference = np.where(is_unknown, 0.0, difference)
        added_variances = IGNORED_VARIANCE * (is_unknown | ignored)
        precision = np.linalg.inv(covariance + np.diag(added_variances))
        pulls = precision @ difference
        weights = precision.diagonal()
        misfit = float(pulls @ difference)
        return cls(
            time=time,
            log=log,
            difference=difference,
            precision=precision,
            errors=np.where(is_unknown, np.nan, pulls / weights),
            stds=np.sqrt(1 / weights - added_variances),
            misfit=misfit,
            leftovers=np.maximum(misfit - pulls**2 / weights, 0),
            count=int((added_variances == 0).sum()),
        )

    @property
    def tempered_stds(self) -> Array:
        """The stds, widened where the leftover is larger than it should be."""
        expected = max(self.count - 1, 0)
        inflation = (DEGREES_OF_FREEDOM + self.leftovers) / (DEGREES_OF_FREEDOM + expected)
        return self.stds * np.sqrt(np.maximum(inflation, 1))

    def is_within(self, limit: float) -> bool:
        """Whether the misfit for each joint is at most this."""
        return self.misfit <= limit * max(self.count, 1)
