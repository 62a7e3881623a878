"""Organise the units that read 2D links. Each learns the short paths through one part of the arm's workspace."""

import numpy as np

from armsight.description.link_arsom import PATH_S, PathUnits
from armsight.description.signals import JOINTS, SignalScaler
from armsight.description.training.augmentation import STRONG_SPEED_FACTOR, draw_rows
from armsight.description.training.sequences import SignalSequence, windows
from armsight.description.training.som import BatchMap
from armsight.geometry.arm import Arm
from armsight.values import Array

SHAPE = (10, 10)
PATHS = 4000
_SHIFT_SHARE = 0.5
"""A path is moved about this share of the way to or from another. That fills gaps, and keeps the joints' relations."""

# In the scaler's scales. A unit also serves postures and paths near those that it was taught.
_OFFSET_STD = 0.06
_HAND_OFFSET_STD = 0.5
"""The hand may have any opening in any place, so that no unit presumes a grasp."""
_VELOCITY_STD = 0.1
_ACCELERATION_STD = 0.3


def train_path_units(arm: Arm, scaler: SignalScaler, sequence: SignalSequence) -> PathUnits:
    """Train them on the paths in a sequence, played at many speeds."""
    random = np.random.default_rng(0)
    speeds = STRONG_SPEED_FACTOR ** random.uniform(-1, 1, PATHS)
    paths = windows(sequence.signals[:, JOINTS], draw_rows(sequence, PATHS, random), speeds, PATH_S).astype(float)
    in_chain = np.isin(range(len(arm.joints)), arm.chain_joints)
    paths += _SHIFT_SHARE * random.normal(size=(PATHS, 1, 1)) * (paths - random.permutation(paths))[:, -1:]
    places = (paths[:, -2:] * in_chain).reshape(PATHS, -1)
    places += random.normal(0, _OFFSET_STD / 10, places.shape)  # A map needs examples that differ.
    som = BatchMap.organised(SHAPE, places)
    winners, _ = som.winner(places)

    flat = paths.reshape(PATHS, -1)
    means = som.pool(flat, winners)
    squares = som.pool((flat[:, :, None] * flat[:, None]).reshape(PATHS, -1), winners)
    taught = squares.reshape(*means.shape, -1) - means[:, :, None] * means[:, None]
    are_related = np.equal.outer(*[np.tile(in_chain, len(PATH_S))] * 2)
    scales = np.tile(scaler.scales, len(PATH_S))
    return PathUnits(
        means=(means * scales).reshape(-1, *paths.shape[1:]),
        covariances=(are_related * taught + _variation(in_chain)) * np.outer(scales, scales),
    )


def _variation(in_chain: Array) -> Array:
    """The covariance of a path that has a random offset, velocity and acceleration in each joint."""
    motion = _VELOCITY_STD**2 * np.outer(PATH_S, PATH_S) + (_ACCELERATION_STD / 2) ** 2 * np.outer(PATH_S**2, PATH_S**2)
    offsets = np.diag(np.where(in_chain, _OFFSET_STD, _HAND_OFFSET_STD) ** 2)
    return np.kron(np.ones_like(motion), offsets) + np.kron(motion, np.eye(len(in_chain)))
