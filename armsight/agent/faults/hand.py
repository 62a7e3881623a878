"""Tell whether a picture can distinguish an arm's hand from the same hand after half a turn."""

import numpy as np

from armsight.geometry.arm import Arm
from armsight.values import Array

APART = 0.08
"""A part of the hand stands out if it comes to lie this far from every part, as a share of the hand's size."""
LOPSIDED = 0.05
"""The share of its surface that must stand out. A parallel gripper has 0.01 to 0.03, and one with a single jaw 0.16."""
POINTS = 8000
"""So many points lie much closer together than `APART`."""


def is_lopsided(arm: Arm, joint: int) -> bool:
    """Whether the links beyond this joint have another shape after half a turn of it, with the gripper half open."""
    is_beyond = np.array([_is_moved_by(arm, link, joint) for link in range(len(arm.links))])
    faces = arm.mesh.faces[is_beyond[arm.mesh.face_links]]
    if not len(faces):
        return False
    joints = (arm.lower.clip(-np.pi) + arm.upper.clip(max=np.pi)) / 2
    before = _sample_surface(arm.vertices(joints)[faces])
    joints[joint] += np.pi
    after = _sample_surface(arm.vertices(joints)[faces])
    from scipy.spatial import KDTree  # Slow to import, and a watch with no log does not need it.

    distances, _ = KDTree(after).query(before)
    size = np.linalg.norm(np.ptp(before, axis=0))
    return bool(np.mean(distances > APART * size) > LOPSIDED)


def _is_moved_by(arm: Arm, link: int, joint: int) -> bool:
    return any(arm.links[ancestor].joint == joint for ancestor in arm.lineage(link))


def _sample_surface(triangles: Array) -> Array:
    """Points spread evenly over triangles shaped (count, 3, 3)."""
    random = np.random.default_rng(0)
    sides = triangles[:, 1:] - triangles[:, :1]
    areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) + 1e-30
    chosen = random.choice(len(areas), POINTS, p=areas / areas.sum())
    return np.einsum("pc,pcx->px", random.dirichlet(np.ones(3), POINTS), triangles[chosen])
