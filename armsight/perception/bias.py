"""The error that a camera repeats whenever the arm comes to the same posture, and its correction.

A lens model or a mesh that is a few percent off puts the hand at the wrong depth, and by the same amount on each
visit. No filter averages that out. Teaching sees it as a difference from the log that several visits agree on.

The log has errors of its own, such as backlash and sag, which the camera is there to show. So a difference is put down
to the camera only in the directions in which the camera is less sure than an encoder.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from armsight.geometry.arm import Arm, joint_units
from armsight.values import Array

ENCODER_STD = np.radians(0.7)
"""How far a hobby arm's joint may be from its reading."""
NEAR = 0.02
"""Postures are alike if their hands are within about this share of the arm's length."""
FEWEST_VISITS = 2
"""An error that was seen on one visit alone may be that recording's."""
LEAST_GAIN = 0.15
"""A map is kept only if it takes this share off the error of visits that it did not learn from."""
MOST_ANCHORS = 300
_HAND_POINTS = 3
_NOWHERE_WEIGHT = 0.3
"""The correction fades where the anchors nearby weigh less than this."""
_PRESENT_WEIGHT = 0.3
"""A visit was at an anchor if its frames there weigh this much."""
_FAR = 7.0
"""At this distance, nearness is as good as zero."""
_MEDIAN_STEPS = 5
_FINEST_M = 5e-4


@dataclass(frozen=True, eq=False)
class BiasMap:
    """Corrections of the joints at some of the taught postures. Far from all of them, nothing is corrected."""

    anchors: Array
    """Where the hand was seen, as `_places` gives it."""
    corrections: Array
    """What to add to the joints there, shaped (anchors, joints)."""

    def at(self, arm: Arm, joints: Array) -> Array:
        """Return what to add to seen joints, shaped (..., joints)."""
        weights = _nearness(_places(arm, joints), self.anchors)
        return (weights @ self.corrections / (weights.sum(axis=1, keepdims=True) + _NOWHERE_WEIGHT)).reshape(
            joints.shape
        )

    @classmethod
    def learned(cls, arm: Arm, seen: Array, covariances: Array, logged: Array, visits: Array) -> Self | None:
        """Learn the map, or return None if the errors do not repeat.

        Args:
            arm: The arm.
            seen: The joints that were seen in teaching frames, shaped (frames, joints).
            covariances: Their true covariances.
            logged: The joints that the log has.
            visits: For each frame, the number of the unbroken stretch that it belongs to.
        """
        encoder = np.diag((ENCODER_STD * joint_units(arm)) ** 2)
        errors = (covariances @ np.linalg.solve(covariances + encoder, arm.difference(logged, seen)[..., None]))[..., 0]
        if arm.gripper is not None:
            errors[:, arm.gripper] = 0
        numbers = np.unique(visits)
        if len(numbers) <= FEWEST_VISITS:
            return None
        corrected = seen.copy()
        for number in numbers:
            is_other = visits != number
            others = cls._fitted(arm, seen[is_other], errors[is_other], visits[is_other])
            corrected[~is_other] += others.at(arm, seen[~is_other])
        before, after = (_distances(arm, joints, logged).mean() for joints in (seen, corrected))
        return cls._fitted(arm, seen, errors, visits) if after < (1 - LEAST_GAIN) * before else None

    @classmethod
    def _fitted(cls, arm: Arm, seen: Array, errors: Array, visits: Array) -> Self:
        """Give each anchor the geometric median of the errors that its visits had, so that one bad log does no harm."""
        every = len(seen) // MOST_ANCHORS + 1
        places = _places(arm, seen)
        nearness = _nearness(places[::every], places)
        own = [visits == number for number in np.unique(visits)]
        weights = np.array([nearness[:, frames].sum(axis=1) for frames in own])
        votes = np.array([nearness[:, frames] @ errors[frames] for frames in own]) / weights.clip(1e-9)[..., None]
        is_present = weights > _PRESENT_WEIGHT
        is_kept = is_present.sum(axis=0) >= FEWEST_VISITS
        votes = votes[:, is_kept]
        is_present = is_present[:, is_kept]
        postures = seen[::every][is_kept]
        median = np.zeros_like(postures)
        for _ in range(_MEDIAN_STEPS if len(postures) else 0):
            shares = is_present / _distances(arm, postures + votes, postures + median).clip(_FINEST_M)
            median = (shares[..., None] * votes).sum(axis=0) / shares.sum(axis=0)[:, None]
        return cls(places[::every][is_kept], median)


def _places(arm: Arm, joints: Array) -> Array:
    """Return the places of the wrist and the tool, scaled so that alike postures are about 1 apart. A row for each."""
    points = arm.skeleton(joints)[..., -_HAND_POINTS:, :]
    count = points.shape[-2]
    return points.reshape(-1, 3 * count) / (NEAR * arm.length * np.sqrt(count))


@njit(cache=True, nogil=True, fastmath=True)
def _nearness(places: Array, others: Array) -> Array:
    """Return a Gaussian of each pair's distance."""
    result = np.zeros((len(places), len(others)))
    for row in range(len(places)):
        for column in range(len(others)):
            square = 0.0
            for axis in range(places.shape[1]):
                square += (places[row, axis] - others[column, axis]) ** 2
            if square < _FAR**2:
                result[row, column] = np.exp(-square / 2)
    return result


def _distances(arm: Arm, joints: Array, others: Array) -> Array:
    """Return how far apart the links of two postures are on average, in metres."""
    return np.linalg.norm(arm.skeleton(joints) - arm.skeleton(others), axis=-1).mean(axis=-1)
