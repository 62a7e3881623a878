"""What is believed of the parameters before any picture is seen."""

import numpy as np

from armsight.calibration.parameters import ASPECT, CENTRE, DISTORTION, FOCAL, MARGIN, Estimate
from armsight.calibration.terms.equations import Equations
from armsight.geometry.arm import Arm, joint_units
from armsight.values import Array

FOCAL_STD = 0.5
ASPECT_STD = 0.05
CENTRE_STD = 0.03
DISTORTION_STD = (0.4, 0.02)
MARGIN_STD_PX = 1.0
ZERO_STD = 0.3
"""In radians. A hobby arm is zeroed by hand and by eye."""
ROLL_ZERO_STD = 1.0
"""The last joint's zero is however the hand was mounted or held."""
SCALE_STD = 0.06
UNKNOWN_SCALE_STD = 0.2
"""For a joint that is logged as a share of a range that nobody wrote down."""
RATE_STD = 0.02
_NO_PRIOR = 1e3
_LIMIT_SLACK = 0.2
"""In radians. A real arm folds a little beyond the limits of its URDF."""


def prior_std(arm: Arm, estimate: Estimate) -> Array:
    """The standard deviation of each parameter's prior, whose mean is zero."""
    layout = estimate.layout
    std = np.full(layout.size, _NO_PRIOR)
    std[[FOCAL, ASPECT, MARGIN]] = FOCAL_STD, ASPECT_STD, MARGIN_STD_PX
    std[list(CENTRE)] = CENTRE_STD
    std[list(DISTORTION)] = DISTORTION_STD
    std[layout.zeros] = ZERO_STD * joint_units(arm)
    if not arm.slides[arm.chain_joints[-1]]:
        std[layout.zeros[arm.chain_joints[-1]]] = ROLL_ZERO_STD
    std[layout.scales] = np.where(estimate.hypothesis.convention.is_scaled, SCALE_STD, UNKNOWN_SCALE_STD)
    std[layout.rates] = RATE_STD
    return std


def prior_equations(arm: Arm, estimate: Estimate, free: Array) -> Equations:
    """Give the rows that hold the `free` parameters near zero."""
    return Equations.of_prior(estimate.values[free], prior_std(arm, estimate)[free])


def prior_cost(arm: Arm, estimate: Estimate, extremes: Array) -> float:
    """The negative log prior, with a charge for joints that the log's `extremes` (2, joints) take past their limits."""
    ends = estimate.correction.apply(extremes)
    beyond = np.maximum(arm.lower - ends.min(axis=0), ends.max(axis=0) - arm.upper).clip(0) / joint_units(arm)
    past_limits = np.log1p((beyond[list(arm.chain_joints[:-1])] / _LIMIT_SLACK) ** 2).sum()
    departures = np.square(estimate.values / prior_std(arm, estimate)).sum() / 2
    return float(departures + 2 * past_limits + estimate.hypothesis.penalty)
