"""An agent on the caller's clock, and what the service needs of a station."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Protocol

from armsight.agent.station_info import StationInfo
from armsight.errors import ArmsightError
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.values import Array, Ending, Fault, Interpretation, LinkEstimate, Movement


class AgentLike(Protocol):
    """What the service needs of an `Agent`."""

    def interpret(
        self,
        image: Array,
        time: float,
        encoders: Array | None = None,
        *,
        camera: str = "",
        log_rows: Array | None = None,
    ) -> Interpretation:
        """Interpret the next frame, taken `time` seconds after the first."""

    def finish(self) -> Ending:
        """End the movement and the faults that are still open."""


class LinkAgentLike(Protocol):
    """What the service needs of a `LinkDescriber`."""

    def interpret(self, links: Sequence[LinkEstimate], time: float) -> Interpretation:
        """Interpret the links of the next frame, taken `time` seconds after the first."""

    def finish(self) -> Ending:
        """End the movement that is still open."""


class StationLike(Protocol):
    """What the service needs of a `Station`. Importing that class would bring in the whole of perception."""

    @property
    def scene(self) -> StationInfo:
        """The arm, the cameras, the predicates and the map."""

    @property
    def reading(self) -> LogReading:
        """How reported joints become the URDF's angles."""

    def agent(self, *, cameras: Collection[str] | None = None, forecast: float | None = None) -> AgentLike:
        """Make an agent that has seen no frame yet."""

    def link_agent(self, *, forecast: float | None = None) -> LinkAgentLike:
        """Make an agent that takes 2D links, and has been given none yet."""


class StreamClock:
    """Converts between the caller's clock and an agent's, which counts seconds from its first frame."""

    def __init__(self) -> None:
        self._origin = 0.0
        self.last = 0.0
        """The time of the latest frame."""
        self._stamps: dict[str, float] = {}

    def elapsed(self, time: float, camera: str = "") -> float:
        """Take the time of a camera's next frame, and return it on the agent's clock."""
        time = round(time, 6)  # Once, here, so that the log and the messages cannot round it differently.
        if not self._stamps:
            self._origin = time
            self.last = time
        elif camera in self._stamps and time <= self._stamps[camera]:
            last = self._stamps[camera]
            raise ArmsightError(f"The frame at {time} s follows one at {last} s. Send frames in order of time.")
        self._stamps[camera] = time
        self.last = max(self.last, time)
        return round(time - self._origin, 6)

    def told(self, seen: Interpretation) -> Interpretation:
        """Put the interpretation of the latest frame on the caller's clock."""
        return replace(
            seen,
            time=self.last,
            settled_until=self._origin + seen.settled_until,
            movements=tuple(map(self._movement, seen.movements)),
            faults=tuple(map(self._fault, seen.faults)),
        )

    def ended(self, ending: Ending) -> Ending:
        """Put an ending on the caller's clock."""
        return Ending(tuple(map(self._movement, ending.movements)), tuple(map(self._fault, ending.faults)))

    def _movement(self, movement: Movement) -> Movement:
        return replace(movement, start=self._origin + movement.start, end=self._end(movement.end))

    def _fault(self, fault: Fault) -> Fault:
        start = self._origin + fault.start
        raised = self._origin + fault.raised
        return replace(fault, start=start, raised=raised, end=self._end(fault.end))

    def _end(self, end: float | None) -> float | None:
        return None if end is None else self._origin + end


class ClockedAgent:
    """An agent that takes and gives times on any clock. `cameras` and `forecast` are those of `Station.agent`."""

    def __init__(
        self, station: StationLike, cameras: Collection[str] | None = None, forecast: float | None = None
    ) -> None:
        self._agent = station.agent(cameras=cameras, forecast=forecast)
        self._clock = StreamClock()

    @property
    def last(self) -> float:
        """The time of the latest frame."""
        return self._clock.last

    def interpret(
        self, image: Array, time: float, encoders: Array | None, log_rows: Array | None = None, camera: str = ""
    ) -> Interpretation:
        """Interpret the next frame. `time` is in seconds, and must rise from frame to frame of one camera."""
        elapsed = self._clock.elapsed(time, camera)
        return self._clock.told(self._agent.interpret(image, elapsed, encoders, camera=camera, log_rows=log_rows))

    def finish(self) -> Ending:
        """End the movement and the faults that are still open."""
        return self._clock.ended(self._agent.finish())
