"""Widen a posture's covariance by as much as the model fails to fit the picture.

The chain fit's own covariance holds only if the model is right. A link with less support than in teaching is hidden, or
is not where the chain can put it, and what it does match may be chance. We therefore take each link's place in the
picture to be in doubt by some pixels: by its own misfit, and by a share of the whole arm's, because a link that is out
of place draws the others with it and may itself fit well. Those doubts are then carried to the joints.

A link also loses some support where it is only drawn wrongly, as from a side that teaching hardly saw. The links' own
snakes tell this case from the others. If each keeps most of its support, and stays put when it is released from the
chain, there is no *strain*. The misfit may then add only about as much as the joints' usual error.

A hand that does not fit is worse than that. It is small, and finds some support at quite another roll and opening.
"""

import math

import numpy as np
from numba import njit

from armsight.geometry.arm import Arm, joint_units
from armsight.geometry.matrices import inverse
from armsight.perception.posture_prior import PosturePrior
from armsight.perception.snakes.fit import SnakeFit
from armsight.perception.snakes.free_fit import FreeFit
from armsight.perception.snakes.vote import PLAIN_POINTS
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
STRAINED_PX = (0.25, 0.35)
"""The strain rises from 0 to 1 over these moves of the released snakes. A link that is 2 px out of place gives 0.3."""
STRAINED_MISFIT = (0.5, 0.8)
"""And over these misfits of one link, whose snake may then have settled on something else."""
UNSTRAINED_VARIANCES = 2.0
"""With no strain, a misfit adds at most so many usual variances. Errors were found to be up to 1.7 times the usual."""


class Misfit:
    """Follows each link's misfit, which runs from 0, where it fits as in teaching, to 1."""

    def __init__(self, arm: Arm, baseline: SupportBaseline, posture_prior: PosturePrior) -> None:
        self._usual = baseline.link_support
        self._prior_precision = posture_prior.precision
        self._last_joint = arm.chain_joints[-1]
        drivers = arm.tree.drivers
        self._groups = np.array([np.ones(len(drivers), bool), drivers >= self._last_joint, drivers == arm.gripper])
        """The links of the whole arm, of the hand, and of the fingers."""
        self._last_joint_doubt = LAST_JOINT_DOUBT * joint_units(arm)[self._last_joint]
        is_gripper = np.arange(len(arm.joints)) == arm.gripper
        self._grip_doubt = np.ptp(posture_prior.examples, axis=0) * is_gripper / 2
        """Fingers that do not fit at all may be anywhere in their taught travel."""
        self._least_shares = is_gripper.astype(float)
        """Their misfit counts in full, strained or not: thin fingers show little strain at a wrong opening."""
        self.reset()

    def reset(self) -> None:
        """Forget all earlier frames."""
        self._time = -math.inf
        self._recent = np.zeros(len(self._usual))
        self._lasting = np.zeros(len(self._usual))
        self._links = np.zeros(len(self._usual))
        self._strain = 0.0
        self._of_fingers = 0.0
        self.of_hand = 0.0
        """The misfit of the last link and the fingers."""
        self.overall = 0.0
        """The whole arm's misfit."""

    def observe(self, fit: SnakeFit, free: FreeFit, time: float) -> None:
        """Take a frame's chain fit, and the free fit that was released from it."""
        elapsed = time - self._time
        self._time = time
        now = _misfits(*fit.link_support, self._usual)
        self._links = _remember(now, elapsed, self._recent, self._lasting)
        self.overall, self.of_hand, self._of_fingers = _joined(self._links, self._groups).tolist()
        strain = _strain(now, free.counts, free.outline.links, free.jacobian, free.moves, free.support)
        self._strain = max(strain, self._strain * math.exp(-elapsed / FADING_S))

    def covariance(self, fit: SnakeFit, usual: Array, doubt_px: float = 0.0) -> Array:
        """Return what to add to the joints' `usual` covariance. `doubt_px` is a further doubt of every link's place."""
        if not (self.overall or doubt_px):
            return np.zeros(usual.shape)
        has_say = fit.lines.has_say
        informations = _informations(fit.outline.links[has_say], fit.jacobian[has_say], len(self._usual))
        hand_std = self._of_fingers**2 * self._grip_doubt
        hand_std[self._last_joint] = self.of_hand**2 * self._last_joint_doubt
        shares = np.maximum(self._least_shares, self._strain)
        return _added(informations, self._prior_precision, self._links, self.overall, shares, doubt_px, usual, hand_std)


@njit(cache=True, nogil=True, error_model="numpy")
def _misfits(support: Array, counts: Array, usual: Array) -> Array:
    """Return each link's misfit in one frame."""
    misfits = np.zeros(len(usual))
    for link in range(len(usual)):
        if counts[link] >= FEWEST_POINTS:
            sampling = np.sqrt((1 - usual[link]) / (usual[link] * counts[link]))
            misfits[link] = _ramp(1 - support[link] / usual[link] - USUAL_LOSS - 2 * sampling, (0.0, TOTAL_LOSS))
    return misfits


@njit(cache=True, nogil=True)
def _remember(now: Array, elapsed: float, recent: Array, lasting: Array) -> Array:
    """Add a frame's misfits to the two memories, in place, and return what those make of each link."""
    misfits = np.empty(len(now))
    for link in range(len(now)):
        recent[link] = max(now[link], recent[link] * np.exp(-elapsed / FADING_S))
        lasting[link] = lasting[link] * np.exp(-elapsed / LASTING_S) + now[link] * min(elapsed, FADING_S) / LASTING_S
        misfits[link] = _ramp(recent[link] + lasting[link] - NEGLIGIBLE, (0.0, 1.0))
    return misfits


@njit(cache=True, nogil=True)
def _joined(misfits: Array, groups: Array) -> Array:
    """Join the misfits of each group of links into one, as the probabilities of independent events are."""
    joined = np.zeros(len(groups))
    for group in range(len(groups)):
        for link in range(len(misfits)):
            joined[group] += groups[group, link] * misfits[link] * (1 - joined[group])
    return joined


@njit(cache=True, nogil=True)
def _strain(misfits: Array, counts: Array, links: Array, jacobian: Array, moves: Array, support: Array) -> float:
    """Return one frame's strain, by the links that are in plain view.

    The snakes' move is a root mean square over their points, in which each counts by its link's support.
    """
    squares = 0.0
    weights = 1e-9
    for n, link in enumerate(links):
        move_px = jacobian[0, n] * moves[link, 0] + jacobian[1, n] * moves[link, 1] + jacobian[2, n] * moves[link, 2]
        weight = support[link] * (counts[link] >= PLAIN_POINTS)
        squares += weight * move_px**2
        weights += weight
    strain = _ramp(np.sqrt(squares / weights), STRAINED_PX)
    for link in range(len(misfits)):
        if counts[link] >= PLAIN_POINTS:
            strain = max(strain, _ramp(misfits[link], STRAINED_MISFIT))
    return strain


@njit(cache=True, nogil=True)
def _informations(links: Array, jacobian: Array, link_count: int) -> Array:
    """Return what each link would say of the joints, if it were one measurement in the picture that is good to 1 px."""
    size = jacobian.shape[1]
    informations = np.zeros((link_count, size, size))
    counts = np.zeros(link_count)
    for link in links:
        counts[link] += 1
    for n, link in enumerate(links):
        for row in range(size):
            weighted = jacobian[n, row] * 2 / max(counts[link], FEWEST_POINTS)
            for column in range(size):
                informations[link, row, column] += weighted * jacobian[n, column]
    return informations


@njit(cache=True, nogil=True)
def _added(
    informations: Array,
    prior_precision: Array,
    misfits: Array,
    overall: float,
    least_shares: Array,
    doubt_px: float,
    usual: Array,
    hand_std: Array,
) -> Array:
    """Return what `doubt_px`, the links' misfits and the hand add to the covariance.

    The deviation that the misfits add to a joint is held to `UNSTRAINED_VARIANCES`, but for its least share.
    """
    variances = np.full(len(misfits), FINEST_PX**2)
    finest = _posterior(informations, prior_precision, variances)
    for link in range(len(misfits)):
        variances[link] += doubt_px**2
    doubted = _posterior(informations, prior_precision, variances)
    for link in range(len(misfits)):
        variances[link] += (OWN_PX * misfits[link]) ** 2 + (SHARED_PX * overall) ** 2
    added = _posterior(informations, prior_precision, variances)
    shares = np.ones(len(usual))
    for joint in range(len(usual)):
        by_misfit = added[joint, joint] - doubted[joint, joint]
        if by_misfit > UNSTRAINED_VARIANCES * usual[joint, joint]:
            shares[joint] = max(least_shares[joint], np.sqrt(UNSTRAINED_VARIANCES * usual[joint, joint] / by_misfit))
    for row in range(len(usual)):
        for column in range(len(usual)):
            by_misfit = shares[row] * shares[column] * (added[row, column] - doubted[row, column])
            added[row, column] = by_misfit + doubted[row, column] - finest[row, column]
        added[row, row] += hand_std[row] ** 2
    return added


@njit(cache=True, nogil=True)
def _posterior(informations: Array, prior_precision: Array, variances: Array) -> Array:
    """Return the joints' covariance if the links' places have these variances."""
    precision = prior_precision.copy()
    for link in range(len(variances)):
        for row in range(len(precision)):
            for column in range(len(precision)):
                precision[row, column] += informations[link, row, column] / variances[link]
    return inverse(precision)


@njit(cache=True, inline="always")
def _ramp(value: float, ends: tuple[float, float]) -> float:
    return min(max((value - ends[0]) / (ends[1] - ends[0]), 0.0), 1.0)
