"""Report a camera that is of no use for a while. This needs no log."""

from typing import NamedTuple

from armsight.agent.faults.camera_check import camera_finding, consequence
from armsight.agent.faults.check import Check, CheckInput
from armsight.agent.faults.registry import FaultEntry, FaultRegistry, Finding

BACK_S = 1.0
"""For how long the camera must be back, so that one which stutters is a single fault."""


class Outage(NamedTuple):
    """One way for a camera to be of no use."""

    nature: str
    condition: str
    """The field of `Conditions` that shows it."""
    lasting_s: float
    """One that passes sooner is a hiccup, or somebody walking by."""
    message: str


FROZEN = Outage(
    "frozen",
    "is_frozen",
    1.5,
    "The picture has not changed for {seconds:.1f} s, so {consequence}. Most likely the stream is frozen: check the "
    "camera and its connection. If it is not, the arm has stopped dead.",
)
AMONG_OTHERS = (
    Outage(
        "covered",
        "is_covered",
        1.0,
        "The picture has not shown the taught scene for {seconds:.1f} s, so {consequence}. Is the lens covered?",
    ),
    Outage(
        "silent",
        "is_silent",
        1.0,
        "No frame has come for {seconds:.1f} s, so {consequence}. Check its connection, and its clock.",
    ),
    Outage(
        "disagrees",
        "disagrees",
        1.0,
        "For {seconds:.1f} s it has seen another posture than the other cameras, so {consequence}. Has it been moved, "
        "or has its delay changed? If so, recalibrate it with `armsight calibrate --station`.",
    ),
)
"""With one camera these show as a lost arm. With several, nothing else would tell of them."""


class OutageCheck(Check):
    """Raises one `camera` fault for as long as an outage lasts."""

    def __init__(self, registry: FaultRegistry, outage: Outage, camera: str) -> None:
        self._registry = registry
        self._outage = outage
        self._camera = camera
        self._entry: FaultEntry | None = None
        self._was_out = False
        self._changed_at = 0.0

    @property
    def is_open(self) -> bool:
        """Whether the fault has been raised, and has not ended."""
        return self._entry is not None

    def observe(self, frame: CheckInput) -> None:
        """Raise or end the fault, once the camera has been out, or back, for a while."""
        is_out = getattr(frame.conditions, self._outage.condition)
        if is_out != self._was_out:
            self._was_out = is_out
            self._changed_at = frame.time
        lasted_s = frame.time - self._changed_at
        if self._entry is None:
            if is_out and lasted_s >= self._outage.lasting_s:
                self._entry = self._registry.open(self._finding(lasted_s), self._changed_at, frame.time, is_firm=True)
        elif is_out:
            self._entry.finding = self._finding(frame.time - self._entry.fault.start)
        elif lasted_s >= BACK_S:
            self._registry.close(self._entry, self._changed_at)
            self._entry = None

    def _finding(self, seconds: float) -> Finding:
        message = self._outage.message.format(seconds=seconds, consequence=consequence(self._camera))
        return camera_finding(self._camera, self._outage.nature, seconds, "s", message)
