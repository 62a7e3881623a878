"""How far an estimate may be off, from how much it changes when a part of the evidence is left out.

Neighbouring residuals share their errors, so the usual covariance is far too small. Two jackknives are added to it:
over links, for a mesh that is wrong, and over stretches of time, for noise, shadows and wobble.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from armsight.calibration.parameters import FOCAL, Estimate
from armsight.calibration.terms.equations import UNGROUPED, Equations
from armsight.calibration.terms.priors import prior_equations
from armsight.geometry.arm import Arm, joint_units
from armsight.geometry.transforms import apply
from armsight.values import Array

UNDETERMINED = np.radians(2.5)
"""A zero with a larger standard deviation is reported as one that the view cannot tell."""
_LEFT_OUT = 0.9
"""A tenth of each group stays, in case nothing else tells of some parameter."""
_REFITTING = 2.0
"""An allowance for the robust weights and the choice of edges, which these linear refits hold fixed."""


class Posterior:
    """A finished fit in linear form, which tells what it would have given with some parameters held at zero."""

    def __init__(self, arm: Arm, estimate: Estimate, free: Array, evidence: Equations) -> None:
        self.arm = arm
        self.estimate = estimate
        self.free = free
        equations = evidence.joined(prior_equations(arm, estimate, free))
        # With residuals as they would be at zero, a solution is the parameters themselves and not their change.
        rows = np.column_stack([equations.jacobian, equations.residuals - equations.jacobian @ estimate.values[free]])
        self._whole = rows.T @ rows + 1e-6 * np.eye(len(free) + 1)
        parts = [rows[groups == group] for groups in equations.groups.T for group in set(groups) - {UNGROUPED}]
        self._rests = np.array([self._whole - _LEFT_OUT * part.T @ part for part in parts] or [self._whole])

    @cached_property
    def undetermined(self) -> Array:
        """The joints' zeros that the pictures leave open."""
        zeros = self.estimate.layout.zeros
        variances = self.given(self.free)[1].diagonal()[zeros]
        return zeros[np.sqrt(variances) > UNDETERMINED * joint_units(self.arm)]

    def given(self, free: Array) -> tuple[Array, Array]:
        """The values of all parameters and their covariance, when only these are free."""
        kept = np.flatnonzero(np.isin(self.free, free))
        inverse = np.linalg.inv(self._whole[np.ix_(kept, kept)])
        best = -inverse @ self._whole[kept, -1]
        rests = self._rests[:, kept]
        changes = -np.linalg.solve(rests[..., kept], rests[..., -1:])[..., 0] - best
        size = self.estimate.layout.size
        values = np.zeros(size)
        values[self.free[kept]] = best
        covariance = np.zeros((size, size))
        covariance[np.ix_(self.free[kept], self.free[kept])] = inverse + _REFITTING**2 * changes.T @ changes
        return values, covariance


@dataclass(frozen=True, eq=False, kw_only=True)
class CameraUncertainty:
    """Standard deviations."""

    position: float
    """Of where the arm lies in the camera's frame, in metres."""
    angle: float
    focal_share: float
    """Zero if the lens was given."""
    zeros: Array
    """Of each joint's zero."""

    @classmethod
    def of(cls, estimate: Estimate, covariance: Array) -> Self:
        """Sum up the covariance of all parameters."""
        by_parameters = np.eye(len(covariance))[3:6]
        by_parameters[2, FOCAL] = apply(estimate.pose, estimate.pivot)[2]
        variances = covariance.diagonal()
        return cls(
            position=float(np.sqrt(np.trace(by_parameters @ covariance @ by_parameters.T))),
            angle=float(np.sqrt(variances[:3].sum())),
            focal_share=float(np.sqrt(variances[FOCAL])),
            zeros=np.sqrt(variances[estimate.layout.zeros]),
        )


def conditional(covariance: Array, known: Array) -> Array:
    """The covariance that remains if these parameters are just as they were found."""
    shared = covariance[:, known]
    remaining = covariance - shared @ np.linalg.pinv(covariance[np.ix_(known, known)], hermitian=True) @ shared.T
    remaining[known] = remaining[:, known] = 0
    return remaining
