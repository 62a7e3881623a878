"""Find where the whole log, or one joint's reading, stands still while the arm is seen to move.

A tracker that goes astray while the arm rests looks much the same. But a reading that was stuck catches up with a
jump, or never does, and that is asked too.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from armsight.agent.audit_format import AuditFinding
from armsight.agent.faults.comparison import small_parts
from armsight.geometry.arm import Arm, joint_units
from armsight.geometry.joint_series import JointSeries
from armsight.values import Array
from armsight.workflows.audit.checks.baseline import SetBaseline
from armsight.workflows.audit.checks.pairing import Pairing
from armsight.workflows.audit.checks.wording import say_size, say_span

_FLICKER = np.radians(0.2)
"""A stuck reading may still vary by this much."""
_SHORTEST_HOLD_S = 0.6
_OFF_BEFORE_JUMP_S = 0.3
_OFF_UNTIL_END_S = 1.5
"""For how long the arm must be seen away from the held reading, if that catches up and if it never does."""
_JUMP_SHARE = 0.5
"""The share of the error that the next row makes up."""
_LEAST_MOTION = 1.5
"""The joint must be seen to move by this many of its offset limits."""
_EXPLAINED = 0.5
"""With the joints as they are seen, no more than this share of the gap may remain."""


class Hold(NamedTuple):
    """A stuck stretch of the log."""

    rows: slice
    joints: list[int]
    mended: Array
    """Those rows with the stuck joint as the pictures show it. If the whole log is stuck, they are NaN."""
    finding: AuditFinding


def stuck_holds(pairing: Pairing, delay: float, baseline: SetBaseline) -> list[Hold]:
    """Find the stretches in which the whole log is stuck, and outside those the ones in which a joint is."""
    arm = pairing.arm
    chain = [joint for joint in arm.chain_joints if np.isfinite(pairing.log.joints[:, joint]).any()]
    holds = list(_stuck(pairing, delay, baseline, chain)) if len(chain) > 1 else []
    pairing = without_holds_of(pairing, holds)
    by_joint = [list(_stuck(pairing, delay, baseline, [joint])) for joint in np.flatnonzero(~small_parts(arm)).tolist()]
    by_joint = [own for own in by_joint if own]
    by_joint.sort(key=lambda own: np.nanmean(pairing.gaps(without_holds_of(pairing, own).logged(delay))))
    for own in by_joint:  # A joint at rest may seem stuck only because it could make up for another.
        own = list(_stuck(pairing, delay, baseline, own[0].joints))
        pairing = without_holds_of(pairing, own)
        holds += own
    return holds


def without_holds_of(pairing: Pairing, holds: list[Hold]) -> Pairing:
    """Make a pairing in which what was stuck is mended."""
    if not holds:
        return pairing
    joints = pairing.log.joints.copy()
    for hold in holds:
        joints[hold.rows, hold.joints] = hold.mended[:, hold.joints]
    return pairing.with_log(joints)


def still_rows(times: Array, values: Array, tolerances: Array) -> Iterator[slice]:
    """Find the stretches of rows, of some length, in which no column leaves the value that it had in the first."""
    is_calm = (np.abs(np.diff(values, axis=0)) <= tolerances).all(axis=1)
    ends = np.flatnonzero(~np.append(is_calm, False)) + 1
    start = 0
    while start < len(times):
        calm = values[start : ends[ends.searchsorted(start, "right")]]
        has_left = ~(np.abs(calm - calm[0]) <= tolerances).all(axis=1)
        stop = start + max(int(np.append(has_left, True).argmax()), 1)
        if times[stop - 1] - times[start] >= _SHORTEST_HOLD_S:
            yield slice(start, stop)
        start = stop


def flicker(arm: Arm) -> Array:
    """Give how much each joint's reading may vary while it is stuck."""
    return _FLICKER * joint_units(arm)


def _stuck(pairing: Pairing, delay: float, baseline: SetBaseline, joints: list[int]) -> Iterator[Hold]:
    log = pairing.log
    logged = pairing.logged(delay)
    gaps = pairing.gaps(logged)
    stills = list(still_rows(log.times, log.joints[:, joints], flicker(pairing.arm)[joints]))
    if not stills or not (gaps > baseline.misfit_limit).any():
        return
    freed = logged.copy()
    freed[:, joints] = pairing.best_fitting(logged, joints[0])[:, None] if len(joints) == 1 else pairing.seen[:, joints]
    is_off = (gaps > baseline.misfit_limit) & (pairing.gaps(freed) < _EXPLAINED * gaps)
    errors = pairing.arm.difference(logged, freed)
    for rows in stills:
        start, end = log.times[[rows.start, rows.stop - 1]] - delay
        within = np.flatnonzero((pairing.times >= start) & (pairing.times <= end) & np.isfinite(gaps))
        off_s = is_off[within].sum() * pairing.step
        if off_s < _OFF_BEFORE_JUMP_S:
            continue
        motions = np.ptp(np.quantile(errors[within][:, joints], [0.03, 0.97], axis=0), axis=0)
        most = int(np.argmax(motions / baseline.offset_limits[joints]))
        joint = joints[most]
        if not motions[most] > _LEAST_MOTION * baseline.offset_limits[joint]:
            continue
        if rows.stop == len(log.times):
            is_stuck = off_s >= _OFF_UNTIL_END_S
        else:
            jump = log.joints[rows.stop, joints] - log.joints[rows.stop - 1, joints]
            owed = -errors[within[-1], joints]
            is_stuck = is_off[within[-1]] and jump @ owed > _JUMP_SHARE * owed @ owed
        if is_stuck:
            span = max(float(start), 0.0), min(float(end), float(pairing.times[-1]))
            mended = log.joints[rows].copy()
            mended[:, joints] = JointSeries(pairing.times + delay, freed[:, joints]).at(log.times[rows])
            finding = _finding(pairing, span, joint, float(motions[most]), len(joints) > 1)
            if len(joints) == 1:
                yield Hold(rows, joints, mended, finding)
            else:
                yield Hold(rows, list(range(mended.shape[1])), np.nan * mended, finding)


def _finding(pairing: Pairing, span: tuple[float, float], joint: int, motion: float, is_whole: bool) -> AuditFinding:
    arm = pairing.arm
    name = arm.joint_names[joint]
    when = say_span(*span, pairing.times)
    amount = say_size(arm.joints[joint], motion)
    if is_whole:
        message = f"The whole log stands still {when}, while the arm is seen to move: {name} by {amount}."
    else:
        message = f"The reading of {name} is stuck {when}, while the joint is seen to move by {amount}."
    return AuditFinding(
        kind="log" if is_whole else "encoder",
        nature="frozen" if is_whole else "stuck",
        message=message,
        joints=() if is_whole else (name,),
        start=span[0],
        end=span[1],
        size=motion,
        unit="m" if arm.slides[joint] else "rad",
    )
