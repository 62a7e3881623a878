"""Smooth a log that repeats each reading until the next arrives, as one of 10 Hz does that is saved at 30 Hz."""

from dataclasses import replace

import numpy as np

from armsight.geometry.arm import Arm
from armsight.recordings.joint_log.log import JointLog

_FEWEST_UPDATES = 10
"""Fewer changes do not show a rhythm."""
_LONGEST_HOLD_S = 0.55
"""Rows that usually stay the same for longer show an arm that pauses."""
_LATE_UPDATE = 2.5
"""An update may take this many usual holds. Before a later one, the arm was at rest."""
_LEAST_HELD = 0.5
"""The share of the readings that are repeated in a log that holds them."""


def without_holds(log: JointLog, arm: Arm) -> JointLog:
    """Replace the repeats of each reading by values on the way to the next. Other logs stay as they are."""
    if log.times is None:
        return log
    changes = np.abs(np.diff(log.joints, axis=0)) > 0
    updates = np.flatnonzero(np.r_[True, changes[:, list(arm.chain_joints)].any(axis=1)])
    if len(updates) < _FEWEST_UPDATES or np.mean(np.diff(updates) > 1) < _LEAST_HELD:
        return log
    hold = np.median(np.diff(log.times[updates]))
    if hold > _LONGEST_HOLD_S:
        return log

    latest = np.searchsorted(updates, np.arange(len(log.times)), side="right") - 1
    before = updates[latest]
    after = updates[np.minimum(latest + 1, len(updates) - 1)]
    waited = log.times[after] - log.times[before]
    moving = np.where(waited > _LATE_UPDATE * hold, hold, waited).clip(1e-9)
    share = (1 - (log.times[after] - log.times) / moving).clip(0, 1)
    step = np.nan_to_num(log.joints[after] - log.joints[before])
    step[np.abs(step) > np.pi] = 0  # An angle wraps here.
    # A joint that also changes between the others' updates is read at its own rate, and stays as it is.
    is_held = changes[updates[1:] - 1].sum(axis=0) == changes.sum(axis=0)
    return replace(log, joints=log.joints + share[:, None] * step * is_held)
