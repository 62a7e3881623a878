"""The plane in which a hand's fingers close, found from the meshes alone.

Its x axis runs across the fingers, from one tip to the other. Its y axis runs along them, towards the tips. Its origin
lies between the tips when the hand is shut. A parallel gripper and a hinged jaw look much alike in it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.fingers import fingertips, moved_links, sweep
from armsight.geometry.transforms import apply
from armsight.values import Array

LEAST_USE = 0.15
"""A gripper that used less than this share of its joint's range was not really worked."""
_SWEEP_POSTURES = 41
_OUTERMOST_SHARE = 0.9
"""A tip that reaches less far than this share of the farthest belongs to a knuckle of the linkage."""
_OUTLIER_PERCENT = 0.5


@dataclass(frozen=True, eq=False, kw_only=True)
class Jaws:
    """The two fingers that oppose each other, and how far they opened in teaching."""

    joint: int
    """The index of the gripper's joint."""
    link_from_plane: Array
    """The plane's pose on `Arm.tool_link`."""
    shut: float
    """The gripper joint's value at which the tips are nearest."""
    widest: float
    """Its value at the widest taught opening, or at the widest possible one if the hand was never opened."""
    bounds: tuple[float, float]
    """Its lowest and highest value. A log may go beyond the URDF's limits, as when shut fingers bend."""
    openings: Array
    """Rising values of the gripper's joint, from limit to limit."""
    tips: Array
    """The two tips at each of those, in the plane, shaped (openings, 2, 2)."""
    box: Array
    """The lowest and the highest corner of all that the fingers sweep up to `widest`, in the plane: (2, 2)."""
    length: float
    """The length of a finger with its linkage, in metres."""

    @classmethod
    def of(cls, arm: Arm, taught: Array) -> Self | None:
        """Find an arm's jaws, given taught postures (postures, joints). It is None if the arm has no fingers."""
        gripper = arm.gripper
        if gripper is None or not moved_links(arm, gripper):
            return None
        postures = sweep(arm, gripper, _SWEEP_POSTURES)
        openings = postures[:, gripper]
        link_from_base = np.linalg.inv(arm.link_poses(postures[0])[arm.tool_link])
        tips = _opposed(apply(link_from_base, fingertips(arm, postures, gripper)))
        gaps = np.linalg.norm(tips[:, 1] - tips[:, 0], axis=1)
        if np.ptp(gaps) < 1e-6:
            return None
        shut = int(gaps.argmin())
        ends = np.percentile(taught[:, gripper], (_OUTLIER_PERCENT, 100 - _OUTLIER_PERCENT))
        widest = float(ends[np.interp(ends, openings, gaps).argmax()])
        if abs(widest - openings[shut]) < LEAST_USE * np.ptp(openings):
            widest = float(openings[gaps.argmax()])
        wide = int(np.abs(openings - widest).argmin())

        is_moved = np.isin(arm.mesh.vertex_links, moved_links(arm, gripper))
        shut_fingers = apply(link_from_base, arm.vertices(postures[shut])[is_moved])
        wide_fingers = apply(link_from_base, arm.vertices(postures[wide])[is_moved])
        pose = _plane(tips[shut], tips[shut + np.sign(wide - shut)], shut_fingers)
        plane_from_link = np.linalg.inv(pose)
        swept = apply(plane_from_link, np.concatenate([shut_fingers, wide_fingers, tips[shut]]))[:, :2]
        return cls(
            joint=gripper,
            link_from_plane=pose,
            shut=float(openings[shut]),
            widest=widest,
            bounds=(min(openings[0], ends[0]), max(openings[-1], ends[1])),
            openings=openings,
            tips=apply(plane_from_link, tips)[..., :2],
            box=np.array([swept.min(axis=0), swept.max(axis=0)]),
            length=float(np.ptp(apply(plane_from_link, shut_fingers)[:, 1])),
        )

    @property
    def travel(self) -> float:
        """The gripper joint's signed travel from shut to the widest."""
        return self.widest - self.shut

    def openness(self, opening: float) -> float:
        """Convert a value of the gripper's joint to a share that is 0 when shut and 1 at the widest."""
        return (opening - self.shut) / self.travel

    def tips_at(self, opening: float) -> Array:
        """Return the two tips in the plane, shaped (2, 2), for a value of the gripper's joint."""
        return self.tips[np.abs(self.openings - opening).argmin()]


def _opposed(tips: Array) -> Array:
    """Of tips shaped (postures, fingers, 3), keep the two outermost that part the furthest."""
    reach = np.linalg.norm(tips, axis=2).mean(axis=0)
    tips = tips[:, reach >= min(_OUTERMOST_SHARE * reach.max(), np.sort(reach)[-2])]
    partings = np.ptp(np.linalg.norm(tips[:, :, None] - tips[:, None], axis=3), axis=0)
    return tips[:, list(np.unravel_index(partings.argmax(), partings.shape))]


def _plane(shut_tips: Array, parted_tips: Array, shut_fingers: Array) -> Array:
    """Return the plane's pose, from the tips as they begin to part and from the vertices of the moving fingers."""
    moves = parted_tips - shut_tips
    across = _unit(moves[1] - moves[0])
    origin = shut_tips.mean(axis=0)
    along = origin - (shut_fingers.min(axis=0) + shut_fingers.max(axis=0)) / 2
    along = _unit(along - along @ across * across)
    pose = np.eye(4)
    pose[:3] = np.column_stack([across, along, np.cross(across, along), origin])
    return pose


def _unit(vector: Array) -> Array:
    return vector / np.linalg.norm(vector)
