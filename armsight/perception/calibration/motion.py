"""How much the log says that the arm moves, and the delay at which the pictures say the same."""

import numpy as np

from armsight.geometry.arm import Arm
from armsight.recordings.joint_log import JointLog
from armsight.values import Array

MAX_DELAY_S = 3.0
_STEP_S = 0.04
_LEAST_CORRELATION = 0.4


def link_places(arm: Arm, joints: Array) -> Array:
    """The middles of the moving links in the base frame: (..., links, 3)."""
    poses = arm.link_poses(joints)[..., 1:, :3, :]
    return np.einsum("...lij,lj->...li", poses[..., :3], arm.link_centres[1:]) + poses[..., 3]


def logged_speed(arm: Arm, log: JointLog, starts: Array, ends: Array) -> Array:
    """The links' mean speed over each span of time; NaN where it is not logged."""
    moves = link_places(arm, log.at(ends)) - link_places(arm, log.at(starts))
    return np.linalg.norm(moves, axis=-1).mean(axis=-1) / (ends - starts)


def logged_extent(arm: Arm, joints: Array) -> float:
    """How far the link that moves most strays from its mean place (RMS), as a share of the arm's length."""
    return float(np.sqrt(link_places(arm, joints).var(axis=0).sum(axis=-1).max())) / arm.length


def coarse_delay(arm: Arm, log: JointLog, changes: Array) -> float:
    """The delay at which the logged speed correlates best with rows (start, end, share of pixels that changed)."""
    if len(changes) < 10:
        return 0.0
    starts, ends, shares = changes.T
    delays = _STEP_S * np.arange(-round(MAX_DELAY_S / _STEP_S), round(MAX_DELAY_S / _STEP_S) + 1)
    middles, step = (starts + ends) / 2, np.median(ends - starts)
    ticks = np.round((middles + delays[:, None]) / _STEP_S)
    grid, where = np.unique(ticks, return_inverse=True)
    speeds = np.sqrt(logged_speed(arm, log, grid * _STEP_S - step / 2, grid * _STEP_S + step / 2))[where]
    # An arm that repeats itself matches at several delays, and a short clip matches somewhere by chance.
    cost = (0.05 + 1 / (ends - starts).sum()) * np.abs(delays)
    scores = [_correlation(row, np.sqrt(shares)) for row in speeds.reshape(ticks.shape)] - cost
    return float(delays[scores.argmax()]) if scores.max() > _LEAST_CORRELATION else 0.0


def _correlation(speeds: Array, changes: Array) -> float:
    known = np.isfinite(speeds)
    if known.mean() < 0.4 or speeds[known].std() < 1e-6 or changes[known].std() < 1e-6:
        return 0.0
    return float(np.corrcoef(speeds[known], changes[known])[0, 1] * np.sqrt(known.mean()))
