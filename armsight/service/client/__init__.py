"""The typed client. It returns the project's own values, reconnects and resumes by itself, and needs no torch."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from armsight.service.client.connection import Connection
from armsight.service.client.joint_reporter import JointReporter
from armsight.service.client.posture_stream import newest_readings
from armsight.service.client.remote_agent import RemoteAgent
from armsight.service.client.subscription import Subscription
from armsight.service.limits import MAX_PAGE_SIZE
from armsight.service.messages import events
from armsight.service.messages.clock import seconds, timestamp
from armsight.service.messages.interpretation import decode_reading
from armsight.service.records import FaultEvent, PredicateEvent, Reading, Total
from armsight.service.stubs import agent_pb2 as pb
from armsight.service.stubs.agent_pb2_grpc import AgentStub

if TYPE_CHECKING:
    from armsight.agent.station_info import StationInfo
    from armsight.service.servo_client import ServoClient

Time = float | datetime | None
"""Unix seconds, or a datetime, which is local unless it has a zone."""


class Client(Connection):
    """A running `armsight serve`. A failed call raises `Refusal`. `close`, from any thread, ends all iterators."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def scene(self) -> "StationInfo":
        from armsight.service.messages.station import decode_scene  # It brings in numba.

        return decode_scene(self.call(self._agent.GetStation, pb.GetStationRequest()))

    def posture(self, contours: bool = False, jpeg: bool = False) -> Reading:
        request = pb.GetPostureRequest(include_contours=contours, include_jpeg=jpeg)
        return decode_reading(self.call(self._agent.GetPosture, request))

    def watch_postures(self, contours: bool = False, jpeg: bool = False, max_rate_hz: float = 0) -> Iterator[Reading]:
        """Always the newest reading, however slow the caller. While the server is away, the readings are stale."""
        request = pb.WatchPosturesRequest(include_contours=contours, include_jpeg=jpeg, max_rate_hz=max_rate_hz)
        return newest_readings(self, self._agent.WatchPostures, request)

    def subscribe_predicates(
        self, after: int | None = None, predicates: Iterable[str] = ()
    ) -> Subscription[PredicateEvent]:
        """Each event after the sequence number `after`, or from now, once and in order, across any restarts."""
        request = pb.SubscribePredicatesRequest(after_sequence=after, predicates=_names(predicates))
        return Subscription(self, self._agent.SubscribePredicates, request, events.decode_predicate_event)

    def subscribe_faults(self, after: int | None = None) -> Subscription[FaultEvent]:
        request = pb.SubscribeFaultsRequest(after_sequence=after)
        return Subscription(self, self._agent.SubscribeFaults, request, events.decode_fault_event)

    def movements(
        self, start: Time = None, end: Time = None, predicates: Iterable[str] = ()
    ) -> Iterator[PredicateEvent]:
        """The latest event of each movement that overlaps the range, in order."""
        request = pb.QueryPredicatesRequest(**_range(start, end), predicates=_names(predicates))
        for page in self._pages(self._agent.QueryPredicates, request):
            yield from map(events.decode_predicate_event, page.movements)

    def movement_at(self, time: float | datetime) -> PredicateEvent | None:
        return next(self.movements(time, time), None)

    def totals(self, start: Time = None, end: Time = None, predicates: Iterable[str] = ()) -> dict[str, Total]:
        """How often and how long each predicate occurred."""
        request = pb.QueryPredicatesRequest(**_range(start, end), predicates=_names(predicates), page_size=1)
        return {
            total.predicate: Total(total.count, seconds(total.duration), seconds(total.duration_in_range))
            for total in self.call(self._agent.QueryPredicates, request).totals
        }

    def faults(self, start: Time = None, end: Time = None, active: bool = False) -> Iterator[FaultEvent]:
        """The latest event of each fault that overlaps the range. `active` leaves out those that have ended."""
        for page in self._pages(self._agent.ListFaults, pb.ListFaultsRequest(**_range(start, end), active_only=active)):
            yield from map(events.decode_fault_event, page.faults)

    def agent(self, contours: bool = False) -> RemoteAgent:
        """A tracker of one's own on the server, for one's own frames."""
        return RemoteAgent(self.duplex(self._agent.Interpret), contours)

    def joint_reporter(self) -> JointReporter:
        return JointReporter(self, self._agent.ReportJoints)

    @cached_property
    def servo(self) -> "ServoClient":
        """The calls of `armsight.v1.ServoPredictor`."""
        from armsight.service.servo_client import ServoClient  # It brings in OpenCV.

        return ServoClient(self)

    @cached_property
    def _agent(self) -> AgentStub:
        return AgentStub(self.channel)

    def _pages(self, method: Any, request: Any) -> Iterator[Any]:
        request.page_size = MAX_PAGE_SIZE
        while True:
            yield (page := self.call(method, request))
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token


def _names(predicates: Iterable[str]) -> list[str]:
    return [predicates] if isinstance(predicates, str) else list(predicates)


def _range(start: Time, end: Time) -> dict[str, Any]:
    start, end = (time.timestamp() if isinstance(time, datetime) else time for time in (start, end))
    return {"start_time": timestamp(start), "end_time": timestamp(end)}
