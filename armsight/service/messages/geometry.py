"""Vectors, and 4x4 transforms as positions with quaternions."""

import numpy as np
from google.protobuf.message import Message

from armsight.errors import ArmsightError
from armsight.geometry.transforms import from_quaternion, quaternion
from armsight.service.stubs.geometry_pb2 import Pose, Quaternion, Vector3
from armsight.values import Array

_NORM_TOLERANCE = 0.01
"""How far from 1 a quaternion's length may be: enough for one that was typed with two decimals."""


def encode_vector(vector: Array) -> Vector3:
    """Make the message of a vector of shape (3,)."""
    return Vector3(x=vector[0], y=vector[1], z=vector[2])


def decode_vector(message: Vector3) -> Array:
    """Read a vector of shape (3,)."""
    return np.array([message.x, message.y, message.z])


def encode_poses(transforms: Array) -> list[Pose]:
    """Make the messages of transforms of shape (n, 4, 4)."""
    rotations = quaternion(transforms).tolist()
    return [
        Pose(position=encode_vector(position), rotation=Quaternion(x=x, y=y, z=z, w=w))
        for position, (x, y, z, w) in zip(transforms[:, :3, 3].tolist(), rotations, strict=True)
    ]


def encode_pose(a_from_b: Array) -> Pose:
    """Make the message of a transform of shape (4, 4)."""
    return encode_poses(a_from_b[None])[0]


def decode_pose(message: Pose) -> Array:
    """Read a transform of shape (4, 4), and refuse one that is not finite or has no unit quaternion."""
    turn = message.rotation
    position = decode_vector(message.position)
    xyzw = np.array([turn.x, turn.y, turn.z, turn.w])
    if not (np.isfinite(position).all() and abs(np.linalg.norm(xyzw) - 1) < _NORM_TOLERANCE):
        raise ArmsightError("A pose needs a finite position and a quaternion of length 1.")
    return from_quaternion(xyzw, position)


def optional_pose(message: Message, field: str) -> Array | None:
    """Read a message's field as a transform of shape (4, 4), or as None if it is unset."""
    return decode_pose(getattr(message, field)) if message.HasField(field) else None
