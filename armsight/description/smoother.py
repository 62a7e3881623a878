"""Smooth a track of postures with all that came before each and after it, in one banded solve."""

import numpy as np
from scipy.linalg import solveh_banded

from armsight.geometry.arm import Arm, joint_units
from armsight.values import Array

ACCELERATION_NOISE = 1.0
"""A joint's velocity strays by this many radians a second within a second, as a random walk."""
_SHORTEST_STEP_S = 1e-3


def smoothed(arm: Arm, times: Array, joints: Array, covariances: Array) -> Array:
    """Return the likeliest path through postures, if the joints' accelerations are white noise.

    The gripper stays as it is, since fingers start and stop far more abruptly than an arm.

    Args:
        arm: The arm.
        times: Rising times in seconds.
        joints: The postures of an unbroken track, shaped (frames, joints).
        covariances: The covariances of their errors, shaped (frames, joints, joints).
    """
    frames, count = joints.shape
    if frames < 3:
        return joints
    path = joints[0] + np.cumsum(arm.difference(joints, np.vstack([joints[:1], joints[:-1]])), axis=0)
    information = np.linalg.inv(covariances)

    # The lower bands of the normal equations: row k holds the entries k places under the diagonal.
    bands = np.zeros((2 * count + 1, frames, count))
    for k in range(count):
        bands[k, :, : count - k] = information.diagonal(-k, axis1=1, axis2=2)
    stencil = _acceleration_stencil(times)
    stiffness = (ACCELERATION_NOISE * joint_units(arm)) ** -2
    for first in range(3):
        for second in range(first, 3):
            products = stencil[first] * stencil[second]
            bands[(second - first) * count, first : frames - 2 + first] += np.outer(products, stiffness)

    pull = (information @ path[..., None]).ravel()
    change = solveh_banded(bands.reshape(len(bands), -1), pull, lower=True).reshape(frames, count) - path
    if arm.gripper is not None:
        change[:, arm.gripper] = 0
    return np.clip(joints + change, arm.lower, arm.upper)


def _acceleration_stencil(times: Array) -> Array:
    """Return the weights of three postures in a row that give their change of velocity, in units of its noise."""
    steps = np.diff(times).clip(_SHORTEST_STEP_S)
    before = 1 / steps[:-1]
    after = 1 / steps[1:]
    return np.array([before, -before - after, after]) / np.sqrt((steps[:-1] + steps[1:]) / 2)
