"""Examine a watched episode: try each cause in turn, and take out of the comparison what it explains.

A delay or an encoder is blamed only if the log fits like any other once that is mended. Another episode's log can look
late, and off in a joint or two, but it never fits then. It is reported as a mismatch, and as nothing else.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from armsight.agent.audit_format import AuditFinding
from armsight.geometry.arm import joint_units
from armsight.values import Array, Fault
from armsight.workflows.audit.checks import encoders, holds, timing, video
from armsight.workflows.audit.checks.baseline import SetBaseline
from armsight.workflows.audit.checks.pairing import Pairing, quantile
from armsight.workflows.audit.pictures import PictureTrace

_RECOVERY_S = 0.5
"""After a frozen picture, the tracker needs this long to catch up."""
_LEAST_COMPARED = 0.25
"""A share of the episode. With less, the misfit may be that of a tracker that is about to lose the arm."""
_UNEXPLAINED_FACTOR = 2.0
_UNEXPLAINED_S = 1.0
"""A gap of so many misfit limits that lasts so long leaves its frames unchecked."""
_LEAST_MOTION_IN_VIEW = 0.02
"""A share of the arm's length. A loose joint can hide less from the picture."""
_BARELY_SEEN = np.radians(10)
"""A joint whose std is usually larger is not checked."""
_WHOLE_LOG_NATURES = ("units", "order")
"""The watch's names for a log that does not fit, which say more than `mismatch`."""


@dataclass(frozen=True, kw_only=True)
class Examination:
    """What the comparison of an episode's log with its pictures has shown."""

    findings: list[AuditFinding]
    delay_s: float | None
    """None if the motion does not show it, or if the log does not fit."""
    misfit: float
    """At the usual delay, as a share of the arm's length. NaN if nothing was compared."""
    checked_share: float
    unchecked_joints: tuple[str, ...]


def examine(
    pairing: Pairing,
    baseline: SetBaseline,
    faults: Sequence[Fault],
    traces: Mapping[str, PictureTrace],
    riding: Collection[str] = (),
) -> Examination:
    """Judge an episode's log, and whether its pictures freeze.

    Args:
        pairing: What was seen, and the log.
        baseline: What is usual for its placement.
        faults: What the watch raised, which knew only the frames up to each moment.
        traces: The pictures of all cameras. Those of the station must come first.
        riding: The names of the cameras that ride on the arm.
    """
    pairing = pairing.with_log(pairing.log.joints - baseline.offsets)
    first_misfit = pairing.misfit(pairing.logged(baseline.delay_s or 0))
    stills = list(_frozen_pictures(pairing, baseline, faults, traces, riding))
    if stills:
        is_stale = [(pairing.times > one.start) & (pairing.times <= one.end + _RECOVERY_S) for _, one in stills]
        is_tracked = [list(traces).index(finding.camera) < len(pairing.cameras) for finding, _ in stills]
        pairing = pairing.unseen_in((np.array(is_stale) & np.array(is_tracked)[:, None]).any(axis=0))
    stuck = holds.stuck_holds(pairing, timing.fitting_delay(pairing, baseline), baseline)
    pairing = holds.without_holds_of(pairing, stuck)

    findings, logged = _explain(pairing, baseline, faults)
    is_compared = np.isfinite(pairing.gaps(logged))
    misfit = pairing.misfit(logged)
    fits = not misfit > baseline.mismatch_limit
    if fits:
        findings += [finding for finding, _ in stills] + [hold.finding for hold in stuck]
        findings += [encoders.finding_of(fault, "log") for fault in faults if fault.nature == "strays"]
    else:
        findings = [finding for finding, still in stills if still.is_certain]
        findings += [hold.finding for hold in stuck if hold.finding.kind == "log" and _is_to_end(hold, pairing)]
        if is_compared.mean() >= _LEAST_COMPARED:
            findings.append(_mismatch(pairing, baseline, faults, first_misfit))
    is_unexplained = pairing.lasting(pairing.gaps(logged) > _UNEXPLAINED_FACTOR * baseline.misfit_limit, _UNEXPLAINED_S)
    return Examination(
        findings=findings,
        delay_s=pairing.delay.seconds if fits and pairing.delay.is_sure else None,
        misfit=first_misfit,
        checked_share=float(np.mean(is_compared & ~(is_unexplained & fits))),
        unchecked_joints=_unchecked_joints(pairing),
    )


def _frozen_pictures(
    pairing: Pairing,
    baseline: SetBaseline,
    faults: Sequence[Fault],
    traces: Mapping[str, PictureTrace],
    riding: Collection[str],
) -> Iterator[tuple[AuditFinding, video.Standstill]]:
    """Find where a picture stands still although the log moves. A station's camera should have seen the arm move."""
    delay = timing.fitting_delay(pairing, baseline)
    plain = max(_LEAST_MOTION_IN_VIEW, _UNEXPLAINED_FACTOR * baseline.misfit_limit)
    for number, (name, trace) in enumerate(traces.items()):
        stills = list(video.standstills(trace, pairing.arm, pairing.log, delay, rides=name in riding))
        if number < len(pairing.cameras):
            own = replace(pairing, cameras=[pairing.cameras[number]])
            stills += _frozen_to_watch(name if len(pairing.cameras) > 1 else "", faults, stills)
            stills = [one for one in stills if one.is_certain or _motion_in_view(own, delay, one) > plain]
        else:
            stills = [one for one in stills if one.is_certain]
        for still in stills:
            finding = video.frozen_picture(name, still.start, still.end, trace.times)
            stalls = [fault for fault in faults if (fault.kind, fault.nature) == ("arm", "stalled")]
            stalls = [fault for fault in stalls if _overlaps(fault, still) and not still.is_certain]
            yield replace(encoders.finding_of(stalls[0], "log"), camera=name) if stalls else finding, still


def _frozen_to_watch(camera: str, faults: Sequence[Fault], known: list[video.Standstill]) -> list[video.Standstill]:
    """Take the freezes that only the watch found, such as those under a running clock."""
    frozen = [fault for fault in faults if (fault.kind, fault.nature, fault.camera) == ("camera", "frozen", camera)]
    new = [fault for fault in frozen if not any(_overlaps(fault, still) for still in known)]
    return [video.Standstill(fault.start, fault.end or fault.raised, is_certain=False) for fault in new]


def _overlaps(fault: Fault, still: video.Standstill) -> bool:
    return fault.start < still.end and (fault.end or np.inf) > still.start


def _motion_in_view(pairing: Pairing, delay: float, still: video.Standstill) -> float:
    logged = pairing.logged(delay)[(pairing.times >= still.start) & (pairing.times <= still.end)]
    logged = np.where(np.isnan(logged).all(axis=0), 0.0, logged)
    logged = logged[np.isfinite(logged).all(axis=1)]
    return float(pairing.apart(logged, logged[[0] * len(logged)]).max()) if len(logged) else 0.0


def _explain(pairing: Pairing, baseline: SetBaseline, faults: Sequence[Fault]) -> tuple[list[AuditFinding], Array]:
    """Blame the delay and the encoders. Give the findings, and each frame's logged joints with those mended."""
    logged = pairing.logged(timing.fitting_delay(pairing, baseline))
    found = encoders.misreadings(pairing, logged, baseline)
    if found:  # A joint that is badly wrong can mislead the search for the delay.
        is_wrong = np.isin(np.arange(logged.shape[1]), [one.joint for one in found])
        others = pairing.with_log(np.where(is_wrong, np.nan, pairing.log.joints))
        findings = timing.unusual_delay(others, baseline)
        logged = pairing.logged(timing.fitting_delay(others, baseline))
        found = encoders.misreadings(pairing, logged, baseline)
    else:
        findings = timing.unusual_delay(pairing, baseline)
    for fault in faults:
        if fault.kind == "encoder" and not any(one.finding.joints[0] in fault.joints for one in found):
            found += encoders.confirmed(fault, pairing, logged, baseline)
    mended = encoders.mended(logged, found)
    slip = timing.better_slip(pairing, mended, baseline)
    if slip is not None:
        return [slip.finding], pairing.logged(slip.delays)
    return [*findings, *(one.finding for one in found)], mended


def _is_to_end(hold: holds.Hold, pairing: Pairing) -> bool:
    return hold.rows.stop == len(pairing.log.times)


def _mismatch(pairing: Pairing, baseline: SetBaseline, faults: Sequence[Fault], misfit: float) -> AuditFinding:
    for fault in faults:
        if fault.kind == "log" and fault.nature in _WHOLE_LOG_NATURES:
            return encoders.finding_of(fault, "log")
    length_mm = 1000 * pairing.arm.length
    message = (
        f"The log does not show this episode's motion: the logged arm is {misfit * length_mm:.0f} mm from the seen "
        f"one, where {baseline.misfit * length_mm:.0f} mm is usual. No delay and no single encoder explains it. "
        "The log or the video may be another episode's."
    )
    return AuditFinding(kind="log", nature="mismatch", message=message, size=misfit * pairing.arm.length, unit="m")


def _unchecked_joints(pairing: Pairing) -> tuple[str, ...]:
    arm = pairing.arm
    stds = np.array([quantile(joint, pairing.weights, 0.5) for joint in pairing.stds.T])
    is_checked = (stds < _BARELY_SEEN * joint_units(arm)) & np.isfinite(pairing.log.joints).any(axis=0)
    return tuple(name for name, checked in zip(arm.joint_names, is_checked, strict=True) if not checked)
