"""The part of the servo's service that guides the tool by the agent's postures."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import replace
from typing import Protocol

import grpc

from armsight.errors import ArmsightError
from armsight.guidance import Goal
from armsight.service.errors import Refusal
from armsight.service.limits import MAX_NAMES
from armsight.service.messages.clock import optional_seconds
from armsight.service.messages.guidance import decode_goal, decode_settings, encode_guidance
from armsight.service.messages.interpretation import encode_contours, encode_interpretation
from armsight.service.server.interceptor import Context
from armsight.service.server.quota import Quota
from armsight.service.stubs import servo_pb2 as pb
from armsight.service.stubs.agent_pb2 import InterpretRequest
from armsight.servo.guide.guide import Guide
from armsight.servo.station_view import StationView
from armsight.values import Fault, Interpretation, Movement

MAX_GUIDE_STREAMS = 8
MAX_MORE_FRAMES = 15
Interpreter = Callable[[InterpretRequest], Awaitable[Interpretation]]


class ServedAgent(Protocol):
    """What a guide needs of an `AgentService`."""

    @property
    def station(self) -> StationView:
        """The station that is served."""

    def newest(self) -> Interpretation | str:
        """Give the interpretation of the server's own cameras, or why it is stale."""

    def interpreter(self) -> AbstractAsyncContextManager[Interpreter]:
        """Lend an agent for a client's own frames."""


class GuideHandlers:
    """The handlers of Guide and GetGuidance, which `ServoService` inherits."""

    def __init__(self, agent: ServedAgent | None) -> None:
        self._agent = agent
        self._guide_streams = Quota(MAX_GUIDE_STREAMS, "Guide streams")
        self._replies: dict[object, pb.GuideResponse] = {}
        """The last reply of each open stream, the newest last."""

    async def Guide(
        self, requests: AsyncIterator[pb.GuideRequest], context: Context
    ) -> AsyncIterator[pb.GuideResponse]:
        """Guide the tool, with a command for each request."""
        agent = self._agent
        if agent is None:
            message = "Guide needs to see the arm. Start the server with `armsight serve --station STATION`."
            raise Refusal(grpc.StatusCode.FAILED_PRECONDITION, message)
        async with AsyncExitStack() as on_exit:
            on_exit.enter_context(self._guide_streams.place())
            session = None
            async for request in requests:
                if session is None:
                    if not request.WhichOneof("goal"):
                        raise ArmsightError("A stream's first request needs a goal, such as tool_goal, or hold.")
                    guide = await asyncio.to_thread(Guide, agent.station, decode_settings(request.settings))
                    has_frames = request.HasField("frame")
                    interpreter = await on_exit.enter_async_context(agent.interpreter()) if has_frames else None
                    session = _GuideSession(guide, agent, interpreter)
                    on_exit.callback(self._replies.pop, session, None)
                elif request.HasField("settings"):
                    raise ArmsightError("Only a stream's first request may have settings. Open another stream.")
                reply = await session.step(request)
                self._replies.pop(session, None)
                self._replies[session] = reply
                yield reply

    async def GetGuidance(self, request: pb.GetGuidanceRequest, context: Context) -> pb.GetGuidanceResponse:
        """Give the newest reply of any open Guide stream."""
        reply = pb.GetGuidanceResponse(guidance=next(reversed(self._replies.values()), None))
        if reply.HasField("guidance"):
            reply.guidance.ClearField("seen")
        return reply


class _GuideSession:
    """One stream. With no `interpreter`, it steers by the server's own cameras and its clock."""

    def __init__(self, guide: Guide, agent: ServedAgent, interpreter: Interpreter | None) -> None:
        self._guide = guide
        self._agent = agent
        self._interpreter = interpreter
        self._goal: Goal | None = None
        self._seen: Interpretation | None = None
        self._frame_times: dict[str, int] = {}
        self._has_times: bool | None = None

    async def step(self, request: pb.GuideRequest) -> pb.GuideResponse:
        if request.WhichOneof("goal"):
            self._goal = decode_goal(request)
        encoders = request.encoders or request.frame.encoders
        if len(encoders) > MAX_NAMES or len(request.more_frames) > MAX_MORE_FRAMES:
            raise ArmsightError(f"A request may have {MAX_NAMES} encoders and {MAX_MORE_FRAMES} more frames.")
        problem = ""
        if self._interpreter:
            now = self._callers_time(request)
            told = await self._interpret(self._interpreter, request)
            seen = self._seen
        else:
            if request.HasField("frame") or request.more_frames:
                raise ArmsightError("This stream began without a frame, so it uses the server's cameras. Open another.")
            newest = self._agent.newest()
            now = time.time()
            problem = newest if isinstance(newest, str) else ""
            told = seen = None if isinstance(newest, str) else newest
        guidance = await asyncio.to_thread(self._guide.step, self._goal, seen, now=now, encoders=dict(encoders))
        reply = encode_guidance(guidance)
        if problem and guidance.state == "features lost":
            reply.reason = problem
        if told:
            reply.seen.CopyFrom(encode_interpretation(told, self._agent.station.scene.arm))
            if request.frame.include_contours:
                reply.seen.contours.extend(encode_contours(told))
        return reply

    def _callers_time(self, request: pb.GuideRequest) -> float | None:
        has_time = request.HasField("time")
        if self._has_times not in (None, has_time):
            raise ArmsightError("Give a time in every request of a stream, or in none.")
        if not (has_time or request.HasField("frame")):
            raise ArmsightError("This stream began with a frame, so each request needs a frame or a time.")
        self._has_times = has_time
        now = optional_seconds(request, "time")
        return None if now is None else round(now, 6)

    async def _interpret(self, interpreter: Interpreter, request: pb.GuideRequest) -> Interpretation | None:
        """Interpret the request's new frames. Give the newest interpretation, with the events of just these frames."""
        movements: tuple[Movement, ...] = ()
        faults: tuple[Fault, ...] = ()
        for frame in [request.frame, *request.more_frames] if request.HasField("frame") else request.more_frames:
            taken = frame.time.ToNanoseconds()
            if self._frame_times.get(frame.camera) == taken:
                continue  # A camera that hangs gives its last frame again. That is a stale picture, and no mistake.
            self._frame_times[frame.camera] = taken
            self._seen = await interpreter(frame)
            movements += self._seen.movements
            faults += self._seen.faults
        return self._seen and replace(self._seen, movements=movements, faults=faults)
