"""The values that the service adds to the agent's. Their times are Unix seconds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from armsight.values import Array, Fault, Interpretation, Movement


@dataclass(frozen=True)
class Reading:
    """What a live agent sees now."""

    interpretation: Interpretation
    """A stale reading's is `lost`, with the reason. Movements and faults come by subscription, and not here."""
    stale: bool = False
    """No recent frame has come, or the agent does not answer."""
    age: float | None = None
    """Seconds since the frame was taken. None if there has been none."""
    joints: Mapping[str, float] = field(default_factory=dict)
    """The posture by name. Empty unless tracking."""
    base_from_tool: Array | None = None
    jpeg: bytes | None = None
    frames: int = 0
    dropped: int = 0
    position: float | None = None
    """Seconds into the video, where the source is a file."""

    @property
    def status(self) -> str:
        """`tracking`, `lost` or `stale`."""
        return "stale" if self.stale else self.interpretation.status


@dataclass(frozen=True)
class PredicateEvent:
    sequence: int
    movement: Movement
    interrupted: bool = False
    """The frames stopped, so its end is only the last time that it was known to last."""

    @property
    def predicate(self) -> str:
        return self.movement.predicate

    @property
    def phase(self) -> str:
        return _phase(self.movement.end, self.interrupted)


@dataclass(frozen=True)
class FaultEvent:
    sequence: int
    fault: Fault
    """Its id is unique in the log."""
    interrupted: bool = False

    @property
    def phase(self) -> str:
        return _phase(self.fault.end, self.interrupted)


@dataclass(frozen=True)
class Total:
    """How often one predicate occurred in a range of time, and for how many seconds: in all, and within the range."""

    count: int
    duration: float
    duration_in_range: float


def _phase(end: float | None, interrupted: bool) -> str:
    return "begun" if end is None else "interrupted" if interrupted else "ended"
