"""Choose the parameters that the pictures clearly call for. The rest stay at zero, so noise bends no good log.

The parameter that is least called for is held at zero and the others are solved again, until all that remain are
both significant and large enough to matter. Once one joint's zero has proved wrong, as on any arm zeroed by hand, the
others are no longer presumed exact, and get their likeliest values. So it is with scales, and with delays once
most recordings have one.
"""

import numpy as np
from scipy.special import chdtri

from armsight.calibration.parameters import ASPECT, CENTRE, DISTORTION
from armsight.calibration.uncertainty import Posterior
from armsight.geometry.arm import joint_units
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
CLEAR_ROLL = np.radians(5)
"""For the last joint. A URDF often has the hand, or a camera on it, mounted a few degrees off."""
LEAST_ZERO = np.radians(0.15)
LEAST_SCALE = 0.002
"""Less than this moves the tool by under a millimetre."""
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
    chain = list(posterior.arm.chain_joints)
    hypothesis = posterior.estimate.hypothesis
    layout = posterior.estimate.layout
    bars = _Bars(posterior, nuisances, durations)
    is_share = ~hypothesis.convention.is_scaled
    bars.doubt_zeros(is_share)
    bars.doubt_scales(is_share)
    clear = bars.cleared()

    # The last joint's zero tells how the hand is mounted, and not how well the arm was zeroed.
    has_wrong_zero = np.isin(layout.zeros[chain[:-1]], clear).any() or hypothesis.penalty > 0
    has_wrong_scale = _are_jointly_clear(posterior, layout.scales[chain])
    every_joint = np.ones(layout.joint_count, bool)
    if has_wrong_scale:
        bars.doubt_scales(every_joint)
    if has_wrong_zero or has_wrong_scale:
        bars.doubt_zeros(every_joint)
        # The joints' corrections would make up for whatever else is held at zero.
        bars.deviations[[*layout.delays, DISTORTION[0]]] = 0
    if np.isin(layout.delays, clear).sum() > np.isin(layout.delays, posterior.free).sum() / 2:
        bars.deviations[layout.delays] = 0
    return np.setdiff1d(bars.cleared(), nuisances)


class _Bars:
    """For each parameter, how many deviations from zero it must lie and how large it must be. Zero asks nothing."""

    def __init__(self, posterior: Posterior, nuisances: Array, durations: Array) -> None:
        self._posterior = posterior
        self._layout = layout = posterior.estimate.layout
        arm = posterior.arm
        self.sizes = np.zeros(layout.size)
        self.sizes[ASPECT] = LEAST_ASPECT
        self.sizes[list(CENTRE)] = LEAST_CENTRE
        self.sizes[list(DISTORTION)] = LEAST_DISTORTION
        self.sizes[layout.delays] = LEAST_DELAY_S
        self.sizes[layout.rates] = LEAST_DRIFT_S / durations.clip(1)
        self.sizes[layout.zeros] = CLEAR_ZERO * joint_units(arm)
        self.sizes[layout.scales] = CLEAR_SCALE
        self.sizes[layout.zeros[arm.chain_joints[-1]]] *= CLEAR_ROLL / CLEAR_ZERO
        if arm.gripper is not None:
            self.sizes[layout.zeros[arm.gripper]] = CLEAR_OPENING * (arm.upper - arm.lower)[arm.gripper]
            self.sizes[layout.scales[arm.gripper]] = 2 * CLEAR_OPENING
        self.sizes[nuisances] = 0
        self.deviations = CLEAR * (self.sizes > 0)
        self.deviations[layout.scales] = CLEAR_FOR_SCALE
        self.deviations[posterior.undetermined] = CLEAR_IF_UNDETERMINED

    def doubt_zeros(self, joints: Array) -> None:
        """Let the marked joints' zeros take their likeliest values.

        Those of the first joint and of a round flange stay under the bar, since any value fits them about as well.
        """
        arm = self._posterior.arm
        zeros = self._layout.zeros
        open_roll = np.intersect1d(zeros[arm.chain_joints[-1]], self._posterior.undetermined)
        doubted = joints & ~np.isin(zeros, [zeros[arm.chain_joints[0]], *open_roll])
        self.deviations[zeros[doubted]] = 0
        self.sizes[zeros[doubted]] = LEAST_ZERO * joint_units(arm)[doubted]

    def doubt_scales(self, joints: Array) -> None:
        """Let the marked joints' scales take their likeliest values."""
        self.deviations[self._layout.scales[joints]] = 0
        self.sizes[self._layout.scales[joints]] = LEAST_SCALE

    def cleared(self) -> Array:
        """Hold the parameter that is furthest below its bar at zero, and again, until all that remain clear theirs."""
        free = self._posterior.free
        while len(free):
            values, covariance = self._posterior.given(free)
            bars = np.maximum(self.deviations * np.sqrt(covariance.diagonal()), self.sizes)
            heights = np.divide(np.abs(values), bars, out=np.full(len(bars), np.inf), where=bars > 0)
            if heights[free].min() >= 1:
                break
            free = np.delete(free, heights[free].argmin())
        return free


def _are_jointly_clear(posterior: Posterior, scales: Array) -> bool:
    """Whether these scales are not all right. A view of part of the arm may show that, but not which one is wrong."""
    scales = np.intersect1d(scales, posterior.free)
    values, covariance = posterior.given(posterior.free)
    if np.abs(values[scales]).max(initial=0) < CLEAR_SCALE:
        return False
    distance = values[scales] @ np.linalg.solve(covariance[np.ix_(scales, scales)], values[scales])
    return bool(distance > chdtri(len(scales), CHANCE))
