"""Rigid transforms as 4x4 matrices. `a_from_b` takes coordinates in frame b to frame a."""

import numpy as np
from numpy.typing import ArrayLike

from armsight.values import Array


def transform(rotation_vector: ArrayLike = (0, 0, 0), translation: ArrayLike = (0, 0, 0)) -> Array:
    """Make a transform from a rotation, as its axis times its angle in radians, and a translation."""
    import cv2  # The light client lacks it.

    result = np.eye(4)
    result[:3, :3] = cv2.Rodrigues(np.asarray(rotation_vector, float))[0]
    result[:3, 3] = translation
    return result


def rotation_vector(a_from_b: Array) -> Array:
    """Find the axis times the angle of a transform's or a 3x3 matrix's rotation."""
    from scipy.spatial.transform import Rotation  # OpenCV's rounds angles near 0 and pi; SciPy is slow to import.

    return Rotation.from_matrix(a_from_b[..., :3, :3]).as_rotvec()


def quaternion(a_from_b: Array) -> Array:
    """Find the unit quaternions (..., 4), as x, y, z, w, of transforms' rotations. The light client has no SciPy."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(a_from_b[..., :3, :3], (-2, -1), (0, 1))
    # Each row is a multiple of the quaternion, and the one with the largest diagonal entry is the most exact.
    rows = [
        [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
        [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
        [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
        [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
    ]
    multiples = np.moveaxis(np.array(rows), (0, 1), (-2, -1))
    best = multiples.diagonal(axis1=-2, axis2=-1).argmax(axis=-1)
    chosen = np.take_along_axis(multiples, best[..., None, None], axis=-2)[..., 0, :]
    return chosen / np.linalg.norm(chosen, axis=-1, keepdims=True)


def from_quaternion(xyzw: ArrayLike, translation: ArrayLike = (0, 0, 0)) -> Array:
    """Make a transform from a quaternion of any length but 0, and a translation."""
    x, y, z, w = np.divide(xyzw, np.linalg.norm(xyzw))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    result = np.eye(4)
    result[:3, :3] += 2 * w * cross + 2 * cross @ cross
    result[:3, 3] = translation
    return result


def invert(a_from_b: Array) -> Array:
    """Turn `a_from_b` into `b_from_a`."""
    b_from_a = np.eye(4)
    b_from_a[:3, :3] = a_from_b[:3, :3].T
    b_from_a[:3, 3] = -a_from_b[:3, :3].T @ a_from_b[:3, 3]
    return b_from_a


def apply(a_from_b: Array, points: Array) -> Array:
    """Take (..., 3) points from frame b to frame a."""
    return points @ a_from_b[:3, :3].T + a_from_b[:3, 3]


def look_at(eye: ArrayLike, target: ArrayLike, up: ArrayLike = (0, 0, 1)) -> Array:
    """Make `camera_from_base` for a camera at `eye` that looks at `target`: x right, y down, z forward."""
    forward = np.subtract(target, eye, dtype=float)
    right = np.cross(forward, np.asarray(up, float))
    axes = np.array([right, np.cross(forward, right), forward])
    result = np.eye(4)
    result[:3, :3] = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    result[:3, 3] = -result[:3, :3] @ np.asarray(eye, float)
    return result
