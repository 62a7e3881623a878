"""Test the ways in which a whole log can be wrong while every encoder is right: its units, its order, or a stop."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from armsight.agent.faults.comparison import DEGREES_OF_FREEDOM, FITS, IGNORED_VARIANCE
from armsight.agent.faults.registry import Finding
from armsight.geometry.arm import Arm, joint_units
from armsight.geometry.joint_series import TURN
from armsight.values import Array

IMPOSSIBLE_TRAVELS = 4
"""No offset puts a sliding joint this many times as far out as its limit."""
IMPOSSIBLE_SHARE = 0.2
"""A column is in other units if more than this share of its values is impossible. Fewer may be strays."""
CLEARLY_BETTER = 4
"""Another reading of the log must divide the misfit by this."""
DEGREES_BETTER = 10
"""Units are called degrees if converting them divides the misfit by this."""
MOVING_SHARE = 0.1
"""An arm has moved if its tool has covered this share of its length."""
_RANGE_QUANTILES = (0.1, 0.9)
"""The range of the tool's places, without a few bad frames."""
_UNCHANGED = 1e-9
_LEAST_TOLERANCE = 0.005
"""In radians. A column need not follow a joint more closely, however well the joint is seen."""
_OWN_COLUMN_BONUS = 0.3
"""A joint keeps its own column unless another follows it clearly better."""
_MISSING_GAP = 1e3
"""An empty column is no match for any joint but its own."""
_REMEDY = "Give radians and metres, or a mapping file."


class LogExcerpt(NamedTuple):
    """Some seconds of the log and of the postures that were seen, row by row."""

    times: Array
    logs: Array
    postures: Array
    covariances: Array

    @classmethod
    def of(cls, rows: Iterable[tuple[float, Array, Array, Array]]) -> Self:
        """Stack rows that each hold a time, a reading, a posture's joints and their covariance."""
        return cls(*map(np.array, zip(*rows, strict=True)))

    @property
    def variances(self) -> Array:
        """Those of the postures, shaped (rows, joints)."""
        return self.covariances.diagonal(axis1=1, axis2=2)


class UsualMisfit(NamedTuple):
    """The median misfit for each joint over an excerpt."""

    plain: float
    leftover: float
    """What remains if the one joint that explains most is blamed."""


def usual_misfit(arm: Arm, excerpt: LogExcerpt, logs: Array) -> UsualMisfit:
    """Compare a reading of the log, in place of the excerpt's own, with the excerpt's postures. NaN is ignored."""
    differences = arm.difference(logs, excerpt.postures)
    is_unknown = np.isnan(differences)
    differences[is_unknown] = 0
    counts = (~is_unknown).sum(axis=1).clip(1)
    precisions = np.linalg.inv(excerpt.covariances + IGNORED_VARIANCE * is_unknown[:, None] * np.eye(len(arm.joints)))
    pulls = (precisions @ differences[..., None])[..., 0]
    misfits = (pulls * differences).sum(axis=1)
    leftovers = misfits[:, None] - pulls**2 / precisions.diagonal(axis1=1, axis2=2)
    return UsualMisfit(float(np.median(misfits / counts)), float(np.median(leftovers / counts[:, None], axis=0).min()))


def is_impossible(arm: Arm, logs: Array) -> Array:
    """Mark the values that no offset, wrap or sign would give."""
    reach = np.maximum(-arm.lower, arm.upper)
    return np.abs(logs) > np.where(arm.slides, IMPOSSIBLE_TRAVELS * reach, reach + TURN)


def is_frozen(logs: Array) -> bool:
    """Whether no value changes from row to row."""
    return not (np.abs(np.diff(logs, axis=0)) > _UNCHANGED).any()


def is_moving(arm: Arm, excerpt: LogExcerpt) -> bool:
    """Whether the tool is seen to cover a good part of the arm's length."""
    tools = arm.tool_pose(excerpt.postures)[:, :3, 3]
    ranges = np.ptp(np.quantile(tools, _RANGE_QUANTILES, axis=0), axis=0)
    return bool(np.linalg.norm(ranges) > MOVING_SHARE * arm.length)


def explain(arm: Arm, excerpt: LogExcerpt) -> Finding | None:
    """Find the first hypothesis that explains the excerpt: other units, another order, or a log that has stopped."""
    as_logged = usual_misfit(arm, excerpt, excerpt.logs)
    for hypothesis in (_other_units, _other_order, _stopped):
        finding = hypothesis(arm, excerpt, as_logged)
        if finding:
            return finding
    return None


def log_finding(arm: Arm, nature: str, joints: Array, message: str) -> Finding:
    """Make the finding of a `log` fault that affects the joints in this mask."""
    names = tuple(arm.joint_names[joint] for joint in np.flatnonzero(joints))
    return Finding("log", nature, names, len(names), "joints", message)


def logged_joints(excerpt: LogExcerpt) -> Array:
    """Mark the joints for which the log has any value."""
    return np.isfinite(excerpt.logs).sum(axis=0) > 0


def _other_units(arm: Arm, excerpt: LogExcerpt, as_logged: UsualMisfit) -> Finding | None:
    is_logged = logged_joints(excerpt)
    is_beyond = is_impossible(arm, excerpt.logs).mean(axis=0) > IMPOSSIBLE_SHARE
    is_angle = is_logged & ~arm.slides & (np.arange(len(arm.joints)) != arm.gripper)
    converted = np.where(is_angle, np.radians(excerpt.logs), np.nan)
    if is_angle.any() and (_is_better(arm, excerpt, converted, as_logged) or (is_beyond & is_angle).sum() > 1):
        in_degrees = usual_misfit(arm, excerpt, converted).plain < as_logged.plain / DEGREES_BETTER
        units = "degrees" if in_degrees else "other units"
        return log_finding(arm, "units", is_logged, f"The joint log is in {units}. {_REMEDY}")
    if is_beyond.any():
        names = ", ".join(np.array(arm.joint_names)[is_beyond])
        message = f"The joint log has {names} far beyond the URDF's limits, so in other units. {_REMEDY}"
        return log_finding(arm, "units", is_beyond, message)
    return None


def _other_order(arm: Arm, excerpt: LogExcerpt, as_logged: UsualMisfit) -> Finding | None:
    from scipy.optimize import linear_sum_assignment  # Slow to import, and a sound log does not need it.

    _, columns = linear_sum_assignment(_column_costs(arm, excerpt))
    is_moved = columns != np.arange(len(columns))
    if not is_moved.any() or not _is_better(arm, excerpt, excerpt.logs[:, columns], as_logged):
        return None
    names = arm.joint_names
    where = ", ".join(f"{names[columns[joint]]} holds {names[joint]}" for joint in np.flatnonzero(is_moved))
    return log_finding(arm, "order", is_moved, f"The joint log is in another order: {where}. Rename its columns.")


def _stopped(arm: Arm, excerpt: LogExcerpt, as_logged: UsualMisfit) -> Finding | None:
    if as_logged.leftover > FITS and is_frozen(excerpt.logs) and is_moving(arm, excerpt):
        message = "The joint log keeps its values while the arm is seen to move. Has it stopped?"
        return log_finding(arm, "frozen", logged_joints(excerpt), message)
    return None


def _is_better(arm: Arm, excerpt: LogExcerpt, reading: Array, as_logged: UsualMisfit) -> bool:
    """Whether this reading of the log fits, where the log as it is does not, and no faulty encoder is as likely.

    Where one faulty encoder explains as much, the reading must follow two joints' moves, since one may be chance.
    """
    misfit = usual_misfit(arm, excerpt, reading).plain
    if not (misfit < FITS and as_logged.plain > max(CLEARLY_BETTER * misfit, FITS)):
        return False
    beats_one_encoder = as_logged.leftover > 2 * (misfit + 1)
    matches_one_encoder = misfit < as_logged.leftover + 1
    is_changed = np.abs(reading - excerpt.logs).max(axis=0) > 0
    has_moved = excerpt.postures.std(axis=0) > 2 * np.sqrt(np.median(excerpt.variances, axis=0))
    return beats_one_encoder or (matches_one_encoder and bool((has_moved & is_changed).sum() > 1))


def _column_costs(arm: Arm, excerpt: LogExcerpt) -> Array:
    """How badly each column follows each joint, shaped (joints, columns)."""
    is_own = np.eye(len(arm.joints))
    tolerances = np.sqrt(excerpt.variances) + _LEAST_TOLERANCE * joint_units(arm)
    gaps = arm.difference(excerpt.logs[:, :, None], excerpt.postures[:, None]) / tolerances[:, None]
    gaps = np.where(np.isnan(gaps), _MISSING_GAP * (1 - is_own), gaps)
    return np.log1p(gaps**2 / DEGREES_OF_FREEDOM).mean(axis=0).T - _OWN_COLUMN_BONUS * is_own
