"""From the velocity that a law wants to one within the limits of speed, acceleration, position and the leash.

A velocity, and a change of velocity, is scaled as a whole, so that it keeps its direction. Each command leaves room to
brake: from it, the arm can stop within its acceleration limits before any joint's limit and before the leash's end.
"""

import numpy as np
from numba import njit

from armsight.servo.motion import length, overspeed
from armsight.values import Array

LIMIT_MARGIN_S = 0.2
"""A joint nears its limit as if it braked this much too late, since a real drive lags."""
LONGEST_RAMP_S = 0.2
"""A longer wait between two commands earns no greater change of velocity, which the drive would get all at once."""


@njit(cache=True, nogil=True, error_model="numpy")
def limited(
    wanted: Array,
    previous: Array,
    limits: Array,
    joints: Array,
    metric: Array,
    travel: Array,
    leash: float,
    elapsed: float,
    period: float,
) -> tuple[Array, int]:
    """Limit a velocity. Return it, with the index of the joint whose position limit slows it, or -1.

    Args:
        wanted: The law's velocity.
        previous: The velocity that was commanded last.
        limits: Four rows: the speeds, the accelerations, and the lower and upper positions.
        joints: The joints' positions, NaN where unknown.
        metric: Turns a small move into metres at the tool.
        travel: The move from the leash's anchor to here.
        leash: The leash's length in metres.
        elapsed: The seconds since `previous`.
        period: The seconds until the next command is due.
    """
    wanted = _scaled(wanted, 1 / overspeed(wanted, limits[0]))
    share, joint = _safe_share(wanted, limits, joints, metric, travel, leash, period)
    ramp = min(elapsed, LONGEST_RAMP_S)
    velocity = _approach(previous, _scaled(wanted, share), limits[1], ramp)
    if _safe_share(velocity, limits, joints, metric, travel, leash, period)[0] < 1 - 1e-6:
        velocity = _approach(previous, _scaled(wanted, 0.0), limits[1], ramp)
    return velocity, joint


@njit(cache=True, nogil=True, error_model="numpy")
def _scaled(vector: Array, factor: float) -> Array:
    result = np.empty(len(vector))
    for i in range(len(vector)):
        result[i] = factor * vector[i]
    return result


@njit(cache=True, nogil=True, error_model="numpy")
def _approach(previous: Array, wanted: Array, accelerations: Array, seconds: float) -> Array:
    """The velocity that is reached after so many seconds on the straight way from `previous` to `wanted`."""
    needed = seconds
    for i in range(len(wanted)):
        needed = max(needed, abs(wanted[i] - previous[i]) / accelerations[i] * (1 + 1e-9))
    velocity = np.empty(len(wanted))
    for i in range(len(wanted)):
        velocity[i] = wanted[i] + (1 - seconds / needed) * (previous[i] - wanted[i])
    return velocity


@njit(cache=True, nogil=True, error_model="numpy")
def _safe_share(
    velocity: Array, limits: Array, joints: Array, metric: Array, travel: Array, leash: float, period: float
) -> tuple[float, int]:
    """The share of a velocity that leaves room to brake, and the joint that decides it, or -1."""
    braking = 0.0
    for i in range(len(velocity)):
        braking = max(braking, abs(velocity[i]) / limits[1, i])
    share = _share_within(_seconds_to_leash(velocity, metric, travel, leash), period, braking)
    joint = -1
    for i in range(len(velocity)):
        if velocity[i] and not np.isnan(joints[i]):
            bound = limits[3, i] if velocity[i] > 0 else limits[2, i]
            seconds = (bound - joints[i]) / velocity[i]
            allowed = _share_within(seconds, period + LIMIT_MARGIN_S, braking)
            if allowed < share:
                share = allowed
                joint = i
    return share, joint


@njit(cache=True, nogil=True, error_model="numpy")
def _share_within(seconds: float, delay: float, braking: float) -> float:
    """The greatest s up to 1 with s delay + s^2 braking / 2 <= seconds, for an obstacle that is `seconds` ahead."""
    if seconds >= delay + braking / 2:
        return 1.0
    return 2 * seconds / (delay + np.sqrt(delay**2 + 2 * braking * seconds)) if seconds > 0 else 0.0


@njit(cache=True, nogil=True, error_model="numpy")
def _seconds_to_leash(velocity: Array, metric: Array, travel: Array, leash: float) -> float:
    """When the tool, going straight on, leaves the ball about the anchor. From outside it may only come nearer."""
    speed = length(metric, velocity)
    if speed < 1e-12:
        return np.inf
    outward = 0.0
    for row in range(len(metric)):
        place = heading = 0.0
        for i in range(len(velocity)):
            place += metric[row, i] * travel[i]
            heading += metric[row, i] * velocity[i] / speed
        outward += place * heading
    slack = max(leash**2 - length(metric, travel) ** 2, 0.0)
    return (np.sqrt(outward**2 + slack) - outward) / speed
