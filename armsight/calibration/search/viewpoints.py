"""Random guesses of where a camera stands, from which the searches start."""

import numpy as np
from scipy.spatial.transform import Rotation

from armsight.geometry.transforms import look_at
from armsight.values import Array

UPRIGHT_SHARE = 0.7


def random_rotations(up: Array, count: int, rng: np.random.Generator) -> Rotation:
    """`camera_from_base` rotations: most are roughly upright and look level or down, the rest are anything."""
    level = look_at((0, 0, 0), np.cross(up, np.eye(3)[np.abs(up).argmin()]), up)[:3, :3]
    azimuths = Rotation.from_rotvec(np.outer(rng.uniform(-np.pi, np.pi, count), up))
    tilts = np.column_stack([np.arcsin(rng.uniform(-0.3, 0.95, count)), rng.normal(0, 0.12, count)])
    upright = Rotation.from_euler("xz", tilts) * Rotation.from_matrix(level) * azimuths
    chosen = rng.random((count, 1)) < UPRIGHT_SHARE
    return Rotation.from_quat(np.where(chosen, upright.as_quat(), rng.normal(size=(count, 4))))


def poses_towards(rotations: Rotation, pivot: Array, pivots_in_camera: Array) -> Array:
    """The `camera_from_base` poses with these rotations that put a point of the base frame at these places."""
    poses = np.tile(np.eye(4), (len(rotations), 1, 1))
    poses[:, :3, :3] = rotations.as_matrix()
    poses[:, :3, 3] = pivots_in_camera - poses[:, :3, :3] @ pivot
    return poses
