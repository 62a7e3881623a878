"""What one camera's frame says of the joints, in a form that can be weighed and added to other cameras'."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armsight.geometry.arm import Arm, joint_units
from armsight.perception.snakes.update import Prior, update
from armsight.perception.uncertainty import Uncertainty
from armsight.values import Array

_OPEN_STD = 0.5
"""In radians: how far a joint may be from where a camera has it, if that camera does not see it."""


class Likelihood(NamedTuple):
    """A Gaussian likelihood of the joints, by its information and its gradient at `joints`."""

    joints: Array
    information: Array
    gradient: Array

    def at(self, arm: Arm, joints: Array) -> "Likelihood":
        """Return the same likelihood, by its gradient at other joints."""
        gradient = self.gradient + self.information @ arm.difference(self.joints, joints)
        return Likelihood(joints, self.information, gradient)

    def blurred(self, covariance: Array, scale: float = 1.0) -> "Likelihood":
        """Multiply the error's covariance by `scale`, and add another. The information may be singular."""
        shrink = np.linalg.inv(scale * np.eye(len(self.joints)) + self.information @ covariance)
        return Likelihood(self.joints, shrink @ self.information, shrink @ self.gradient)


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    """One frame's fit, with the prior taken out again."""

    likelihood: Likelihood
    """As the chain fit has it, which is far too sure of itself."""
    doubt: Array
    """The covariance that this frame's misfit and ambiguity add."""
    support: float
    """As a share of what was usual in teaching."""

    def weighed(self, uncertainty: Uncertainty, drift: Array) -> "Testimony":
        """Weigh it by the errors that its camera had in teaching. `drift` is the covariance that its age adds."""
        stretch = uncertainty.mean_stretch**2
        passing = self.likelihood.blurred(drift, stretch * uncertainty.scale)
        return Testimony(passing.blurred(stretch * uncertainty.floor + self.doubt), passing.information)


class Testimony(NamedTuple):
    """Evidence with true errors.

    Errors that last, such as a misfit's, decide between the cameras. They give no reason to believe the prediction,
    which was made from the same errors a frame earlier: the posture would only lag.
    """

    likelihood: Likelihood
    """With all errors, to be weighed against other cameras."""
    sharpness: Array
    """The information with only those errors that change from frame to frame, to be weighed against the prediction."""


class Consensus(NamedTuple):
    """The posture that several cameras and a prior agree on."""

    joints: Array
    covariance: Array
    """Of its whole error, if the cameras' errors are independent."""
    passing_covariance: Array
    """Without the errors that last."""


def consensus(arm: Arm, prior: Prior, testimonies: Sequence[Testimony]) -> Consensus:
    """Average at least one testimony, and then update the prior with that average."""
    start = prior.joints + arm.difference(testimonies[0].likelihood.joints, prior.joints)
    weak = Prior.independent(start, _OPEN_STD * joint_units(arm))
    likelihoods = [one.likelihood.at(arm, start) for one in testimonies]
    average = start + update(weak, start, likelihoods)
    average_covariance = np.linalg.inv(weak.precision + sum(one.information for one in likelihoods))

    sharpness = sum(one.sharpness for one in testimonies)
    passing = np.linalg.inv(prior.precision + sharpness)
    gain = passing @ sharpness
    joints = np.clip(prior.joints + gain @ (average - prior.joints), arm.lower, arm.upper)
    whole = passing @ prior.precision @ passing + gain @ average_covariance @ gain.T
    return Consensus(joints, (whole + whole.T) / 2, (passing + passing.T) / 2)


def conflicts(arm: Arm, likelihoods: Sequence[Likelihood]) -> Array:
    """Return each likelihood's squared Mahalanobis distance from the product of the others.

    The gripper is left out. Fingers are often misread by a camera that is right about the arm.
    """
    units = joint_units(arm)
    free = np.zeros(len(units))
    if arm.gripper is not None:
        free[arm.gripper] = units[arm.gripper] ** 2
    moved = [one.blurred(np.diag(free)).at(arm, likelihoods[0].joints) for one in likelihoods]
    information = np.array([one.information for one in moved])
    gradient = np.array([one.gradient for one in moved])
    weak = np.diag((_OPEN_STD * units) ** -2)

    def gain(information: Array, gradient: Array) -> Array:
        return (gradient * np.linalg.solve(information + weak, gradient[..., None])[..., 0]).sum(axis=-1)

    total = information.sum(axis=0)
    pull = gradient.sum(axis=0)
    return gain(information, gradient) + gain(total - information, pull - gradient) - gain(total, pull)
