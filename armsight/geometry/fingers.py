"""How far apart an arm's fingers are, judged by geometry and never by names or limits."""

import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.transforms import apply
from armsight.values import Array

_SWEEP_POSTURES = 9
"""The gap may be widest between the limits, as a jaw's that swings far is."""
_TIP_SHARE = 0.2
"""The share of a finger's length that counts as its tip."""


def finger_gap(arm: Arm, joints: Array, gripper: int | None = None) -> Array:
    """Measure the distance between the fingertips, in metres. It is zero for an arm without a gripper.

    Args:
        arm: The arm.
        joints: Postures shaped (..., joints). The result is shaped (...).
        gripper: The index of the joint that is taken to move the fingers, by default `arm.gripper`.
    """
    tips = fingertips(arm, joints, arm.gripper if gripper is None else gripper)
    distances = np.linalg.norm(tips[..., :, None, :] - tips[..., None, :, :], axis=-1)
    return distances.max(axis=(-2, -1), initial=0.0)


def deduce_gripper(arm: Arm) -> int | None:
    """Find the joint beyond the chain whose travel changes the finger gap the most, if any does."""
    sweeps = {joint: _gap_sweep(arm, joint) for joint in range(len(arm.joints)) if joint not in arm.chain_joints}
    candidates = [joint for joint, change in sweeps.items() if change > 0]
    return max(candidates, key=lambda joint: round(sweeps[joint], 4), default=None)


def fingertips(arm: Arm, joints: Array, gripper: int | None) -> Array:
    """Locate the tips of the fingers that a joint moves, in the base frame: (..., fingers, 3)."""
    fingers = _finger_links(arm, gripper)
    poses = arm.link_poses(joints)[..., fingers, :3, :]
    tips = np.array([_tip(arm, link) for link in fingers]).reshape(-1, 3)
    return np.einsum("...fij,fj->...fi", poses[..., :3], tips) + poses[..., 3]


def moved_links(arm: Arm, gripper: int | None) -> list[int]:
    """List the links beyond the chain that have a mesh, and that a joint moves."""
    return [i for i in _solid_links(arm) if any(arm.links[j].joint == gripper for j in arm.lineage(i))]


def sweep(arm: Arm, joint: int, count: int) -> Array:
    """Make postures in which one joint goes from limit to limit, and the others rest: (count, joints)."""
    postures = np.tile(_rest(arm), (count, 1))
    postures[:, joint] = np.linspace(max(arm.lower[joint], -np.pi), min(arm.upper[joint], np.pi), count)
    return postures


def _gap_sweep(arm: Arm, joint: int) -> float:
    """Measure how much the finger gap changes over a joint's travel."""
    if not np.isfinite(arm.lower[joint]):  # A finger cannot turn for ever; a motor's horn can.
        return 0.0
    return float(np.ptp(finger_gap(arm, sweep(arm, joint, _SWEEP_POSTURES), joint)))


def _solid_links(arm: Arm) -> list[int]:
    return [i for i in range(1, len(arm.links)) if len(arm.links[i].vertices) and i not in arm.chain]


def _finger_links(arm: Arm, gripper: int | None) -> list[int]:
    """List the outermost links that a joint moves. A lone jaw is paired with its twin, or else with the hand."""
    moved = moved_links(arm, gripper)
    parents = {arm.links[i].parent for i in moved}
    fingers = [i for i in moved if i not in parents]
    if len(fingers) == 1:
        twins = (i for i in _solid_links(arm) if i not in moved and _twins(arm, i, fingers[0]))
        fingers.append(next(twins, arm.tool_link))
    return fingers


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
    return vertices[reach >= reach.max() - _TIP_SHARE * np.ptp(reach)].mean(axis=0)
