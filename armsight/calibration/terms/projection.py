"""Where points of the arm appear under an estimate, and how they move with each parameter."""

from typing import NamedTuple

import numpy as np
from numba import njit

from armsight.calibration.lens import bent
from armsight.calibration.observations.joints_at_times import JointsAtTimes
from armsight.calibration.parameters import ASPECT, CENTRE, DISTORTION, FOCAL, Estimate
from armsight.geometry import kinematics
from armsight.geometry.arm import Arm
from armsight.geometry.raster import NEAR
from armsight.geometry.transforms import apply
from armsight.values import Array

_NUDGE = 1e-5


class Projection(NamedTuple):
    """Pixels (points, 2), and their derivatives (points, 2, ...)."""

    pixels: Array
    by_parameters: Array
    by_joints: Array
    by_point: Array
    """By the point's place in its link's frame."""


def project(
    arm: Arm,
    estimate: Estimate,
    moments: JointsAtTimes,
    frames: Array,
    links: Array,
    points: Array,
    free: Array,
    play: Array | float = 0.0,
) -> Projection:
    """Project `points`, each fixed to one of `links` and seen at the moment that `frames` counts in `moments.times`.

    `play` is added to each moment's joints. The derivatives of parameters that are not `free` may be left at zero.
    """
    layout = estimate.layout
    camera = estimate.camera
    logged = moments.logged(estimate).reshape(-1, layout.joint_count)
    poses = arm.link_poses(estimate.correction.apply(logged) + play)
    places, turns, moves = _place(arm.tree, camera.pose, poses, frames, links, points, layout.joint_count)
    places[:, 2] = places[:, 2].clip(NEAR)
    pixels = camera.project(places)
    by_place = camera.projection_jacobians(places)
    by_joints = by_place @ moves

    result = np.zeros((len(points), 2, layout.size))
    pivot = apply(camera.pose, estimate.pivot)
    result[..., :3] = np.cross((places - pivot)[:, None], by_place)
    result[..., 3:6] = by_place
    from_centre = pixels - (camera.cx, camera.cy)
    result[..., FOCAL] = from_centre + by_place[..., 2] * pivot[2]
    result[:, 1, ASPECT] = from_centre[:, 1]
    result[:, (0, 1), CENTRE] = camera.width
    if np.isin(DISTORTION, free).any():
        bends = estimate.values[list(DISTORTION)] + _NUDGE * np.eye(3, 2, -1)
        here, *nudged = (bent(camera, *bend).project(places) for bend in bends)
        result[..., DISTORTION] = (np.stack(nudged, axis=-1) - here[..., None]) / _NUDGE

    assumed = estimate.hypothesis.correction
    levers = assumed.gains * (logged[:, assumed.sources] - estimate.hypothesis.anchors)
    result[..., layout.zeros] = by_joints
    result[..., layout.scales] = by_joints * levers[frames, None]
    if free.max(initial=0) >= layout.delays[0]:
        velocities = moments.velocities(estimate).reshape(logged.shape)
        by_time = np.einsum("nij,nj->ni", by_joints, velocities[frames])
        recording_indices = moments.each_recording.ravel()[frames]
        rows = np.arange(len(points))
        result[rows, :, layout.delays[recording_indices]] = by_time
        result[rows, :, layout.rates[recording_indices]] = by_time * moments.from_middle.ravel()[frames, None]
    return Projection(pixels, result, by_joints, by_place @ turns)


@njit(cache=True, nogil=True)
def _place(
    tree: kinematics.Tree, view: Array, poses: Array, frames: Array, links: Array, points: Array, joint_count: int
) -> tuple[Array, Array, Array]:
    """Each point in the camera's frame, and its derivatives by its place on its link and by the joints."""
    places = np.zeros((len(points), 3))
    turns = np.zeros((len(points), 3, 3))
    moves = np.zeros((len(points), 3, joint_count))
    for n in range(len(points)):
        own = poses[frames[n]]
        in_base = kinematics.place(own, links[n : n + 1], points[n : n + 1])
        by_joints = kinematics.point_jacobians(tree, own, links[n : n + 1], in_base, joint_count)
        for i in range(3):
            places[n, i] = view[i, 3]
            for k in range(3):
                places[n, i] += view[i, k] * in_base[0, k]
                for j in range(3):
                    turns[n, i, j] += view[i, k] * own[links[n], k, j]
                for j in range(joint_count):
                    moves[n, i, j] += view[i, k] * by_joints[0, k, j]
    return places, turns, moves
