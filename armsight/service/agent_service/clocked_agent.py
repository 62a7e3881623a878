"""An agent on the caller's clock, and what the service needs of a station."""

from dataclasses import replace
from typing import Protocol

from armsight.agent.station_info import StationInfo
from armsight.errors import ArmsightError
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.values import Array, Ending, Fault, Interpretation, Movement


class AgentLike(Protocol):
    """What the service needs of an `Agent`."""

    def interpret(
        self, image: Array, time: float, encoders: Array | None = None, *, log_rows: Array | None = None
    ) -> Interpretation:
        """Interpret the next frame, taken `time` seconds after the first."""

    def finish(self) -> Ending:
        """End the movement and the faults that are still open."""


class StationLike(Protocol):
    """What the service needs of a `Station`. Importing that class would bring in the whole of perception."""

    @property
    def scene(self) -> StationInfo:
        """The arm, the camera, the predicates and the map."""

    @property
    def reading(self) -> LogReading:
        """How reported joints become the URDF's angles."""

    def agent(self) -> AgentLike:
        """Make an agent that has seen no frame yet."""


class ClockedAgent:
    """Takes and gives times on any clock, around an agent that counts seconds from its first frame."""

    def __init__(self, station: StationLike) -> None:
        self._agent = station.agent()
        self._origin = 0.0
        self.last = 0.0
        """The time of the latest frame."""
        self._begun = False

    def interpret(
        self, image: Array, time: float, encoders: Array | None, log_rows: Array | None = None
    ) -> Interpretation:
        """Interpret the next frame. `time` is in seconds, and must rise from frame to frame."""
        time = round(time, 6)  # Once, here, so that the log and the messages cannot round it differently.
        if not self._begun:
            self._origin = time
            self._begun = True
        elif time <= self.last:
            raise ArmsightError(f"The frame at {time} s follows one at {self.last} s. Send frames in order of time.")
        self.last = time
        seen = self._agent.interpret(image, round(time - self._origin, 6), encoders, log_rows=log_rows)
        return replace(
            seen,
            time=time,
            settled_until=self._origin + seen.settled_until,
            movements=tuple(map(self._movement, seen.movements)),
            faults=tuple(map(self._fault, seen.faults)),
        )

    def finish(self) -> Ending:
        """End the movement and the faults that are still open."""
        ending = self._agent.finish()
        return Ending(tuple(map(self._movement, ending.movements)), tuple(map(self._fault, ending.faults)))

    def _movement(self, movement: Movement) -> Movement:
        return replace(movement, start=self._origin + movement.start, end=self._end(movement.end))

    def _fault(self, fault: Fault) -> Fault:
        start = self._origin + fault.start
        raised = self._origin + fault.raised
        return replace(fault, start=start, raised=raised, end=self._end(fault.end))

    def _end(self, end: float | None) -> float | None:
        return None if end is None else self._origin + end
