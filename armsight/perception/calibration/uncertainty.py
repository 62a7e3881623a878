"""How far an estimate may be off, from how much it changes when a part of the evidence is left out.

Neighbouring residuals share their errors, so the usual covariance is far too small. Two jackknives are added instead:
over links, for a mesh or a joint zero that is wrong, and over moments, for noise, shadows and wobble.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armsight.perception.calibration.estimate import FOCAL, Equations
from armsight.values import Array

_LEFT_OUT = 0.9
"""A tenth of each group stays, in case nothing else tells of some parameter."""
_REFITTING = 2.0
"""An allowance for the robust weights and the choice of edges, which these linear refits hold fixed."""


@dataclass(frozen=True)
class Uncertainty:
    """Standard deviations."""

    position: float
    """Of where the arm lies in the camera's frame, for the focal length that was found."""
    angle: float
    focal_share: float
    """Zero if the lens was given. The camera's distance is uncertain by the same share."""

    @classmethod
    def of(cls, deviations: Array) -> "Uncertainty":
        return cls(
            float(np.linalg.norm(deviations[3:6])), float(np.linalg.norm(deviations[:3])), float(deviations[FOCAL])
        )


def deviations(equations: Equations, free: Sequence[int]) -> Array:
    """The standard deviation of each parameter of a step."""
    columns = equations.jacobian[:, list(free)]
    normal = columns.T @ columns + 1e-6 * np.eye(len(free))
    gradient = columns.T @ equations.residuals
    whole, variances = np.linalg.solve(normal, gradient), np.diag(np.linalg.inv(normal)).copy()
    for groups in equations.groups.T:
        changes = []
        for group in np.unique(groups):
            part, residuals = columns[groups == group], equations.residuals[groups == group]
            rest = normal - _LEFT_OUT * part.T @ part
            changes.append(np.linalg.solve(rest, gradient - _LEFT_OUT * part.T @ residuals) - whole)
        variances += np.square(changes).sum(axis=0)
    result = np.zeros(equations.jacobian.shape[1])
    result[list(free)] = _REFITTING * np.sqrt(variances)
    return result
