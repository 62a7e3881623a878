"""The values that a server returns besides the agent's own. Their times are Unix seconds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from armsight.values import Array, Fault, Interpretation, Movement


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a live agent sees now.

    Attributes:
        interpretation: The newest frame's interpretation. In a stale reading it is `lost`, with the reason.
            Its movements and faults are empty, since those come by subscription.
        stale: No recent frame has come, or the server does not answer.
        age: Seconds since the frame was taken, or None if there has been no frame.
        joints: The posture by joint name, in radians or metres. It is empty unless the arm is tracked.
        base_from_tool: The tool's pose in the base frame, of shape (4, 4), while the arm is tracked.
        jpeg: The frame as the content of a JPEG file, if it was asked for.
        pictures: The same for each of several cameras, by name.
        frames: How many frames the server has interpreted.
        dropped: How many frames it has skipped to keep up.
        position: Seconds into the video, where the source is a file.
    """

    interpretation: Interpretation
    stale: bool = False
    age: float | None = None
    joints: Mapping[str, float] = field(default_factory=dict)
    base_from_tool: Array | None = None
    jpeg: bytes | None = None
    pictures: Mapping[str, bytes] = field(default_factory=dict)
    frames: int = 0
    dropped: int = 0
    position: float | None = None

    @property
    def status(self) -> str:
        """`tracking`, `lost` or `stale`."""
        return "stale" if self.stale else self.interpretation.status


@dataclass(frozen=True)
class PredicateEvent:
    """An entry of the event log: a movement began or ended.

    Attributes:
        sequence: Its number among the log's predicate events, from 1.
        movement: The movement. Its `end` is None in the event that begins it.
        interrupted: The frames stopped, so the end is only the last time at which the movement was known to go on.
    """

    sequence: int
    movement: Movement
    interrupted: bool = False

    @property
    def predicate(self) -> str:
        """The movement's name, such as `Grasping`."""
        return self.movement.predicate

    @property
    def phase(self) -> str:
        """`begun`, `ended` or `interrupted`."""
        return _phase(self.movement.end, self.interrupted)


@dataclass(frozen=True)
class FaultEvent:
    """An entry of the event log: a fault was raised or cleared.

    Attributes:
        sequence: Its number among the log's fault events, from 1.
        fault: The fault. Its `id` is unique in the log, and its `end` is None while it lasts.
        interrupted: The frames stopped, so the end is only the last time at which the fault was known to last.
    """

    sequence: int
    fault: Fault
    interrupted: bool = False

    @property
    def phase(self) -> str:
        """`begun`, `ended` or `interrupted`."""
        return _phase(self.fault.end, self.interrupted)


@dataclass(frozen=True)
class Total:
    """How often and for how long one predicate occurred in a range of time.

    Attributes:
        count: The number of its movements that overlap the range.
        duration: Their whole length, in seconds.
        duration_in_range: The part of that which lies within the range, in seconds.
    """

    count: int
    duration: float
    duration_in_range: float


def _phase(end: float | None, interrupted: bool) -> str:
    if end is None:
        return "begun"
    return "interrupted" if interrupted else "ended"
