"""How far apart an arm's fingers are, judged by geometry and never by names or limits."""

from itertools import combinations

import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.transforms import apply
from armsight.values import Array


def finger_gap(arm: Arm, joints: Array, gripper: int | None = None) -> Array:
    """The distance between the fingertips, shaped like `joints` less its last axis; zero without a gripper.

    A lone moving jaw is measured against the tip of the link that carries it.
    """
    gripper = arm.gripper if gripper is None else gripper
    solid = [i for i, link in enumerate(arm.links) if len(link.vertices) and i and i not in arm.chain]
    moved = [i for i in solid if any(arm.links[j].joint == gripper for j in arm.lineage(i))]
    if not moved:
        return np.zeros(np.shape(joints)[:-1])
    fingers = [i for i in moved if all(arm.links[j].parent != i for j in moved)]
    if len(fingers) == 1:
        fingers.append(next((i for i in solid if i not in moved and _twins(arm, i, fingers[0])), arm.tool_link))
    poses = arm.link_poses(joints)
    tips = [poses[..., i, :3, :3] @ _tip(arm, i) + poses[..., i, :3, 3] for i in fingers]
    return np.max([np.linalg.norm(a - b, axis=-1) for a, b in combinations(tips, 2)], axis=0)


def deduce_gripper(arm: Arm) -> int | None:
    """The joint beyond the chain whose travel changes the finger gap the most."""

    def sweep(joint: int) -> float:
        postures = np.tile(_rest(arm), (9, 1))
        postures[:, joint] = np.linspace(max(arm.lower[joint], -np.pi), min(arm.upper[joint], np.pi), 9)
        bounded = np.isfinite(arm.lower[joint])  # A finger cannot turn for ever; a motor's horn can.
        return float(np.ptp(finger_gap(arm, postures, joint))) * bounded

    sweeps = {joint: sweep(joint) for joint in range(len(arm.joints)) if joint not in arm.chain_joints}
    return max((joint for joint in sweeps if sweeps[joint] > 0), key=lambda j: round(sweeps[j], 4), default=None)


def _twins(arm: Arm, a: int, b: int) -> bool:
    return arm.links[a].parent == arm.links[b].parent and arm.links[a].slides == arm.links[b].slides


def _rest(arm: Arm) -> Array:
    return np.clip(0.0, arm.lower, arm.upper)


def _tip(arm: Arm, link: int) -> Array:
    """The middle of the part of a link that is farthest from the wrist."""
    vertices = arm.links[link].vertices.astype(float)
    if not len(vertices):
        return arm.link_from_tool[:3, 3]
    poses = arm.link_poses(_rest(arm))
    reach = np.linalg.norm(apply(poses[link], vertices) - poses[arm.tool_link, :3, 3], axis=1)
    return vertices[reach >= reach.max() - 0.2 * np.ptp(reach)].mean(axis=0)
