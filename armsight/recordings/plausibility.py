"""Refuse joint values that this arm cannot have had: the mark of other units, signs or zeros."""

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.values import Array

TURN = 2 * np.pi
_MARGIN_RAD = 0.35
_MARGIN_OF_TRAVEL = 0.25
_FASTEST_RAD_S = 15.0
_SPEED_WINDOW_S = 0.2


def within_limits(joints: Array, arm: Arm) -> Array:
    """Take off a whole turn where only that puts a joint inside its limits, as for a log from 0 to 2 pi."""
    result = joints
    for turn in (-TURN, TURN):
        outside = (result < arm.lower - _MARGIN_RAD) | (result > arm.upper + _MARGIN_RAD)
        fits = (joints + turn >= arm.lower - _MARGIN_RAD) & (joints + turn <= arm.upper + _MARGIN_RAD)
        result = np.where(~arm.slides & outside & fits & (np.abs(joints) <= TURN + 1e-3), joints + turn, result)
    return result


def check_plausible(source: str, times: Array | None, joints: Array, arm: Arm, unit_told: Array) -> None:
    """`joints` may hold NaN, but no column only NaN."""
    reach = np.nanmax(np.abs(joints), axis=0)
    in_doubt = ~arm.slides & ~unit_told
    in_doubt[[] if arm.gripper is None else [arm.gripper]] = False
    bounded = np.isfinite(arm.upper)
    widest = np.where(bounded, np.maximum(np.maximum(-arm.lower, arm.upper), TURN), TURN)
    beyond = in_doubt & (reach > widest + _MARGIN_RAD)
    # One endless joint may well have made many turns, but hardly two, and none does so this fast.
    suspects = beyond & (bounded | (beyond.sum() > 1)) | in_doubt & (_top_speeds(times, joints) > _FASTEST_RAD_S)
    if suspects.any():
        worst = int(np.argmax(reach * suspects))
        raise ArmsightError(
            f"{source} seems to be in degrees: {arm.joint_names[worst]!r} reaches {reach[worst]:.4g}, too far or too "
            "fast for radians. Pass a --mapping file with `units: degrees` (or `radians`, or each joint's `range`)."
        )
    for joint, values in zip(arm.joints, joints.T, strict=True):
        margin = _MARGIN_OF_TRAVEL * (joint.upper - joint.lower) if joint.slides else _MARGIN_RAD
        if np.nanmin(values) < joint.lower - margin or np.nanmax(values) > joint.upper + margin:
            is_gripper = arm.gripper is not None and joint is arm.joints[arm.gripper]
            remedy = "`range`, such as [0, 100]," if is_gripper else "`units`, `sign` or `offset`"
            raise ArmsightError(
                f"{source}: {joint.name!r} runs from {np.nanmin(values):.4g} to {np.nanmax(values):.4g}, but the URDF "
                f"limits it to {joint.lower:.4g} to {joint.upper:.4g} {'m' if joint.slides else 'rad'}. "
                f"Check --robot, or give the joint's {remedy} in a --mapping file."
            )


def _top_speeds(times: Array | None, joints: Array) -> Array:
    """Each joint's speed in its fastest twentieth, over windows long enough to smooth jitter. Wraps do not count."""
    speeds = np.zeros(joints.shape[1])
    if times is not None:
        rows = np.unique(np.floor((times - times[0]) / _SPEED_WINDOW_S), return_index=True)[1]
        steps = np.nan_to_num(np.abs(np.diff(joints[rows], axis=0)))
        steps[np.abs(steps - TURN) < 1.5] = 0
        if len(steps) >= 10:
            windows = np.diff(times[rows]).clip(_SPEED_WINDOW_S)
            speeds = np.quantile(steps / windows[:, None], 0.95, axis=0, method="lower")
    return speeds
