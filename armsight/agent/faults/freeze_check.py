"""Report a stream that the tracker has found frozen. This needs no log."""

from armsight.agent.faults.check import Check, CheckInput
from armsight.agent.faults.registry import FaultEntry, FaultRegistry, Finding

LASTING_S = 1.5
"""A stream that goes on sooner had a hiccup. The tracker itself has already waited up to a second."""
LIVE_S = 1.0
"""For how long the stream must be live again, so that one which stutters is a single fault."""


class FreezeCheck(Check):
    """Raises one `camera` fault for as long as the stream is frozen."""

    def __init__(self, registry: FaultRegistry) -> None:
        self._registry = registry
        self._entry: FaultEntry | None = None
        self._was_frozen = False
        self._changed_at = 0.0

    @property
    def is_open(self) -> bool:
        """Whether the fault has been raised, and has not ended."""
        return self._entry is not None

    def observe(self, frame: CheckInput) -> None:
        """Raise or end the fault, once the stream has been frozen, or live, for a while."""
        is_frozen = frame.conditions.is_frozen
        if is_frozen != self._was_frozen:
            self._was_frozen = is_frozen
            self._changed_at = frame.time
        lasted_s = frame.time - self._changed_at
        if self._entry is None:
            if is_frozen and lasted_s >= LASTING_S:
                self._entry = self._registry.open(_finding(lasted_s), self._changed_at, frame.time, is_firm=True)
        elif is_frozen:
            self._entry.finding = _finding(frame.time - self._entry.fault.start)
        elif lasted_s >= LIVE_S:
            self._registry.close(self._entry, self._changed_at)
            self._entry = None


def _finding(seconds: float) -> Finding:
    message = (
        f"The picture has not changed for {seconds:.1f} s, so no posture is reported. Most likely the stream is "
        "frozen: check the camera and its connection. If it is not, the arm has stopped dead."
    )
    return Finding("camera", "frozen", (), seconds, "s", message)
