"""Choose the parameters that the pictures clearly call for. The rest stay at zero, so noise bends no good log.

The parameter that is least called for is held at zero and the others are solved again, until all that remain are
both significant and large enough to matter. Once one joint's zero has proved wrong, as on any arm zeroed by hand, the
others are no longer presumed exact, and get their likeliest values. So it is with scales, and with delays once
most recordings have one.
"""

import numpy as np
from scipy.stats import chi2

from armsight.calibration.parameters import ASPECT, CENTRE, DISTORTION, Estimate
from armsight.calibration.uncertainty import Posterior
from armsight.geometry.arm import Arm, joint_units
from armsight.values import Array

CLEAR = 3.0
"""In standard deviations."""
CLEAR_FOR_SCALE = 4.0
"""An encoder's degrees are seldom wrong, while backlash and sag look much like a scale."""
CLEAR_IF_UNDETERMINED = 5.0
"""Where the evidence is so weak, the jackknife is rough too."""
CHANCE = 3e-4
"""How seldom noise alone may pass for wrong scales."""
CLEAR_ZERO = np.radians(2)
CLEAR_SCALE = 0.02
"""Less than this, a mesh's own errors can imitate."""
LEAST_ZERO = np.radians(0.15)
LEAST_SCALE = 0.002
CLEAR_OPENING = 0.1
"""A share of the gripper's travel. Fingers are a few pixels, and what they hold hides them."""
LEAST_ASPECT = 0.01
LEAST_CENTRE = 0.005
LEAST_DISTORTION = (0.05, 0.002)
LEAST_DELAY_S = 0.005
LEAST_DRIFT_S = 0.1
"""What a clock's rate must add up to over a recording."""


def called_for(posterior: Posterior, nuisances: Array, durations: Array) -> Array:
    """Choose those of a fit's free parameters that are to stay free.

    `nuisances` are free only while choosing. `durations` are those of the recordings, in seconds.
    """
    arm = posterior.arm
    estimate = posterior.estimate
    layout = estimate.layout
    deviations, sizes = _bars(arm, estimate, durations)
    deviations[nuisances] = sizes[nuisances] = 0
    units = joint_units(arm)
    is_open = np.isin(layout.zeros, posterior.undetermined)
    deviations[posterior.undetermined] = CLEAR_IF_UNDETERMINED
    # A round flange's roll and the first joint's zero have no likeliest value worth telling.
    others = np.arange(len(units)) != arm.chain_joints[0]
    others[arm.chain_joints[-1]] &= not is_open[arm.chain_joints[-1]]

    def doubt(zeros: Array | bool, scales: Array | bool) -> None:
        for chosen, indices, least in (
            (zeros & others, layout.zeros, LEAST_ZERO * units),
            (scales, layout.scales, LEAST_SCALE),
        ):
            deviations[indices] = np.where(chosen, 0, deviations[indices])
            sizes[indices] = np.where(chosen, least, sizes[indices])

    is_share = ~estimate.hypothesis.convention.is_scaled
    doubt(is_share, is_share)
    clear = _eliminate(posterior, deviations, sizes)
    # The last joint's zero tells how the hand is mounted, and not how well the arm was zeroed.
    has_zero = bool(np.isin(layout.zeros[list(arm.chain_joints[:-1])], clear).any()) or estimate.hypothesis.penalty > 0
    has_scale = _are_jointly_clear(posterior, layout.scales[list(arm.chain_joints)])
    doubt(has_zero or has_scale, has_scale)
    if has_zero or has_scale:  # The joints' corrections would make up for whatever else is held at zero.
        deviations[[*layout.delays, DISTORTION[0]]] = 0
    if np.isin(layout.delays, clear).sum() > np.isin(layout.delays, posterior.free).sum() / 2:
        deviations[layout.delays] = 0
    return np.setdiff1d(_eliminate(posterior, deviations, sizes), nuisances)


def _are_jointly_clear(posterior: Posterior, scales: Array) -> bool:
    """Whether these scales are not all right. A view of part of the arm may show that, but not which one is wrong."""
    scales = np.intersect1d(scales, posterior.free)
    values, covariance = posterior.given(posterior.free)
    if np.abs(values[scales]).max(initial=0) < CLEAR_SCALE:
        return False
    distance = values[scales] @ np.linalg.solve(covariance[np.ix_(scales, scales)], values[scales])
    return bool(distance > chi2.isf(CHANCE, len(scales)))


def _eliminate(posterior: Posterior, least_deviations: Array, least_sizes: Array) -> Array:
    free = posterior.free
    while len(free):
        values, covariance = posterior.given(free)
        bars = np.maximum(least_deviations * np.sqrt(covariance.diagonal()), least_sizes)
        calls = np.divide(np.abs(values), bars, out=np.full(len(bars), np.inf), where=bars > 0)
        if calls[free].min() >= 1:
            break
        free = np.delete(free, calls[free].argmin())
    return free


def _bars(arm: Arm, estimate: Estimate, durations: Array) -> tuple[Array, Array]:
    """For each parameter, how many deviations from zero it must lie and how large it must be. Zero asks nothing."""
    layout = estimate.layout
    sizes = np.zeros(layout.size)
    sizes[ASPECT] = LEAST_ASPECT
    sizes[list(CENTRE)] = LEAST_CENTRE
    sizes[list(DISTORTION)] = LEAST_DISTORTION
    sizes[layout.delays] = LEAST_DELAY_S
    sizes[layout.rates] = LEAST_DRIFT_S / durations.clip(1)
    units = joint_units(arm)
    sizes[layout.zeros] = CLEAR_ZERO * units
    sizes[layout.scales] = CLEAR_SCALE
    if arm.gripper is not None:
        sizes[layout.zeros[arm.gripper]] = CLEAR_OPENING * (arm.upper - arm.lower)[arm.gripper]
        sizes[layout.scales[arm.gripper]] = 2 * CLEAR_OPENING
    deviations = CLEAR * (sizes > 0)
    deviations[layout.scales] = CLEAR_FOR_SCALE
    return deviations, sizes
