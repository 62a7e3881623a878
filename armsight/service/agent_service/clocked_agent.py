"""What the service needs of a station, and its agent on the caller's clock."""

from dataclasses import replace
from typing import Protocol

from armsight.agent.station_info import StationInfo
from armsight.errors import ArmsightError
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.values import Array, Ending, Fault, Interpretation, Movement


class AgentLike(Protocol):
    def interpret(self, image: Array, time: float, encoders: Array | None = None) -> Interpretation: ...

    def finish(self) -> Ending: ...


class StationLike(Protocol):
    @property
    def scene(self) -> StationInfo: ...

    @property
    def reading(self) -> LogReading: ...

    def agent(self) -> AgentLike: ...


class ClockedAgent:
    """An agent counts seconds from its first frame. This takes and gives times on any clock."""

    def __init__(self, station: StationLike) -> None:
        self._agent = station.agent()
        self._origin = self.last = 0.0
        self._begun = False

    def interpret(self, image: Array, time: float, encoders: Array | None) -> Interpretation:
        time = round(time, 6)  # Once, here, so that the log and the messages cannot round it differently.
        if not self._begun:
            self._origin, self._begun = time, True
        elif time <= self.last:
            raise ArmsightError(f"The frame at {time} s follows one at {self.last} s. Send frames in order of time.")
        self.last = time
        seen = self._agent.interpret(image, round(time - self._origin, 6), encoders)
        movements, faults = tuple(map(self._movement, seen.movements)), tuple(map(self._fault, seen.faults))
        settled = self._origin + seen.settled_until
        return replace(seen, time=time, settled_until=settled, movements=movements, faults=faults)

    def finish(self) -> Ending:
        ending = self._agent.finish()
        return Ending(tuple(map(self._movement, ending.movements)), tuple(map(self._fault, ending.faults)))

    def _movement(self, movement: Movement) -> Movement:
        return replace(movement, start=self._origin + movement.start, end=self._end(movement.end))

    def _fault(self, fault: Fault) -> Fault:
        start, raised = self._origin + fault.start, self._origin + fault.raised
        return replace(fault, start=start, raised=raised, end=self._end(fault.end))

    def _end(self, end: float | None) -> float | None:
        return None if end is None else self._origin + end
