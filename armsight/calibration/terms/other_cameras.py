"""Let each camera's equations hear what the other cameras see of the log's correction, which they all share.

Another camera's own parameters are solved for, which leaves its rows in the shared ones alone (a Schur complement).
With those rows added, one camera's solution is its part of the solution of all. So what is written for one camera,
from a step to the jackknife, serves several.
"""

from collections.abc import Sequence

import numpy as np

from armsight.calibration.parameters import Estimate
from armsight.calibration.terms.equations import Equations
from armsight.calibration.terms.priors import prior_equations
from armsight.geometry.arm import Arm
from armsight.values import Array


def with_other_cameras(
    arm: Arm, estimates: Sequence[Estimate], frees: Sequence[Array], evidence: Sequence[Equations]
) -> list[Equations]:
    """Add the other cameras' rows to each camera's `evidence`. The same corrections are free in all."""
    masks = [np.isin(free, estimates[0].layout.corrections) for free in frees]
    if len(evidence) == 1 or not masks[0].any():
        return list(evidence)
    told = [_on_correction(arm, *camera) for camera in zip(estimates, frees, evidence, masks, strict=True)]
    return [
        own.joined(*(_widened(rows, is_shared) for other, rows in enumerate(told) if other != camera))
        for camera, (own, is_shared) in enumerate(zip(evidence, masks, strict=True))
    ]


def _on_correction(arm: Arm, estimate: Estimate, free: Array, evidence: Equations, is_shared: Array) -> Equations:
    """Give a camera's rows in the shared parameters, with its own at their best."""
    equations = evidence.joined(_widened(prior_equations(arm, estimate, free[~is_shared]), ~is_shared))
    by_own = equations.jacobian[:, ~is_shared]
    rows = np.column_stack([equations.residuals, equations.jacobian[:, is_shared]])
    rows -= by_own @ np.linalg.solve(by_own.T @ by_own, by_own.T @ rows)
    return Equations(rows[:, 0], rows[:, 1:], equations.groups)


def _widened(equations: Equations, columns: Array) -> Equations:
    """Put the derivatives into the marked ones of more columns."""
    jacobian = np.zeros((len(equations.residuals), len(columns)))
    jacobian[:, columns] = equations.jacobian
    return equations._replace(jacobian=jacobian)
