"""Report a log that is late or early, or whose times jitter. The aligner allows for these, so they harm no check."""

from armsight.agent.faults.alignment import LONGEST_DELAY_S, LogAligner
from armsight.agent.faults.check import Check, CheckInput
from armsight.agent.faults.registry import FaultEntry, FaultRegistry, Finding

NOTABLE_DELAY_S = 0.05
"""A shorter delay is about a frame, and is usual."""
NOTABLE_JITTER_S = 0.02
KEEPING_SHARE = 0.6
"""An open fault lasts down to this share of those limits, so that it does not come and go."""
RAISING_PROBABILITY = 0.97
KEEPING_PROBABILITY = 0.1
"""How probable a notable delay must be for an open fault to last."""
LASTING_S = 1.0
"""For how long the opposite must hold before a fault is raised or ended."""
LAG_MARGIN_S = 1.5
"""How much more than its measured delay a log may suddenly be off, before it is taken to disagree."""


class DelayCheck(Check):
    """Raises one `delay` fault at a time, from the aligner's measurements."""

    def __init__(self, registry: FaultRegistry, aligner: LogAligner) -> None:
        self._registry = registry
        self._aligner = aligner
        self._entry: FaultEntry | None = None
        self._finding = _finding(0.0, 0.0)
        self._since = 0.0
        self._lasted_s = 0.0
        self.longest_lag_s = LONGEST_DELAY_S
        """How far apart in time the log and the arm may be, by the last delay that was measured surely."""

    def observe(self, frame: CheckInput) -> None:
        """Raise or end the fault, once the delay or the jitter has been notable, or not, for a while."""
        measured = self._aligner.measurement
        if measured is None:
            return
        if not measured.is_sure:
            self.forget()
            return
        self.longest_lag_s = min(abs(measured.delay) + LAG_MARGIN_S, LONGEST_DELAY_S)
        is_open = self._entry in self._registry
        if self._assess(measured.delay, is_open) == is_open:
            self.forget()
            return
        if not self._lasted_s:
            self._since = frame.time
        self._lasted_s += frame.step
        if self._lasted_s < LASTING_S:
            return
        if is_open:
            self._registry.close(self._entry, self._since)
        else:
            self._entry = self._registry.open(self._finding, self._since, frame.time)

    def forget(self) -> None:
        """Drop the evidence for raising or ending the fault."""
        self._lasted_s = 0.0

    def _assess(self, delay: float, is_open: bool) -> bool:
        """Update the finding, and tell whether there should be a fault."""
        share = KEEPING_SHARE if is_open else 1.0
        probability = self._aligner.probability_beyond(share * NOTABLE_DELAY_S)
        is_off = probability > (KEEPING_PROBABILITY if is_open else RAISING_PROBABILITY)
        jitter = self._aligner.jitter
        is_jittery = jitter > share * NOTABLE_JITTER_S
        if probability > RAISING_PROBABILITY or (not is_off and jitter > NOTABLE_JITTER_S):
            self._finding = _finding(delay if is_off else 0.0, jitter if is_jittery else 0.0)
            if self._entry and is_open:
                self._entry.finding = self._finding
        return is_off or is_jittery


def _finding(delay: float, jitter: float) -> Finding:
    nature = "jitter"
    facts = []
    if delay:
        nature = "late" if delay > 0 else "early"
        facts.append(f"is {1000 * abs(delay):.0f} ms {nature} against the pictures")
    if jitter:
        facts.append(f"has times that jitter by {1000 * jitter:.0f} ms")
    message = f"The joint log {' and '.join(facts)}. This is allowed for."
    return Finding("delay", nature, (), delay or jitter, "s", message)
