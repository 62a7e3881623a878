"""Compiled forward kinematics and point Jacobians of a tree of links."""

from typing import NamedTuple

import numpy as np
from numba import njit

from armsight.values import Array


class Tree(NamedTuple):
    """A tree of links as arrays, parents first. Link i moves by `gains[i] * joints[drivers[i]] + offsets[i]`."""

    parents: Array
    origins: Array
    axes: Array
    slides: Array
    drivers: Array
    gains: Array
    offsets: Array


@njit(cache=True, nogil=True)
def link_poses(tree: Tree, postures: Array) -> Array:
    """Compute `base_from_link`, shaped (postures, links, 4, 4)."""
    poses = np.empty((len(postures), len(tree.parents), 4, 4))
    identity = np.eye(4)
    for n in range(len(postures)):
        _chain(tree, postures[n], identity, poses[n])
    return poses


@njit(cache=True, nogil=True)
def poses_in(frame_from_base: Array, tree: Tree, posture: Array) -> Array:
    """Compute `frame_from_link` for one posture, shaped (links, 4, 4)."""
    poses = np.empty((len(tree.parents), 4, 4))
    _chain(tree, posture, frame_from_base, poses)
    return poses


@njit(cache=True, nogil=True)
def locate(tree: Tree, postures: Array, links: Array, points: Array) -> Array:
    """Take points from their links' frames to the base frame, in each posture: (postures, points, 3)."""
    result = np.empty((len(postures), len(points), 3))
    identity = np.eye(4)
    for n in range(len(postures)):
        placed = place(poses_in(identity, tree, postures[n]), links, points)
        for point in range(len(points)):
            for axis in range(3):
                result[n, point, axis] = placed[point, axis]
    return result


@njit(cache=True, nogil=True)
def _chain(tree: Tree, posture: Array, frame_from_base: Array, poses: Array) -> None:
    motion = np.zeros((4, 4))
    local = np.empty((4, 4))
    for i in range(4):
        for j in range(4):
            poses[0, i, j] = frame_from_base[i, j]
    for link in range(1, len(tree.parents)):
        value = tree.gains[link] * posture[tree.drivers[link]] + tree.offsets[link]
        _move(tree.axes[link], value, tree.slides[link], motion)
        _multiply(tree.origins[link], motion, local)
        _multiply(poses[tree.parents[link]], local, poses[link])


@njit(cache=True, nogil=True)
def point_jacobians(tree: Tree, poses: Array, links: Array, points: Array, joint_count: int) -> Array:
    """Compute how points on `links` move with each joint: (points, 3, joints), in the frame of `poses`."""
    result = np.zeros((len(points), 3, joint_count))
    axes = np.zeros((len(poses), 3))
    for link in range(len(poses)):
        for i in range(3):
            for k in range(3):
                axes[link, i] += tree.gains[link] * poses[link, i, k] * tree.axes[link, k]
    for n in range(len(points)):
        link = links[n]
        while link > 0:
            for i in range(3):
                j = (i + 1) % 3
                k = (i + 2) % 3
                turn = axes[link, j] * (points[n, k] - poses[link, k, 3])
                turn -= axes[link, k] * (points[n, j] - poses[link, j, 3])
                result[n, i, tree.drivers[link]] += axes[link, i] if tree.slides[link] else turn
            link = tree.parents[link]
    return result


@njit(cache=True, nogil=True)
def tool_jacobian(tree: Tree, posture: Array, link: int, point: Array) -> Array:
    """Compute the linear and then angular velocity of a point on a link, by joint speed: (6, joints).

    `posture` is shaped (1, joints), and `point` (1, 3) in the link's frame. The result is in the base frame.
    """
    joint_count = posture.shape[1]
    poses = link_poses(tree, posture)[0]
    links = np.full(1, link)
    linear = point_jacobians(tree, poses, links, place(poses, links, point), joint_count)
    result = np.zeros((6, joint_count))
    for i in range(3):
        for joint in range(joint_count):
            result[i, joint] = linear[0, i, joint]
    while link > 0:
        if not tree.slides[link]:
            for i in range(3):
                for k in range(3):
                    result[3 + i, tree.drivers[link]] += tree.gains[link] * poses[link, i, k] * tree.axes[link, k]
        link = tree.parents[link]
    return result


@njit(cache=True, nogil=True)
def place(poses: Array, links: Array, points: Array) -> Array:
    """Take each point from its own link's frame to the frame that `poses` lead to."""
    result = np.empty((len(points), 3))
    for n in range(len(points)):
        link = links[n]
        x = points[n, 0]
        y = points[n, 1]
        z = points[n, 2]
        for i in range(3):
            result[n, i] = poses[link, i, 0] * x + poses[link, i, 1] * y + poses[link, i, 2] * z + poses[link, i, 3]
    return result


@njit(cache=True, nogil=True)
def _move(axis: Array, value: float, slides: bool, out: Array) -> None:
    """Write a joint's motion into `out`: a shift along the axis, or a turn about it by Rodrigues' formula."""
    cosine = 1.0 if slides else np.cos(value)
    sine = 0.0 if slides else np.sin(value)
    for i in range(3):
        j = (i + 1) % 3
        k = (i + 2) % 3
        out[i, i] = cosine + (1 - cosine) * axis[i] ** 2
        out[i, j] = (1 - cosine) * axis[i] * axis[j] - sine * axis[k]
        out[j, i] = (1 - cosine) * axis[i] * axis[j] + sine * axis[k]
        out[i, 3] = axis[i] * value if slides else 0.0
    out[3, 3] = 1.0


@njit(cache=True, nogil=True)
def _multiply(a: Array, b: Array, out: Array) -> None:
    for i in range(4):
        for j in range(4):
            out[i, j] = a[i, 0] * b[0, j] + a[i, 1] * b[1, j] + a[i, 2] * b[2, j] + a[i, 3] * b[3, j]
