"""Recognise an SO-100 or SO-101 by its geometry, and relate its URDF's angles to those that LeRobot logs.

The arm's URDFs differ in their joints' names, signs and zeros. LeRobot's angles are those of `so101_new_calib.urdf`,
which is called the reference here. Its zero has the upper arm upright and the forearm level.
"""

import numpy as np

from armsight.geometry.arm import Arm
from armsight.recordings.joint_log.correction import Correction
from armsight.values import Array

MOTORS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
"""LeRobot's names, from the base to the jaw."""
JAW = MOTORS.index("gripper")
_AXIS_DISTANCES_M = (0.0305, 0.116, 0.135)
"""From the pan axis to the shoulder's, on to the elbow's, and on to the wrist's."""
_TOLERANCE_M = 0.003
_PARALLEL = 0.999
"""The least cosine between the axes of the shoulder, the elbow and the wrist."""
_REFERENCE_PITCHES = np.radians([-76.03, -2.21, 0.0])
"""How far the upper arm, the forearm and the hand point below level at the reference's zero."""
_REFERENCE_ROLL = np.radians(-2.79)
"""How far the jaw is from the top at the reference's zero."""


def from_reference(arm: Arm) -> Correction | None:
    """Find how the reference's angles go to this URDF's, or None if it is no SO arm."""
    if len(arm.joints) != len(MOTORS) or len(arm.chain) != 5 or arm.gripper != JAW or arm.slides.any():
        return None
    jaw = next(index for index, link in enumerate(arm.links) if link.joint == arm.gripper)
    links = [*arm.chain, jaw]
    poses = arm.link_poses(np.zeros(len(MOTORS)))[links]
    axes = np.array([pose[:3, :3] @ arm.links[link].axis for pose, link in zip(poses, links, strict=True)])
    steps = np.diff(poses[:, :3, 3], axis=0)
    shoulder = _without(_without(steps[0], axes[0]), axes[1])
    upper_arm = _without(steps[1], axes[1])
    forearm = _without(steps[2], axes[1])
    distances = np.linalg.norm([shoulder, upper_arm, forearm], axis=1)
    if np.abs(distances - _AXIS_DISTANCES_M).max() > _TOLERANCE_M or np.abs(axes[2:4] @ axes[1]).min() < _PARALLEL:
        return None

    up = axes[0] * np.sign(axes[0] @ steps[0])
    forward = shoulder / distances[0]
    left = np.cross(up, forward)
    hand = axes[4] * np.sign(axes[4] @ steps[3])
    pitches = np.array([_angle(forward, part, left) for part in (upper_arm, forearm, hand)])
    roll = _angle(np.cross(hand, left), _without(steps[4], axes[5]), -hand)
    zeros = np.array([0, *np.diff(_REFERENCE_PITCHES - pitches, prepend=0), _REFERENCE_ROLL - roll, 0])
    opening = arm.upper[5] + arm.lower[5]  # The jaw is closed near zero.
    along_reference = np.array([-axes[0] @ up, *axes[1:4] @ left, -axes[4] @ hand, opening])
    signs = np.where(along_reference < 0, -1.0, 1.0)
    middles = np.nan_to_num([arm.lower, arm.upper], posinf=0, neginf=0).mean(axis=0)
    offsets = middles + arm.difference(signs * zeros, middles)
    return Correction(np.arange(len(MOTORS)), signs, offsets.round(3))


def _without(vector: Array, axis: Array) -> Array:
    """Remove a vector's part along a unit axis."""
    return vector - (vector @ axis) * axis


def _angle(start: Array, end: Array, axis: Array) -> float:
    """Measure the angle from one vector to another, about an axis."""
    return float(np.arctan2(np.cross(start, end) @ axis, start @ end))
