"""Widen a posture's covariance by as much as the model fails to fit the picture.

The chain fit's own covariance holds only if the model is right. A link with less support than in teaching is hidden, or
is not where the chain can put it, and what it does match may be chance. We therefore take each link's place in the
picture to be in doubt by some pixels: by its own misfit, and by a share of the whole arm's, because a link that is out
of place draws the others with it and may itself fit well. Those doubts are then carried to the joints.

A hand that does not fit is worse than that. It is small, and finds some support at quite another roll and opening.
"""

import numpy as np

from armsight.geometry.arm import Arm, joint_units
from armsight.perception.posture_prior import PosturePrior
from armsight.perception.snakes.fit import SnakeFit
from armsight.perception.support import SupportBaseline
from armsight.values import Array

USUAL_LOSS = 0.05
"""Any link may lack this share of its taught support, and two deviations of sampling besides."""
TOTAL_LOSS = 0.5
"""A link that lacks this much more does not fit at all."""
OWN_PX = 6.0
"""The doubt of such a link's place."""
SHARED_PX = 3.0
"""The doubt that it casts on the others'."""
LAST_JOINT_DOUBT = np.radians(10)
"""The further deviation of the last joint when the hand does not fit at all."""
FINEST_PX = 0.2
"""The doubt of the place of a link that fits."""
FEWEST_POINTS = 6
FADING_S = 0.5
"""The track carries an error on after the picture that caused it."""
LASTING_S = 1.5
"""A misfit that lasts counts double: the track has had time to settle on a wrong posture that hides most of it."""
NEGLIGIBLE = 0.02
"""It is taken off every misfit, so that a fading one ends."""


class Misfit:
    """Follows each link's misfit, which runs from 0, where it fits as in teaching, to 1."""

    def __init__(self, arm: Arm, baseline: SupportBaseline, posture_prior: PosturePrior) -> None:
        self._usual = baseline.link_support
        self._prior_precision = posture_prior.precision
        self._last_joint = arm.chain_joints[-1]
        self._is_finger = arm.tree.drivers == arm.gripper
        self._is_hand = arm.tree.drivers >= self._last_joint
        self._last_joint_doubt = LAST_JOINT_DOUBT * joint_units(arm)[self._last_joint]
        is_gripper = np.arange(len(arm.joints)) == arm.gripper
        self._grip_travel = np.ptp(posture_prior.examples, axis=0) * is_gripper
        self.reset()

    def reset(self) -> None:
        """Forget all earlier frames."""
        self._time = -np.inf
        self._recent = np.zeros(len(self._usual))
        self._lasting = np.zeros(len(self._usual))
        self._links = np.zeros(len(self._usual))
        self.overall = 0.0
        """The whole arm's misfit."""

    @property
    def of_hand(self) -> float:
        """The misfit of the last link and the fingers."""
        return _joined(self._links[self._is_hand])

    def observe(self, fit: SnakeFit, time: float) -> None:
        """Take a frame's fit."""
        support, counts = fit.link_support
        sampling = np.sqrt((1 - self._usual) / (self._usual * counts.clip(1)))
        loss = 1 - support / self._usual - USUAL_LOSS - 2 * sampling
        now = (counts >= FEWEST_POINTS) * (loss / TOTAL_LOSS).clip(0, 1)
        elapsed = time - self._time
        self._time = time
        self._recent = np.maximum(now, self._recent * np.exp(-elapsed / FADING_S))
        self._lasting = self._lasting * np.exp(-elapsed / LASTING_S) + now * min(elapsed, FADING_S) / LASTING_S
        self._links = (self._recent + self._lasting - NEGLIGIBLE).clip(0, 1)
        self.overall = _joined(self._links)

    def covariance(self, fit: SnakeFit, doubt_px: float = 0.0) -> Array:
        """Return what to add to the joints' covariance. `doubt_px` is a further doubt of every link's place."""
        if not (self.overall or doubt_px):
            return np.zeros_like(self._prior_precision)
        variances = (OWN_PX * self._links) ** 2 + (SHARED_PX * self.overall) ** 2 + doubt_px**2
        finest = np.full_like(variances, FINEST_PX**2)
        added = self._posterior(fit, variances + finest) - self._posterior(fit, finest)
        return added + np.diag(self._hand_std**2)

    @property
    def _hand_std(self) -> Array:
        """What the hand adds to each joint. Fingers that do not fit at all may be anywhere in their taught travel."""
        std = _joined(self._links[self._is_finger]) ** 2 * self._grip_travel / 2
        std[self._last_joint] = self.of_hand**2 * self._last_joint_doubt
        return std

    def _posterior(self, fit: SnakeFit, variances: Array) -> Array:
        """Return the joints' covariance if each link were one measurement in the picture, with these variances."""
        links = fit.outline.links[fit.lines.has_say]
        jacobian = fit.jacobian[fit.lines.has_say]
        weights = 2 / (np.maximum(np.bincount(links)[links], FEWEST_POINTS) * variances[links])
        return np.linalg.inv((jacobian.T * weights) @ jacobian + self._prior_precision)


def _joined(misfits: Array) -> float:
    """Join several links' misfits into one, as the probabilities of independent events are."""
    return float(1 - np.prod(1 - misfits))
