"""Rigid transforms as 4x4 matrices. `a_from_b` takes coordinates in frame b to frame a."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from armsight.values import Array


def transform(rotation_vector: ArrayLike = (0, 0, 0), translation: ArrayLike = (0, 0, 0)) -> Array:
    """Make a transform from a rotation, as its axis times its angle in radians, and a translation."""
    result = np.eye(4)
    result[:3, :3] = cv2.Rodrigues(np.asarray(rotation_vector, float))[0]
    result[:3, 3] = translation
    return result


def rotation_vector(a_from_b: Array) -> Array:
    """Find the axis times the angle of a transform's or a 3x3 matrix's rotation."""
    from scipy.spatial.transform import Rotation  # OpenCV's rounds angles near 0 and pi; SciPy is slow to import.

    return Rotation.from_matrix(a_from_b[..., :3, :3]).as_rotvec()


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
