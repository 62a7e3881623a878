"""Tell whether an episode's log is later or earlier than is usual, or slips as the episode goes on."""

from typing import NamedTuple

import numpy as np

from armsight.agent.audit_format import AuditFinding
from armsight.values import Array
from armsight.workflows.audit.checks.baseline import SetBaseline
from armsight.workflows.audit.checks.pairing import DELAYS_S, Pairing

_CLEAR_COST = 1.15
"""The usual delay must cost this many times as much as the episode's own."""
_PIECES = 12
"""A delay that changes is sought in so many pieces of the episode."""
_SHORTEST_PART = 2
_MOST_OF_IT = 0.85
_MUCH_BETTER = 0.6
"""A changing delay must cut the gap that this much of the episode stays within to this share."""


class ChangingDelay(NamedTuple):
    """A delay for each frame, and the finding that describes it."""

    delays: Array
    finding: AuditFinding


def fitting_delay(pairing: Pairing, baseline: SetBaseline) -> float:
    """Give the episode's own delay if its motion shows one, and else the usual one."""
    return pairing.delay.seconds if pairing.delay.is_sure else baseline.delay_s or 0.0


def unusual_delay(pairing: Pairing, baseline: SetBaseline) -> list[AuditFinding]:
    """Name a constant delay that is not the data set's."""
    own = fitting_delay(pairing, baseline)
    usual = baseline.delay_s or 0.0
    if abs(own - usual) <= baseline.delay_limit_s:
        return []
    own_cost, usual_cost = pairing.delay_costs(np.array([own, usual]))
    if usual_cost < _CLEAR_COST * own_cost:
        return []
    nature = "late" if own > usual else "early"
    message = (
        f"The log is {1000 * abs(own - usual):.0f} ms {'later' if own > usual else 'earlier'} against the pictures "
        "than is usual in this data set. Apart from that, its motion is the one that is seen."
    )
    return [AuditFinding(kind="delay", nature=nature, message=message, size=own - usual, unit="s")]


def better_slip(pairing: Pairing, logged: Array, baseline: SetBaseline) -> ChangingDelay | None:
    """Find a changing delay, if much of the episode fits `logged` badly, and it makes the log fit like any other."""
    before = pairing.misfit(logged, _MOST_OF_IT)
    if not before > baseline.misfit_limit:
        return None
    slips = [slip for slip in _slips(pairing) if np.ptp(slip.delays) > 2 * baseline.delay_limit_s]
    best = min(slips, key=lambda slip: np.nanmean(pairing.gaps(pairing.logged(slip.delays))), default=None)
    if best is None:
        return None
    retimed = pairing.logged(best.delays)
    is_better = pairing.misfit(retimed, _MOST_OF_IT) < _MUCH_BETTER * before
    return best if is_better and pairing.misfit(retimed) <= baseline.misfit_limit else None


def _slips(pairing: Pairing) -> list[ChangingDelay]:
    """Fit a delay that steps once, as after dropped frames, and one that grows steadily, as with a wrong rate."""
    times = pairing.times
    if len(times) < _PIECES:
        return []
    pieces = np.array_split(np.arange(len(times)), _PIECES)
    costs = np.array([_costs_within(pairing, piece) for piece in pieces])

    before = np.cumsum(costs, axis=0)[_SHORTEST_PART - 1 : -_SHORTEST_PART]
    after = costs.sum(axis=0) - before
    best = int((before.min(axis=1) + after.min(axis=1)).argmin())
    first = DELAYS_S[before[best].argmin()]
    last = DELAYS_S[after[best].argmin()]
    moment = float(times[pieces[best + _SHORTEST_PART][0]])
    message = f"The log slips by {last - first:+.2f} s at about {moment:.0f} s, as when frames or rows are dropped."
    step = AuditFinding(
        kind="delay", nature="slip", message=message, start=moment, end=float(times[-1]), size=last - first, unit="s"
    )

    shares = (np.arange(_PIECES) + 0.5) / _PIECES
    starts, ends = np.indices((len(DELAYS_S), len(DELAYS_S))).reshape(2, -1, 1)
    lines = np.rint(starts + shares * (ends - starts)).astype(int)
    line = costs[np.arange(_PIECES), lines].sum(axis=1).argmin()
    ramp = np.linspace(DELAYS_S[starts[line, 0]], DELAYS_S[ends[line, 0]], len(times))
    percent = 100 * (ramp[-1] - ramp[0]) / (times[-1] - times[0])
    message = f"The log takes {abs(percent):.1f}% {'more' if percent > 0 else 'less'} time than the pictures."
    rate = AuditFinding(kind="delay", nature="rate", message=message, size=percent, unit="%")
    return [ChangingDelay(np.where(times < moment, first, last), step), ChangingDelay(ramp, rate)]


def _costs_within(pairing: Pairing, frames: Array) -> Array:
    """Sum the gaps of some frames at each delay. Beyond its ends, the log is taken to hold."""
    frames = frames[:: max(len(frames) // 10, 1)]
    part = pairing.only(np.tile(frames, len(DELAYS_S)))
    wanted = (pairing.times[frames] + DELAYS_S[:, None]).clip(*pairing.log.times[[0, -1]])
    gaps = part.gaps(pairing.log.at(wanted.ravel())).reshape(len(DELAYS_S), -1)
    return np.nansum(np.sqrt(gaps), axis=1)
