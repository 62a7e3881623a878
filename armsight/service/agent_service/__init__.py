"""The service `armsight.v1.Agent`. Its calls are described in protos/armsight/v1/agent.proto."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import grpc

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.recordings.live.source import LiveSource
from armsight.service.agent_service import queries
from armsight.service.agent_service.clocked_agent import StationLike, StreamClock
from armsight.service.agent_service.encoders import Encoders
from armsight.service.agent_service.journal import EventStream, Journal
from armsight.service.agent_service.live_loop import LiveLoop
from armsight.service.agent_service.postures import Postures
from armsight.service.agent_service.request_agent import RequestAgent
from armsight.service.agent_service.sources import Sources
from armsight.service.errors import Refusal
from armsight.service.limits import MAX_CLOCK_SKEW_S, MAX_INTERPRET_STREAMS, MAX_NAMES
from armsight.service.messages.clock import optional_seconds, seconds
from armsight.service.messages.events import AFTER_HEADER, LOG_ID_HEADER
from armsight.service.messages.interpretation import decode_links, encode_ending, encode_interpretation
from armsight.service.messages.station import encode_scene
from armsight.service.server import Server, Service
from armsight.service.server.interceptor import Context
from armsight.service.server.quota import Quota
from armsight.service.stubs import agent_pb2 as pb
from armsight.service.stubs.agent_pb2_grpc import add_AgentServicer_to_server
from armsight.values import Array, Interpretation


class AgentService(Service):
    """Watches live sources, logs its movements and faults, and answers calls about them.

    Args:
        station: The taught station.
        log: The SQLite file of the events. It is made if it is missing.
        source: The camera or video to watch, or one for each of the station's cameras by name. Without any, the
            station, the log, `Interpret` and `Describe` are still served.
        latency: How many seconds a frame takes from the lens to this machine.
        forecast: How many seconds ahead each live interpretation forecasts.
    """

    name = "armsight.v1.Agent"

    def __init__(
        self,
        station: StationLike,
        log: Path,
        source: LiveSource | Mapping[str, LiveSource] | None = None,
        latency: float = 0.0,
        forecast: float | None = None,
    ) -> None:
        self.station = station
        self._log = log
        self._source = Sources(source if isinstance(source, Mapping) else {"": source}) if source else None
        self._forecast = forecast
        self._latency = latency
        self._scene = station.scene
        self._scene_message = encode_scene(self._scene).SerializeToString()
        self._encoders = Encoders(self._scene.arm, station.reading)
        self._interpret_streams = Quota(MAX_INTERPRET_STREAMS, "Interpret streams")
        # Clients' frames take turns, so that however many there are, the live tracker keeps its share of the CPU.
        self._interpreter = ThreadPoolExecutor(1, "interpret")
        self._live_loop: LiveLoop | None = None

    def register(self, server: grpc.aio.Server) -> None:
        """Add the handlers to a gRPC server."""
        add_AgentServicer_to_server(self, server)

    async def start(self, server: Server) -> None:
        """Open the log, and start to watch the source."""

        def on_change(problem: str) -> None:
            if self._source:
                server.health.set(self.name, not problem and not server.is_stopping)
                logging.getLogger(__name__).info(f"Stale: {problem}" if problem else f"Watching {self._source.name}.")

        self._journal = Journal(self._log, server.stop)
        self._postures = Postures(self._scene.arm, self._source, self._latency)
        self._staleness_task = asyncio.create_task(self._postures.watch_staleness(on_change))
        if self._source:
            self._live_loop = LiveLoop(
                station=self.station,
                source=self._source,
                journal=self._journal,
                postures=self._postures,
                encoders=self._encoders,
                latency=self._latency,
                forecast=self._forecast,
                on_failure=server.stop,
            )
            self._live_loop.start()

    async def drain(self) -> None:
        """Stop watching, and close the log and the streams."""
        self._staleness_task.cancel()
        if self._live_loop:
            await asyncio.to_thread(self._live_loop.stop)
        self._postures.withdraw("The server is stopping.")
        self._postures.changes.close()
        await self._journal.close()

    def seen_posture(self) -> tuple[Arm, Array] | None:
        """Return the arm and its joints as they are now, or None while it is lost or the source is stale."""
        seen = self._postures.current
        if seen and seen.status == "tracking" and seen.posture:
            return self._scene.arm, seen.posture.joints
        return None

    def newest(self) -> Interpretation | str:
        """Give the newest interpretation of the server's own cameras, or why there is none."""
        if not self._source:
            raise Refusal(grpc.StatusCode.FAILED_PRECONDITION, self._postures.problem)
        return self._postures.current or self._postures.problem

    @asynccontextmanager
    async def interpreter(self) -> AsyncIterator[Callable[[pb.InterpretRequest], Awaitable[Interpretation]]]:
        """Lend an agent for a client's own frames. It counts as one of the Interpret streams."""
        with self._interpret_streams.place():
            yield partial(self._in_worker, RequestAgent(self.station).interpret)

    async def GetStation(self, request: pb.GetStationRequest, context: Context) -> bytes:
        """Give the arm, the cameras, the predicates and the map."""
        return self._scene_message

    async def GetPosture(self, request: pb.GetPostureRequest, context: Context) -> bytes:
        """Give the newest interpretation."""
        return await self._postures.reply(request.include_contours, request.include_jpeg)

    def WatchPostures(self, request: pb.WatchPosturesRequest, context: Context) -> AsyncIterator[bytes]:
        """Stream the newest interpretation whenever it changes."""
        if not request.max_rate_hz >= 0:
            raise ArmsightError(f"max_rate_hz is {request.max_rate_hz}. Give a positive rate, or 0 for every frame.")
        return self._postures.follow(request.include_contours, request.include_jpeg, request.max_rate_hz)

    async def SubscribePredicates(self, request: pb.SubscribePredicatesRequest, context: Context) -> AsyncIterator[Any]:
        """Stream the predicate events, from the log and then live."""
        predicates = frozenset(await self._spelled(request.predicates))
        async for event in self._subscribe(self._journal.predicates, request, context, predicates):
            yield event

    def SubscribeFaults(self, request: pb.SubscribeFaultsRequest, context: Context) -> AsyncIterator[Any]:
        """Stream the fault events, from the log and then live."""
        return self._subscribe(self._journal.faults, request, context)

    async def QueryPredicates(self, request: pb.QueryPredicatesRequest, context: Context) -> Any:
        """Give a page of the logged movements."""
        request.predicates[:] = await self._spelled(request.predicates)
        return await asyncio.to_thread(queries.query_predicates, self._journal.reader, request)

    async def ListFaults(self, request: pb.ListFaultsRequest, context: Context) -> Any:
        """Give a page of the logged faults."""
        return await asyncio.to_thread(queries.list_faults, self._journal.reader, request)

    async def Interpret(self, requests: AsyncIterator[pb.InterpretRequest], context: Context) -> AsyncIterator[Any]:
        """Interpret a client's own frames, with an agent of its own."""
        with self._interpret_streams.place():
            agent = RequestAgent(self.station)
            async for request in requests:
                if request.finish:
                    yield encode_ending(await self._in_worker(agent.finish))
                    return
                yield await self._in_worker(agent.reply, request)

    async def Describe(self, requests: AsyncIterator[pb.DescribeRequest], context: Context) -> AsyncIterator[Any]:
        """Interpret a client's own 2D links, with the ARSOM alone."""
        with self._interpret_streams.place():
            agent = None
            clock = StreamClock()
            async for request in requests:
                agent = agent or self.station.link_agent(forecast=optional_seconds(request, "forecast"))
                if request.finish:
                    yield encode_ending(clock.ended(agent.finish()))
                    return
                if not request.HasField("time") or len(request.links) > MAX_NAMES:
                    raise ArmsightError(f"A frame needs a time, and at most {MAX_NAMES} links.")
                elapsed = clock.elapsed(seconds(request.time))
                seen = await self._in_worker(agent.interpret, decode_links(request.links), elapsed)
                yield encode_interpretation(clock.told(seen), self._scene.arm)

    async def ReportJoints(self, requests: AsyncIterator[pb.ReportJointsRequest], context: Context) -> Any:
        """Take in a stream of encoder readings."""
        if not self._source:
            raise Refusal(grpc.StatusCode.FAILED_PRECONDITION, self._postures.problem)
        count = 0
        async for request in requests:
            self._encoders.report(_reading_time(request, is_first=count == 0), request.positions)
            count += 1
        return pb.ReportJointsResponse(readings=count)

    async def _subscribe(
        self, stream: EventStream, request: Any, context: Context, predicates: Collection[str] = ()
    ) -> AsyncIterator[Any]:
        wanted = request.after_sequence if request.HasField("after_sequence") else None
        after = stream.starting_point(wanted)
        await context.send_initial_metadata([(LOG_ID_HEADER, self._journal.id), (AFTER_HEADER, str(after))])
        async for event in stream.follow(after, predicates):
            yield event

    async def _spelled(self, predicates: Collection[str]) -> list[str]:
        if len(predicates) > MAX_NAMES:
            raise ArmsightError(f"The filter has {len(predicates)} predicates. Give at most {MAX_NAMES}.")
        if not predicates:
            return []
        return await asyncio.to_thread(self._journal.reader.spelled, predicates, self._scene.predicates)

    def _in_worker(self, work: Callable[..., Any], *arguments: Any) -> asyncio.Future[Any]:
        return asyncio.get_running_loop().run_in_executor(self._interpreter, work, *arguments)


def _reading_time(request: pb.ReportJointsRequest, is_first: bool) -> float:
    """Return when the joints were read, in Unix seconds, and refuse a time that shows a wrong clock."""
    now = time.time()
    read = optional_seconds(request, "time")
    if read is None:
        return now
    skew = read - now
    # Later readings may be old because the network held them up.
    if skew > MAX_CLOCK_SKEW_S or (is_first and skew < -MAX_CLOCK_SKEW_S):
        raise ArmsightError(
            f"A reading's time is {skew:+.1f} s from the server's. "
            "Send Unix time and synchronise the clocks, or leave the time unset."
        )
    return read
