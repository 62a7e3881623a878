"""Find the joints whose readings are wrong in one episode: by a constant, a factor or a drift."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import siegelslopes

from armsight.agent.audit_format import AuditFinding
from armsight.agent.faults.comparison import small_parts
from armsight.agent.faults.hand import is_lopsided
from armsight.calibration.observations.survey import spread
from armsight.values import Array, Fault
from armsight.workflows.audit.checks.baseline import CLEARLY_BETTER, SetBaseline
from armsight.workflows.audit.checks.pairing import Pairing, quantile
from armsight.workflows.audit.checks.wording import say_size

_MOST_JOINTS = 2
"""If more are off together, it is the log that does not fit."""
_WORSE_THAN_USUAL = 1.4
"""No joint is blamed unless the picture shows the episode to fit this much worse than is usual."""
_BETTER_THAN_CONSTANT = 0.5
"""A line is taken for a joint's error if it leaves no more than this share of what a constant leaves."""
_NEAR_FLIPPED = 0.3
_FITTED_FRAMES = 200
_CONFIRMING_QUANTILE = 0.75
_SMALL_PART_STDS = 3.0
"""The last joint and the gripper do not count in the gap, so an error must stand out from their stds instead."""


class Misreading(NamedTuple):
    """One joint's error in each frame, and the finding that describes it."""

    joint: int
    errors: Array
    finding: AuditFinding


def misreadings(pairing: Pairing, logged: Array, baseline: SetBaseline) -> list[Misreading]:
    """Find the joints that are wrong throughout, the one that explains the most first."""
    is_small = small_parts(pairing.arm)
    candidates = list(_candidates(pairing, logged, pairing.errors(logged), baseline))
    large = [one for one in candidates if not is_small[one.joint]]

    def is_enough(found: list[Misreading]) -> bool:
        return not pairing.misfit(mended(logged, found)) > baseline.misfit_limit

    if not is_enough([]) and not any(is_enough([one]) for one in large):
        fitting = np.full_like(logged, np.nan)
        for joint in np.flatnonzero(~is_small).tolist():
            fitting[:, joint] = pairing.best_fitting(logged, joint)
        alone = _candidates(pairing, logged, pairing.arm.difference(logged, fitting), baseline)
        large = [one for one in alone if is_enough([one])] or large
    if not pairing.misfit(logged) > _WORSE_THAN_USUAL * baseline.misfit:
        large = []
    found: list[Misreading] = []
    while large and len(found) < _MOST_JOINTS:
        misfits = [pairing.misfit(mended(logged, [*found, one])) for one in large]
        if not min(misfits) < CLEARLY_BETTER * pairing.misfit(mended(logged, found)):
            break
        found.append(large.pop(int(np.argmin(misfits))))
    return found + [one for one in candidates if is_small[one.joint] and _is_plain_to_see(pairing, one)]


def mended(logged: Array, found: list[Misreading]) -> Array:
    """Take the errors out of the logged joints."""
    logged = logged.copy()
    for one in found:
        logged[:, one.joint] -= one.errors
    return logged


def confirmed(fault: Fault, pairing: Pairing, logged: Array, baseline: SetBaseline) -> list[Misreading]:
    """Keep an encoder fault of the watch if its error remains with the right delay and the data set's own offsets."""
    end = pairing.times[-1] if fault.end is None else fault.end
    is_within = (pairing.times >= fault.start) & (pairing.times <= end)
    joint = pairing.arm.joint_names.index(fault.joints[0])
    errors = np.where(is_within, np.nan_to_num(pairing.errors(logged)[:, joint]), 0.0)
    size = quantile(np.abs(errors), pairing.weights * is_within, _CONFIRMING_QUANTILE)
    gap = quantile(pairing.gaps(logged), pairing.weights * is_within, _CONFIRMING_QUANTILE)
    is_shown = small_parts(pairing.arm)[joint] or gap > baseline.misfit_limit
    if not (size > baseline.offset_limits[joint] and is_shown):
        return []
    return [Misreading(joint, errors, finding_of(fault, "encoder"))]


def finding_of(fault: Fault, kind: str) -> AuditFinding:
    """Make a finding of a fault that the watch raised."""
    return AuditFinding(
        kind=kind,
        nature=fault.nature,
        message=fault.message,
        joints=fault.joints,
        camera=fault.camera,
        start=fault.start,
        end=fault.end,
        size=fault.size if np.isfinite(fault.size) else None,
        unit=fault.unit,
    )


def _candidates(pairing: Pairing, logged: Array, all_errors: Array, baseline: SetBaseline) -> Iterator[Misreading]:
    """Model each joint's error, and yield those that exceed the joint's limit."""
    offsets = pairing.usual(all_errors)
    for joint, errors in enumerate(all_errors.T):
        if not np.isfinite(offsets[joint]):
            continue
        limit = baseline.offset_limits[joint]
        line = _best_line(pairing, joint, logged[:, joint], errors - offsets[joint], limit)
        if line is not None:
            yield line._replace(errors=line.errors + offsets[joint])
        elif abs(offsets[joint]) > limit:
            amount = say_size(pairing.arm.joints[joint], offsets[joint])
            words = f"reads {amount} {'higher' if offsets[joint] > 0 else 'lower'} than is usual in this data set"
            unit = "m" if pairing.arm.slides[joint] else "rad"
            finding = _finding(pairing, joint, "offset", words, offsets[joint], unit)
            yield Misreading(joint, np.full(len(errors), offsets[joint]), finding)


def _best_line(pairing: Pairing, joint: int, readings: Array, errors: Array, limit: float) -> Misreading | None:
    """Fit the error as a multiple of the seen angle, and of time. Give the one that beats a constant, if any does."""
    known = np.flatnonzero(np.isfinite(errors))
    known = known[spread(len(known), _FITTED_FRAMES)]
    left_by_constant = quantile(np.abs(errors), pairing.weights, _CONFIRMING_QUANTILE)
    if not left_by_constant > limit or np.ptp(readings[known]) < limit:
        return None
    best = None
    least_left = _BETTER_THAN_CONSTANT * left_by_constant
    for cause in (readings - errors, pairing.times):
        if not np.ptp(cause[known]):
            continue
        slope, intercept = siegelslopes(errors[known], cause[known])
        line = intercept + slope * cause
        left = quantile(np.abs(errors - line), pairing.weights, _CONFIRMING_QUANTILE)
        if left < least_left:
            least_left = left
            best = Misreading(joint, line, _line_finding(pairing, joint, slope, is_drift=cause is pairing.times))
    return best


def _line_finding(pairing: Pairing, joint: int, slope: float, is_drift: bool) -> AuditFinding:
    if is_drift:
        amount = say_size(pairing.arm.joints[joint], slope * np.ptp(pairing.times))
        unit = "m/s" if pairing.arm.slides[joint] else "rad/s"
        return _finding(pairing, joint, "drift", f"drifts by {amount} over the episode", slope, unit)
    ratio = 1 + slope
    if abs(ratio + 1) < _NEAR_FLIPPED:
        return _finding(pairing, joint, "flipped", "has the wrong sign", ratio, "")
    return _finding(pairing, joint, "scaled", f"moves {ratio:.2f} times as far as the joint is seen to", ratio, "")


def _finding(pairing: Pairing, joint: int, nature: str, words: str, size: float, unit: str) -> AuditFinding:
    name = pairing.arm.joint_names[joint]
    message = f"The encoder of {name} {words}."
    return AuditFinding(kind="encoder", nature=nature, message=message, joints=(name,), size=float(size), unit=unit)


def _is_plain_to_see(pairing: Pairing, one: Misreading) -> bool:
    """Tell whether a small part's error exceeds the tracker's doubt, and is not a symmetric hand's half turn."""
    arm = pairing.arm
    stds = quantile(np.abs(one.errors) / pairing.stds[:, one.joint], pairing.weights, 0.5)
    is_half_turn = one.joint != arm.gripper and quantile(np.abs(one.errors), pairing.weights, 0.5) > 0.75 * np.pi
    return stds > _SMALL_PART_STDS and not (is_half_turn and not is_lopsided(arm, one.joint))
