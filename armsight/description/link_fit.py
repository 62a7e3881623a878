"""Settle a posture on 2D links, as the chain fit settles it on snakes, and learn how noisy each link is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armsight.description.link_view import LinkView
from armsight.geometry.arm import Arm
from armsight.values import Array, Posture

# As shares of the picture's width.
_FIRST_NOISE = 0.003
_LEAST_NOISE = 0.0003
_BIAS = 0.001
"""A tracker may be off by this much for a long time, which its scatter does not show."""

_NOISE_MEMORY_S = 1.0
_DEGREES_OF_FREEDOM = 4
"""Of Student's t distribution, by which a link that is far off has little say."""
_MOST_STEPS = 12
_SETTLED = 0.3
"""A step that moves the posture by fewer standard deviations is the last."""


class LinkTerm(NamedTuple):
    """What one camera's links say of the joints, near one posture."""

    information: Array
    gradient: Array
    jacobians: Array
    """These and the rest have a row for each link that is seen."""
    misses: Array
    weights: Array

    @property
    def cost(self) -> float:
        """Twice the links' negative log likelihood, but for a constant."""
        return float(-_DEGREES_OF_FREEDOM * np.log(self.weights).sum())


class LinkSight:
    """One camera's latest links, and the noise that each link has lately shown."""

    def __init__(self, view: LinkView) -> None:
        self.view = view
        self.time = -np.inf
        self._step_s = 0.0
        count = len(view.arm.links) - 1
        self._variances = np.full(count, (_FIRST_NOISE * view.width) ** 2)
        self.is_seen = np.zeros(count, bool)
        self._places = np.zeros((0, 2))
        self._covariances = np.zeros((0, 2, 2))

    def take(self, time: float, places: Array, covariances: Array) -> None:
        """Take the next frame's links, as `LinkView.read` gives them."""
        self._step_s = time - self.time
        self.time = time
        self.is_seen = np.isfinite(places.sum(axis=1))
        self._places = places[self.is_seen]
        self._covariances = covariances[self.is_seen]

    def measure(self, joints: Array) -> LinkTerm:
        """Compare the links with a posture."""
        places, jacobians = self.view.linearise(joints)
        misses = self._places - places[self.is_seen]
        jacobians = jacobians[self.is_seen]
        precisions = np.linalg.inv(self._noise(0.0))
        squares = np.einsum("li,lij,lj->l", misses, precisions, misses)
        weights = _DEGREES_OF_FREEDOM / (_DEGREES_OF_FREEDOM + squares)
        weighted = (weights[:, None, None] * precisions @ jacobians).reshape(-1, len(joints)).T
        information = weighted @ jacobians.reshape(-1, len(joints))
        return LinkTerm(information, weighted @ misses.ravel(), jacobians, misses, weights)

    def learn_noise(self, term: LinkTerm, covariance: Array) -> None:
        """Take a step of expectation-maximisation. A fit follows part of each error, which its covariance puts back."""
        followed = np.einsum("lia,lia->l", term.jacobians @ covariance, term.jacobians)
        shown = (term.weights**0.5 * (term.misses**2).sum(axis=1) + followed) / 2
        share = 1 - np.exp(-min(self._step_s / _NOISE_MEMORY_S, 0.5))
        variances = self._variances[self.is_seen]
        self._variances[self.is_seen] = np.maximum(
            variances + share * (shown - variances), (_LEAST_NOISE * self.view.width) ** 2
        )

    def lasting_information(self, term: LinkTerm) -> Array:
        """Return what the links tell if their errors last, so that earlier frames add nothing."""
        precisions = term.weights[:, None, None] * np.linalg.inv(self._noise(_BIAS * self.view.width))
        return (term.jacobians.swapaxes(1, 2) @ precisions @ term.jacobians).sum(axis=0)

    def _noise(self, bias: float) -> Array:
        return self._covariances + (self._variances[self.is_seen] + bias**2)[:, None, None] * np.eye(2)


def settle(
    arm: Arm, sights: Sequence[LinkSight], start: Array, priors: Sequence[Posture]
) -> tuple[Posture, list[LinkTerm]]:
    """Find the most probable posture near `start` by Gauss-Newton steps, and give each camera's last term."""
    precisions = [np.linalg.inv(prior.covariance) for prior in priors]
    joints = start
    for _ in range(_MOST_STEPS):
        terms = [sight.measure(joints) for sight in sights]
        information = sum(precisions) + sum(term.information for term in terms)
        gradient = sum(term.gradient for term in terms)
        for prior, precision in zip(priors, precisions, strict=True):
            gradient = gradient + precision @ arm.difference(prior.joints, joints)
        covariance = np.linalg.inv(information)
        step = covariance @ gradient
        joints = joints + step
        if step @ gradient < _SETTLED**2 * len(joints):
            break
    return Posture(joints.clip(arm.lower, arm.upper), covariance), terms
