"""The client of a running server. It returns Armsight's own values, and reconnects by itself."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import grpc
from typing_extensions import Self

from armsight.agent.station_info import StationInfo
from armsight.service.address import DEFAULT_ADDRESS
from armsight.service.client.connection import Connection
from armsight.service.client.joint_reporter import JointReporter
from armsight.service.client.posture_stream import newest_readings
from armsight.service.client.remote_agent import RemoteAgent, RemoteLinkAgent
from armsight.service.client.servo_client import ServoClient
from armsight.service.client.subscription import Subscription
from armsight.service.limits import MAX_PAGE_SIZE
from armsight.service.messages import events
from armsight.service.messages.clock import seconds, timestamp
from armsight.service.messages.interpretation import decode_reading
from armsight.service.messages.station import decode_scene
from armsight.service.records import FaultEvent, PredicateEvent, Reading, Total
from armsight.service.stubs import agent_pb2 as pb
from armsight.service.stubs.agent_pb2_grpc import AgentStub

Time = float | datetime | None


class Client:
    """A client of a running `armsight serve`.

    Use it in a `with` block, or call `close`. It connects at the first call. Times are Unix seconds on the server's
    clock, angles are radians and lengths are metres. Where a method takes a time, it also takes a `datetime`, which
    is local time unless it has a zone.

    A call that fails raises `Refusal`, which has the gRPC status in `code`. Two of its subtypes can come from any
    call: `UnavailableError` if the server does not answer, and `AuthenticationError` if the token is missing or wrong.

    Args:
        address: The server, as HOST:PORT.
        token: The server's token. The default is $ARMSIGHT_TOKEN.
        ca: The PEM file of the certificate to trust. The default is $ARMSIGHT_CA, and then the usual public
            authorities. TLS is always used, unless the server is on this machine and there is no `ca`.
        patience: For how many seconds a call is tried again while the server is away.
        timeout: For how many seconds a single call waits for its answer.

    Raises:
        ArmsightError: The address is not HOST:PORT, or $ARMSIGHT_TOKEN is no valid token.
        OSError: The file `ca` cannot be read.
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        token: str | None = None,
        ca: Path | str | None = None,
        *,
        patience: float = 3.0,
        timeout: float = 30.0,
    ) -> None:
        self._connection = Connection(address, token, ca, patience=patience, timeout=timeout)
        self._agent = AgentStub(self._connection.channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def address(self) -> str:
        """The server, as HOST:PORT."""
        return str(self._connection.address)

    @property
    def channel(self) -> grpc.Channel:
        """The gRPC channel, for stubs of your own. Calls that are made on it directly carry no token."""
        return self._connection.channel

    def close(self) -> None:
        """Close the connection and end all of its iterators. Any thread may call this."""
        self._connection.close()

    def scene(self) -> StationInfo:
        """Fetch what the server's station consists of.

        Returns:
            The arm with simplified meshes, the camera with its pose, the predicates and the ARSOM's map.
        """
        return decode_scene(self._connection.call(self._agent.GetStation, pb.GetStationRequest()))

    def posture(self, contours: bool = False, jpeg: bool = False) -> Reading:
        """Fetch what the agent sees now.

        Args:
            contours: Also fetch each link's outline, in pixels.
            jpeg: Also fetch the camera's image, as the content of a JPEG file.

        Returns:
            The newest reading. Check its `status`: it has joints only while that is `tracking`.
        """
        request = pb.GetPostureRequest(include_contours=contours, include_jpeg=jpeg)
        return decode_reading(self._connection.call(self._agent.GetPosture, request))

    def watch_postures(self, contours: bool = False, jpeg: bool = False, max_rate_hz: float = 0) -> Iterator[Reading]:
        """Follow what the agent sees, until the client is closed.

        A slow caller misses readings, and never gets a backlog of old ones.

        Args:
            contours: Also fetch each link's outline, in pixels.
            jpeg: Also fetch the camera's image, as the content of a JPEG file.
            max_rate_hz: The most readings in a second, or 0 for one with every frame.

        Yields:
            The newest reading. While the server is away, the readings are `stale` and no error is raised.

        Raises:
            Refusal: The rate is negative, or the server has too many streams open.
        """
        request = pb.WatchPosturesRequest(include_contours=contours, include_jpeg=jpeg, max_rate_hz=max_rate_hz)
        return newest_readings(self._connection, self._agent.WatchPostures, request)

    def subscribe_predicates(
        self, after: int | None = None, predicates: Iterable[str] = ()
    ) -> Subscription[PredicateEvent]:
        """Follow the movements: one event when a movement begins, and one when it ends.

        Each event comes once and in order, also across restarts of the server, for which the iterator waits.

        Args:
            after: Replay the log from after this sequence number; 0 is its start. The default is from now on.
            predicates: Only these predicates, in upper or lower case. The default is all.

        Returns:
            An iterator that blocks until the next event. It ends when it or the client is closed.

        Raises:
            Refusal: `after` is beyond the end of the log, or a predicate is unknown.
            LogReplacedError: The iterator raises this if the server comes back with another log.
        """
        request = pb.SubscribePredicatesRequest(after_sequence=after, predicates=_names(predicates))
        return Subscription(self._connection, self._agent.SubscribePredicates, request, events.decode_predicate_event)

    def subscribe_faults(self, after: int | None = None) -> Subscription[FaultEvent]:
        """Follow the faults: one event when a fault is raised, and one when it clears.

        Each event comes once and in order, also across restarts of the server, for which the iterator waits.

        Args:
            after: Replay the log from after this sequence number; 0 is its start. The default is from now on.
                Faults are numbered apart from movements.

        Returns:
            An iterator that blocks until the next event. It ends when it or the client is closed.

        Raises:
            Refusal: `after` is beyond the end of the log.
            LogReplacedError: The iterator raises this if the server comes back with another log.
        """
        request = pb.SubscribeFaultsRequest(after_sequence=after)
        return Subscription(self._connection, self._agent.SubscribeFaults, request, events.decode_fault_event)

    def movements(
        self, start: Time = None, end: Time = None, predicates: Iterable[str] = ()
    ) -> Iterator[PredicateEvent]:
        """List the logged movements that overlap a range of time.

        Args:
            start: The start of the range. The default is the start of the log.
            end: The end of the range. The default is no end.
            predicates: Only these predicates, in upper or lower case. The default is all.

        Yields:
            The latest event of each movement, in order of the movements' starts.

        Raises:
            Refusal: The range ends before it starts, or a predicate is unknown.
        """
        request = pb.QueryPredicatesRequest(**_range(start, end), predicates=_names(predicates))
        for page in self._pages(self._agent.QueryPredicates, request):
            yield from map(events.decode_predicate_event, page.movements)

    def movement_at(self, time: float | datetime) -> PredicateEvent | None:
        """Look up what the arm was doing at one instant.

        Args:
            time: The instant.

        Returns:
            The latest event of the movement that went on then, or None if the log has none.
        """
        return next(self.movements(time, time), None)

    def totals(self, start: Time = None, end: Time = None, predicates: Iterable[str] = ()) -> dict[str, Total]:
        """Count how often and for how long each predicate occurred in a range of time.

        Args:
            start: The start of the range. The default is the start of the log.
            end: The end of the range. The default is no end.
            predicates: Only these predicates, in upper or lower case. The default is all.

        Returns:
            The count and the durations in seconds, by predicate. One that did not occur is left out.

        Raises:
            Refusal: The range ends before it starts, or a predicate is unknown.
        """
        request = pb.QueryPredicatesRequest(**_range(start, end), predicates=_names(predicates), page_size=1)
        reply = self._connection.call(self._agent.QueryPredicates, request)
        return {
            total.predicate: Total(total.count, seconds(total.duration), seconds(total.duration_in_range))
            for total in reply.totals
        }

    def faults(self, start: Time = None, end: Time = None, active: bool = False) -> Iterator[FaultEvent]:
        """List the logged faults that overlap a range of time.

        Args:
            start: The start of the range. The default is the start of the log.
            end: The end of the range. The default is no end.
            active: Leave out the faults that have ended.

        Yields:
            The latest event of each fault, in the order in which they were raised.

        Raises:
            Refusal: The range ends before it starts.
        """
        request = pb.ListFaultsRequest(**_range(start, end), active_only=active)
        for page in self._pages(self._agent.ListFaults, request):
            yield from map(events.decode_fault_event, page.faults)

    def agent(self, contours: bool = False, *, forecast: float | None = None) -> RemoteAgent:
        """Start an agent of your own on the server, to interpret frames that you send it.

        It uses the server's station, is independent of the server's own camera, and logs nothing.

        Args:
            contours: Let each interpretation hold the links' outlines, in pixels.
            forecast: How many seconds ahead each interpretation forecasts, at most 1.

        Returns:
            The agent. Use it in a `with` block, since a server has only eight at once.
        """
        return RemoteAgent(self._connection.duplex(self._agent.Interpret), contours, forecast)

    def link_agent(self, *, forecast: float | None = None) -> RemoteLinkAgent:
        """Start an agent of your own on the server, to describe 2D links that your own tracker has found.

        Args:
            forecast: How many seconds ahead each interpretation forecasts, at most 1.

        Returns:
            The agent. Use it in a `with` block. It counts among the server's eight agents.
        """
        return RemoteLinkAgent(self._connection.duplex(self._agent.Describe), forecast)

    def joint_reporter(self) -> JointReporter:
        """Open a stream for the encoders' readings, which the server then compares with what its camera sees.

        Returns:
            The reporter. Use it in a `with` block.

        Raises:
            Refusal: The server has no camera or video to compare the readings with.
        """
        return JointReporter(self._connection, self._agent.ReportJoints)

    @cached_property
    def servo(self) -> ServoClient:
        """The calls of the visual servo, `armsight.v1.ServoPredictor`, on the same connection."""
        return ServoClient(self._connection)

    def _pages(self, method: Any, request: Any) -> Iterator[Any]:
        request.page_size = MAX_PAGE_SIZE
        while True:
            page = self._connection.call(method, request)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token


def _names(predicates: Iterable[str]) -> list[str]:
    return [predicates] if isinstance(predicates, str) else list(predicates)


def _range(start: Time, end: Time) -> dict[str, Any]:
    return {"start_time": timestamp(_unix_seconds(start)), "end_time": timestamp(_unix_seconds(end))}


def _unix_seconds(time: Time) -> float | None:
    return time.timestamp() if isinstance(time, datetime) else time
