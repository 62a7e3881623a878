"""The service `armsight.v1.Agent`. Its calls are described in protos/armsight/v1/agent.proto."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.recordings.live.source import LiveSource
from armsight.service.agent_service import queries
from armsight.service.agent_service.clocked_agent import ClockedAgent, StationLike
from armsight.service.agent_service.encoders import Encoders, in_joint_order
from armsight.service.agent_service.journal import EventStream, Journal
from armsight.service.agent_service.live_loop import LiveLoop
from armsight.service.agent_service.postures import Postures
from armsight.service.errors import Refusal
from armsight.service.limits import MAX_CLOCK_SKEW_S, MAX_INTERPRET_STREAMS, MAX_NAMES
from armsight.service.messages import images
from armsight.service.messages.clock import optional_seconds, seconds
from armsight.service.messages.events import AFTER_HEADER, LOG_ID_HEADER
from armsight.service.messages.interpretation import encode_contours, encode_ending, encode_interpretation
from armsight.service.messages.station import encode_scene
from armsight.service.server import Server, Service
from armsight.service.server.interceptor import Context
from armsight.service.server.quota import Quota
from armsight.service.stubs import agent_pb2 as pb
from armsight.service.stubs.agent_pb2_grpc import add_AgentServicer_to_server
from armsight.values import Array


class AgentService(Service):
    """Without a source it still serves the station, the log and `Interpret`."""

    name = "armsight.v1.Agent"

    def __init__(self, station: StationLike, log: Path, source: LiveSource | None = None, latency: float = 0.0) -> None:
        self._station, self._log, self._source, self._latency = station, log, source, latency
        self._scene = station.scene
        self._scene_message = encode_scene(self._scene).SerializeToString()
        self._encoders = Encoders(self._scene.arm, station.reading)
        self._interpret_streams = Quota(MAX_INTERPRET_STREAMS, "Interpret streams")
        # Clients' frames take turns, so that however many there are, the live tracker keeps its share of the CPU.
        self._interpreter = ThreadPoolExecutor(1, "interpret")
        self._live_loop: LiveLoop | None = None

    def register(self, server: grpc.aio.Server) -> None:
        add_AgentServicer_to_server(self, server)

    async def start(self, server: Server) -> None:
        def on_change(problem: str) -> None:
            if self._source:
                server.health.set(self.name, not problem and not server.is_stopping)
                logging.getLogger(__name__).info(f"Stale: {problem}" if problem else f"Watching {self._source.name}.")

        self._journal = Journal(self._log, server.stop)
        self._postures = Postures(self._scene.arm, self._source, self._latency)
        self._watch = asyncio.create_task(self._postures.keep_watch(on_change))
        if self._source:
            parts = self._journal, self._postures, self._encoders
            self._live_loop = LiveLoop(self._station, self._source, *parts, self._latency, server.stop)
            self._live_loop.start()

    async def drain(self) -> None:
        self._watch.cancel()
        if self._live_loop:
            await asyncio.to_thread(self._live_loop.stop)
        self._postures.withdraw("The server is stopping.")
        self._postures.changes.close()
        await self._journal.close()

    def seen_posture(self) -> tuple[Arm, Array] | None:
        """The arm and its joints as they are now, or None while it is lost or the source is stale."""
        seen = self._postures.current
        return (self._scene.arm, seen.posture.joints) if seen and seen.status == "tracking" and seen.posture else None

    async def GetStation(self, request: pb.GetStationRequest, context: Context) -> bytes:
        return self._scene_message

    async def GetPosture(self, request: pb.GetPostureRequest, context: Context) -> bytes:
        return await self._postures.reply(request.include_contours, request.include_jpeg)

    def WatchPostures(self, request: pb.WatchPosturesRequest, context: Context) -> AsyncIterator[bytes]:
        if not request.max_rate_hz >= 0:
            raise ArmsightError(f"max_rate_hz is {request.max_rate_hz}. Give a positive rate, or 0 for every frame.")
        return self._postures.follow(request.include_contours, request.include_jpeg, request.max_rate_hz)

    async def SubscribePredicates(self, request: pb.SubscribePredicatesRequest, context: Context) -> AsyncIterator[Any]:
        predicates = frozenset(await self._spelled(request.predicates))
        async for event in self._subscribe(self._journal.predicates, request, context, predicates):
            yield event

    def SubscribeFaults(self, request: pb.SubscribeFaultsRequest, context: Context) -> AsyncIterator[Any]:
        return self._subscribe(self._journal.faults, request, context)

    async def QueryPredicates(self, request: pb.QueryPredicatesRequest, context: Context) -> Any:
        request.predicates[:] = await self._spelled(request.predicates)
        return await asyncio.to_thread(queries.query_predicates, self._journal.reader, request)

    async def ListFaults(self, request: pb.ListFaultsRequest, context: Context) -> Any:
        return await asyncio.to_thread(queries.list_faults, self._journal.reader, request)

    async def Interpret(self, requests: AsyncIterator[pb.InterpretRequest], context: Context) -> AsyncIterator[Any]:
        with self._interpret_streams.place():
            tracker = await self._aside(ClockedAgent, self._station)
            async for request in requests:
                if request.finish:
                    yield encode_ending(await self._aside(tracker.finish))
                    return
                yield await self._aside(self._interpret, tracker, request)

    async def ReportJoints(self, requests: AsyncIterator[pb.ReportJointsRequest], context: Context) -> Any:
        if not self._source:
            raise Refusal(grpc.StatusCode.FAILED_PRECONDITION, self._postures.problem)
        count = 0
        async for request in requests:
            now, read = time.time(), optional_seconds(request, "time")
            # Later readings may be old because the network held them up.
            if read is not None and (read - now if count else abs(read - now)) > MAX_CLOCK_SKEW_S:
                raise ArmsightError(
                    f"A reading's time is {read - now:+.1f} s from the server's. "
                    "Send Unix time and synchronise the clocks, or leave the time unset."
                )
            self._encoders.report(now if read is None else read, request.positions)
            count += 1
        return pb.ReportJointsResponse(readings=count)

    async def _subscribe(
        self, feed: EventStream, request: Any, context: Context, predicates: Collection[str] = ()
    ) -> AsyncIterator[Any]:
        after = feed.place(request.after_sequence if request.HasField("after_sequence") else None)
        await context.send_initial_metadata([(LOG_ID_HEADER, self._journal.id), (AFTER_HEADER, str(after))])
        async for event in feed.follow(after, predicates):
            yield event

    async def _spelled(self, predicates: Collection[str]) -> list[str]:
        if len(predicates) > MAX_NAMES:
            raise ArmsightError(f"The filter has {len(predicates)} predicates. Give at most {MAX_NAMES}.")
        if not predicates:
            return []
        return await asyncio.to_thread(self._journal.reader.spelled, predicates, self._scene.predicates)

    def _aside(self, work: Callable[..., Any], *arguments: Any) -> asyncio.Future[Any]:
        return asyncio.get_running_loop().run_in_executor(self._interpreter, work, *arguments)

    def _interpret(self, tracker: ClockedAgent, request: pb.InterpretRequest) -> Any:
        if not request.HasField("time") or request.WhichOneof("content") not in ("encoded_image", "raw_image"):
            raise ArmsightError("A frame needs a time, and either encoded_image or raw_image.")
        raw = request.HasField("raw_image")
        image = images.decode_raw(request.raw_image) if raw else images.decode_file(request.encoded_image)
        encoders = (
            in_joint_order(request.encoders, self._scene.arm, self._station.reading) if request.encoders else None
        )
        seen = tracker.interpret(images.fit(image, self._scene.camera), seconds(request.time), encoders)
        reply = encode_interpretation(seen, self._scene.arm)
        reply.frame_time.CopyFrom(request.time)
        reply.contours.extend(encode_contours(seen) if request.include_contours else ())
        return reply
