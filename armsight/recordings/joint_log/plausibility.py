"""Tell joint values that this arm cannot have had: strays, whole turns, and other units, signs or zeros."""

import numpy as np

from armsight.errors import ArmsightError, option
from armsight.geometry.arm import Arm
from armsight.geometry.joint_series import TURN
from armsight.values import Array

_MARGIN_RAD = 0.35
_MARGIN_OF_TRAVEL = 0.25
"""A real joint may pass the URDF's limits by this much: one that turns in radians, and one that slides as a share."""
_FASTEST_RAD_S = 15.0
"""No arm keeps up this speed, but a log in degrees that is taken for radians does."""
_SPEED_WINDOW_S = 0.2
_FEWEST_WINDOWS = 10
_TOP_SPEED_QUANTILE = 0.95
"""Speeds are measured over windows that smooth jitter, and the very fastest are left out as glitches."""
_WRAP_WITHIN = 1.5
"""A step within this many radians of a whole turn, over one window, is a wrap."""
_LEAST_JUMP = TURN - 1
"""A larger step from one row to the next is a wrap."""
_MOST_TURNS_ON = 3
"""A motor that counts its turns may have a few to spare. A value that is further out is in degrees."""
_STRAY_SHARE = 0.01
"""At most this share of the rows at each end of a joint's range are strays, or else one row."""
_STRAY_ROWS = 3
"""A stray value has ordinary ones this many rows before and after it."""
_LEAST_EMPTY_ARC = 0.2
"""A joint that leaves less of the circle unvisited has no place at which it can be wrapped without a jump."""


def margins(arm: Arm) -> Array:
    """Give how far each joint's log may go beyond its limits, in radians or metres."""
    return np.where(arm.slides, _MARGIN_OF_TRAVEL * (arm.upper - arm.lower), _MARGIN_RAD)


def without_strays(joints: Array, arm: Arm) -> Array:
    """Blank lone values, in any unit, that lie further from all the others than any joint of the arm travels."""
    logged = np.isfinite(joints).any(axis=0)
    if len(joints) < 4 * _STRAY_ROWS or not logged.any():
        return joints
    share = max(_STRAY_SHARE, 1.5 / len(joints))
    low = np.zeros(joints.shape[1])
    high = np.zeros(joints.shape[1])
    for index in np.flatnonzero(logged):
        low[index], high[index] = np.nanquantile(joints[:, index], [share, 1 - share], method="nearest")
    spans = high - low
    travel = np.maximum(spans, max(spans[list(arm.chain_joints)].max(), 1.0))
    is_far = (joints < low - travel) | (joints > high + travel)
    if not is_far.any():
        return joints
    padded = np.pad(is_far, ((_STRAY_ROWS, _STRAY_ROWS), (0, 0)))
    is_lone = ~padded[: len(joints)] & ~padded[2 * _STRAY_ROWS :]
    return np.where(is_far & is_lone, np.nan, joints)


def excess(values: Array, lower: float, upper: float) -> float:
    """Give how far a joint's values go beyond its limits."""
    return float(max(lower - np.nanmin(values), np.nanmax(values) - upper, 0))


def wrap_centre(angles: Array, lower: float, upper: float) -> float | None:
    """Find the angle within half a turn of which a joint's values belong, or None if they are best left as they are.

    The circle is cut where the joint has never been, so that wrapping makes no jump, wherever the log's zero lies.
    """
    angles = angles[np.isfinite(angles)]
    if not len(angles) or not np.isfinite(upper - lower):
        return None
    is_inside = excess(angles, lower, upper) <= _MARGIN_RAD
    jumps = np.abs(np.diff(angles)).max(initial=0) > _LEAST_JUMP
    if is_inside and (upper - lower > TURN + _MARGIN_RAD or not jumps):
        return None
    around = np.sort(angles % TURN)
    arcs = np.diff(around, append=around[0] + TURN)
    if arcs.max() < _LEAST_EMPTY_ARC:
        return None if is_inside or np.ptp(angles) > TURN else (lower + upper) / 2
    centre = around[arcs.argmax()] + arcs.max() / 2 + np.pi
    centre -= TURN * np.round((centre - (lower + upper) / 2) / TURN)
    turns = np.round((angles - centre) / TURN)
    # A joint that is logged with the other sign is not a turn on.
    is_reversed = not jumps and excess(-angles, lower, upper) < excess(angles - TURN * turns, lower, upper)
    return float(centre) if turns.any() and not is_reversed else None


def within_limits(joints: Array, arm: Arm) -> Array:
    """Take off the whole turns that keep a joint from its limits, as in a log from 0 to 2 pi."""
    for index in np.flatnonzero(~arm.slides & (np.arange(len(arm.joints)) != arm.gripper)):
        centre = wrap_centre(joints[:, index], arm.lower[index], arm.upper[index])
        if centre is not None:
            joints = joints.copy()
            joints[:, index] -= TURN * np.round((joints[:, index] - centre) / TURN)
    return joints


def not_radians(times: Array | None, joints: Array, arm: Arm, in_doubt: Array) -> Array:
    """Tell which of the joints `in_doubt` go too far or too fast for radians. No such column may be only NaN."""
    lowest = np.where(in_doubt, np.fmin.reduce(joints), 0)
    highest = np.where(in_doubt, np.fmax.reduce(joints), 0)
    reach = np.maximum(-lowest, highest)
    travel = highest - lowest
    bounded = np.isfinite(arm.upper)
    widest = np.where(bounded, np.maximum(np.maximum(-arm.lower, arm.upper), TURN), TURN)
    beyond = reach > widest + _MARGIN_RAD
    # A joint or two may be a turn on, and an endless one many, but hardly most, and none turns this fast.
    is_common = beyond.sum() > max(1, in_doubt.sum() / 2)
    is_far = (reach > widest + _MOST_TURNS_ON * TURN) | (travel > arm.upper - arm.lower + TURN)
    too_far = beyond & (is_common | (bounded & is_far))
    too_fast = in_doubt & (_top_speeds(times, joints) > _FASTEST_RAD_S)
    return too_far | too_fast


def check_plausible(source: str, times: Array | None, joints: Array, arm: Arm, unit_told: Array) -> None:
    """Refuse a log that is not in the URDF's units, signs and zeros. No column may be only NaN."""
    in_doubt = ~arm.slides & ~unit_told & (np.arange(len(arm.joints)) != arm.gripper)
    suspects = not_radians(times, joints, arm, in_doubt)
    if suspects.any():
        reach = np.nanmax(np.abs(joints), axis=0)
        worst = int(np.argmax(reach * suspects))
        raise ArmsightError(
            f"{source} seems to be in degrees or percent: {arm.joint_names[worst]!r} reaches {reach[worst]:.4g}, too "
            "far or too fast for radians. Pass the mapping.yaml that `armsight teach` finds, or a mapping file of "
            "your own with its units, signs and offsets."
        )
    columns = zip(arm.joints, joints.T, within_limits(joints, arm).T, margins(arm), strict=True)
    for joint, values, wrapped, margin in columns:
        if np.nanmin(wrapped) < joint.lower - margin or np.nanmax(wrapped) > joint.upper + margin:
            is_gripper = arm.gripper is not None and joint is arm.joints[arm.gripper]
            remedy = "`range`, such as [0, 100]," if is_gripper else "`units`, `sign` or `offset`"
            raise ArmsightError(
                f"{source}: {joint.name!r} runs from {np.nanmin(values):.4g} to {np.nanmax(values):.4g}, but the URDF "
                f"limits it to {joint.lower:.4g} to {joint.upper:.4g} {'m' if joint.slides else 'rad'}. "
                f"Check {option('robot')}, or give the joint's {remedy} in a {option('mapping')} file."
            )


def _top_speeds(times: Array | None, joints: Array) -> Array:
    """Measure each joint's top speed, or give zeros if the log is too short. Wraps do not count."""
    if times is None:
        return np.zeros(joints.shape[1])
    _, rows = np.unique(np.floor((times - times[0]) / _SPEED_WINDOW_S), return_index=True)
    steps = np.nan_to_num(np.abs(np.diff(joints[rows], axis=0)))
    if len(steps) < _FEWEST_WINDOWS:
        return np.zeros(joints.shape[1])
    steps[np.abs(steps - TURN) < _WRAP_WITHIN] = 0
    windows = np.diff(times[rows]).clip(_SPEED_WINDOW_S)
    return np.quantile(steps / windows[:, None], _TOP_SPEED_QUANTILE, axis=0, method="lower")
