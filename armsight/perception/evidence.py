"""What one camera's frame says of the joints, in a form that can be weighed and added to other cameras'."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armsight.geometry.arm import Arm, joint_units
from armsight.perception.snakes.update import Prior, update
from armsight.perception.uncertainty import Uncertainty
from armsight.values import Array, Posture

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

    def weighed(self, uncertainty: Uncertainty, more_doubt: Array) -> Likelihood:
        """Return the likelihood with the errors that its camera proved to have in teaching."""
        stretch = uncertainty.mean_stretch**2
        covariance = stretch * uncertainty.floor + self.doubt + more_doubt
        return self.likelihood.blurred(covariance, stretch * uncertainty.scale)


def combined(arm: Arm, prior: Prior, likelihoods: Sequence[Likelihood]) -> Posture:
    """Return the posterior of a prior and at least one likelihood, whose errors are taken to be independent."""
    start = likelihoods[0].joints
    start = prior.joints + arm.difference(start, prior.joints)
    step = update(prior, start, [one.at(arm, start) for one in likelihoods])
    precision = prior.precision + sum(one.information for one in likelihoods)
    covariance = np.linalg.inv(precision)
    return Posture(np.clip(start + step, arm.lower, arm.upper), (covariance + covariance.T) / 2)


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
