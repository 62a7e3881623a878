"""The newest interpretation, serialised once for all readers, and never served once it is old."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import replace
from functools import cached_property

from armsight.geometry.arm import Arm
from armsight.recordings.live.connections import STALE_AFTER_S
from armsight.service.agent_service.sources import SourcedFrame, Sources
from armsight.service.messages.clock import duration, timestamp
from armsight.service.messages.images import encode_jpeg
from armsight.service.messages.interpretation import encode_contours, encode_interpretation
from armsight.service.server.notifier import Notifier
from armsight.service.stubs import interpretation_pb2 as pb
from armsight.values import UNKNOWN, Array, Interpretation, LinkEstimate

TICK_S = 0.1
"""How often the newest interpretation's age is checked."""
STALE_REPEAT_S = 0.5
"""How often streams are told again that it is stale, so that they can tell a stale server from a dead one."""


class _Picture:
    """One camera's latest frame, with its links."""

    def __init__(self, image: Array, links: tuple[LinkEstimate, ...], frame: SourcedFrame) -> None:
        self._image = image
        self._camera = frame.camera
        self.links = links
        self.arrived = frame.frame.time

    @cached_property
    def jpeg(self) -> asyncio.Task[bytes]:
        def encode() -> bytes:
            jpeg = encode_jpeg(self._image)
            message = pb.Interpretation(pictures={self._camera: jpeg}) if self._camera else pb.Interpretation(jpeg=jpeg)
            return message.SerializeToString()

        return asyncio.create_task(asyncio.to_thread(encode))


class _Snapshot:
    """One frame's message in parts. Serialised messages merge when they are joined, so a reply is a concatenation."""

    def __init__(self, seen: Interpretation, pictures: Iterable[_Picture], arrived: float, body: bytes) -> None:
        self.seen = seen
        self.pictures = tuple(pictures)
        self.arrived = arrived
        self.body = body

    @cached_property
    def contours(self) -> bytes:
        return pb.Interpretation(contours=encode_contours(self.seen)).SerializeToString()


class Postures:
    """Holds the newest interpretation for all readers. Make it on the event loop.

    Staleness is judged by the clock, so the posture also goes stale when the tracker hangs.
    """

    def __init__(self, arm: Arm, source: Sources | None, latency: float) -> None:
        self._arm = arm
        self._source = source
        self._latency = latency
        self._loop = asyncio.get_running_loop()
        self._newest: _Snapshot | None = None
        self._pictures: dict[str, _Picture] = {}
        self._frames = 0
        self._withdrawn = ""
        self.changes = Notifier()

    def publish(self, seen: Interpretation, image: Array, sourced: SourcedFrame) -> None:
        """Make a frame's interpretation the newest. The live loop calls this from its own thread.

        Readers miss frames, so with several cameras it holds the latest links and picture of each.
        """
        frame = sourced.frame
        self._frames += 1
        self._pictures[sourced.camera] = _Picture(image, seen.links, sourced)
        fresh = {name: one for name, one in self._pictures.items() if frame.time - one.arrived <= STALE_AFTER_S}
        if seen.cameras:
            links = [link for picture in fresh.values() for link in picture.links]
            seen = replace(seen, links=tuple(links) if seen.posture else (), cameras=tuple(fresh))
        message = encode_interpretation(seen, self._arm)
        message.source.CopyFrom(self._counters(frame.position))
        self._newest = _Snapshot(seen, fresh.values(), frame.time, message.SerializeToString())
        self._withdrawn = ""
        self._loop.call_soon_threadsafe(self.changes.announce)

    def withdraw(self, reason: str) -> None:
        """Report the posture as stale for this reason, until the next one is published."""
        self._withdrawn = reason

    @property
    def problem(self) -> str:
        """Why there is no current interpretation. Empty while there is one."""
        return self._problem(self._newest)

    @property
    def current(self) -> Interpretation | None:
        """The newest interpretation, or None if it is stale."""
        return None if self.problem or not self._newest else self._newest.seen

    async def reply(self, contours: bool, jpeg: bool) -> bytes:
        """Serialise the newest interpretation with its age, or else why it is stale."""
        newest = self._newest
        picture = b""
        if jpeg and newest and not self.problem:
            picture = b"".join([await asyncio.shield(one.jpeg) for one in newest.pictures])
        age = time.monotonic() - newest.arrived + self._latency if newest else None
        problem = self._problem(newest)
        if problem or not newest:
            return pb.Interpretation(
                status=pb.STATUS_STALE,
                reason=problem,
                frame_time=timestamp(newest.seen.time if newest else None),
                age=duration(age),
                predicate=UNKNOWN,
                unchecked_joints=self._arm.joint_names,
                source=self._counters(None),
            ).SerializeToString()
        stamp = pb.Interpretation(age=duration(age)).SerializeToString()
        return b"".join([newest.body, newest.contours if contours else b"", picture, stamp])

    async def follow(self, contours: bool, jpeg: bool, max_rate_hz: float) -> AsyncIterator[bytes]:
        """Yield a reply after each change, at most `max_rate_hz` times a second unless that is 0."""
        seen = -1
        while True:
            seen = await self.changes.after(seen)
            yield await self.reply(contours, jpeg)
            if max_rate_hz:
                await asyncio.sleep(1 / max_rate_hz)

    async def watch_staleness(self, on_change: Callable[[str], None]) -> None:
        """Tell readers when the frames stop, and again while they stay away. `on_change` gets each new `problem`."""
        known = None
        told = 0.0
        while True:
            problem = self.problem
            if problem != known:
                on_change(problem)
            if problem and (not known or time.monotonic() - told > STALE_REPEAT_S):
                told = time.monotonic()
                self.changes.announce()
            known = problem
            await asyncio.sleep(TICK_S)

    def _problem(self, snapshot: _Snapshot | None) -> str:
        if self._source is None:
            return "The server has no source. Start it with `armsight serve --source SOURCE`."
        problem = self._source.problem or self._withdrawn
        if problem:
            return problem
        if snapshot is None:
            return "The tracker is starting."
        return "The tracker has no recent result." if time.monotonic() - snapshot.arrived > STALE_AFTER_S else ""

    def _counters(self, position: float | None) -> pb.SourceState:
        dropped = self._source.dropped if self._source else 0
        return pb.SourceState(frames=self._frames, dropped=dropped, position=duration(position))
