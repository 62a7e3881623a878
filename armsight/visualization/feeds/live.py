"""A live agent as a feed. The last minutes are kept, so that the operator can pause and look back."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

import cv2
import numpy as np

from armsight.agent.run_frames import FrameCodec
from armsight.agent.station_info import StationInfo
from armsight.errors import ArmsightError
from armsight.guidance import Guidance
from armsight.service.client import Client
from armsight.service.records import FaultEvent, PredicateEvent, Reading
from armsight.values import Array, Fault, Interpretation, Movement
from armsight.visualization.feeds.feed import Alarm, Feed
from armsight.visualization.feeds.follower import FAULTS_KEPT_S, MOVEMENTS_KEPT_S, AgentFollower

FRAMES_KEPT = 18_000
PICTURE_BYTES_KEPT = 64 * 2**20
_GAP_MARK_S = 0.002
"""How long after the last frame a gap is marked: enough for `index_at` to tell the two apart."""

Span = TypeVar("Span", Movement, Fault)


class LiveFeed(Feed):
    """Follows a server. Times are seconds on its clock, since the last local midnight before the feed was opened.

    Args:
        address: The server's name, for messages.
        connect: Makes a new client of it.
        frames_kept: How many frames are kept to look back at.
    """

    live = True
    no_picture = "This frame's picture is no longer kept."

    def __init__(self, address: str, connect: Callable[[], Client], frames_kept: int = FRAMES_KEPT) -> None:
        super().__init__(address)
        self._midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
        self._frames_kept = frames_kept
        self._scene_bytes = b""
        self._alarm: Alarm | None = Alarm("CONNECTING", f"Waiting for the agent at {address}.")
        self._movements: dict[float, tuple[int, Movement]] = {}
        self._faults: dict[float, tuple[int, Fault]] = {}
        self._decoded: dict[str, tuple[bytes, Array | None]] = {}
        """Each camera's JPEG file that was shown last, and its image."""
        self._follower = AgentFollower(connect)

    def poll(self) -> Alarm | None:
        """Take in what the server has sent. Return an alarm if it has no current posture."""
        news = self._follower.news
        spans_changed = False
        for _ in range(news.qsize()):
            item = news.get()
            match item:
                case Reading():
                    self._on_reading(item)
                case PredicateEvent():
                    self._store_span(self._movements, item.movement.start, item.sequence, item.movement)
                case FaultEvent():
                    fault = replace(item.fault, raised=item.fault.raised - self._midnight)
                    self._store_span(self._faults, fault.id + fault.start, item.sequence, fault)
                case StationInfo():
                    self._on_connected(item)
                case ArmsightError():
                    self._interrupt(Alarm("DISCONNECTED", f"{item} Trying again."))
            spans_changed |= not isinstance(item, Reading)
        if spans_changed:
            self.set_spans(self._recent(self._movements, MOVEMENTS_KEPT_S), self._recent(self._faults, FAULTS_KEPT_S))
        return self._alarm

    def interpretation(self, index: int) -> Interpretation:
        """Return a frame's interpretation as it was made at the time."""
        return self._codec.decode(self.frames[index], self._contours[index])

    def picture(self, index: int, camera: str = "") -> tuple[int, Array] | None:
        """Return the index and the RGB image of a camera's frame, or None if that is no longer kept."""
        place = index - len(self.times) + len(self._jpegs)
        jpeg = self._jpegs[place].get(camera) if place >= 0 else None
        if not jpeg:
            return None
        shown, image = self._decoded.get(camera, (b"", None))
        if jpeg != shown:
            image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
            image = None if image is None else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
            self._decoded[camera] = (jpeg, image)
        return None if image is None else (index, image)

    def guidance(self, index: int) -> Guidance | None:
        """Return what a guide on the server was doing at a frame's time, if there was one."""
        return self._guidance[index]

    def close(self) -> None:
        """Disconnect."""
        self._follower.close()

    def _on_connected(self, scene: StationInfo) -> None:
        """End what was open, unless the server now says otherwise, and start afresh if the station is another."""
        self._end_all(self._movements)
        self._end_all(self._faults)
        scene_bytes = scene.to_bytes()
        if scene_bytes != self._scene_bytes:
            self.scene = scene
            self._scene_bytes = scene_bytes
            self._codec = FrameCodec(scene, forecast=math.nan)  # Only the server knows how far ahead, if at all.
            self._records = np.zeros(self._frames_kept, self._codec.dtype)
            self._times = np.zeros(self._frames_kept)
            self._forget_frames()

    def _forget_frames(self) -> None:
        self.frames = self._records[:0]
        self.times = self._times[:0]
        self._contours: list[bytes] = []
        self._guidance: list[Guidance | None] = []
        self._jpegs: deque[Mapping[str, bytes]] = deque()
        self._jpeg_bytes = 0

    def _on_reading(self, reading: Reading) -> None:
        seen = replace(reading.interpretation, time=reading.interpretation.time - self._midnight)
        if reading.stale:
            self._interrupt(Alarm("STALE", seen.reason))
            return
        if seen.time < self.duration - 1:  # The server's clock was set back.
            self._forget_frames()
        self._alarm = None
        if not len(self.times) or seen.time > self.duration:
            self._append(seen, reading.pictures or {"": reading.jpeg or b""})

    def _interrupt(self, alarm: Alarm) -> None:
        """Raise an alarm, and add a lost frame, so that no posture stands for a time that was not seen."""
        if self._alarm is None and len(self.times):
            self._append(Interpretation(self.duration + _GAP_MARK_S, "lost", alarm.detail), self._jpegs[-1])
        self._alarm = alarm

    def _append(self, seen: Interpretation, jpegs: Mapping[str, bytes]) -> None:
        count = len(self.times)
        if count == self._frames_kept:
            count = 9 * count // 10  # Dropping a tenth at once saves moving the rest for every frame.
            self._records[:count] = self._records[-count:]
            self._times[:count] = self._times[-count:]
            self._contours = self._contours[-count:]
            self._guidance = self._guidance[-count:]
        self._records[count], contours = self._codec.encode(seen)
        self._times[count] = seen.time
        self.frames = self._records[: count + 1]
        self.times = self._times[: count + 1]
        self._contours.append(contours)
        self._guidance.append(self._follower.guidance)
        self._jpegs.append(jpegs)
        self._jpeg_bytes += sum(map(len, jpegs.values()))
        while len(self._jpegs) > count + 1 or self._jpeg_bytes > PICTURE_BYTES_KEPT:
            self._jpeg_bytes -= sum(map(len, self._jpegs.popleft().values()))

    def _store_span(self, spans: dict[float, tuple[int, Span]], key: float, sequence: int, span: Span) -> None:
        """Keep a movement or a fault under its key, unless a later event has told of it."""
        if key not in spans or sequence >= spans[key][0]:
            end = None if span.end is None else span.end - self._midnight
            spans[key] = sequence, replace(span, start=span.start - self._midnight, end=end)

    def _end_all(self, spans: dict[float, tuple[int, Span]]) -> None:
        for key, (_, span) in spans.items():
            if span.end is None:
                span = replace(span, end=max(span.start, self.duration))
            spans[key] = (-1, span)

    def _recent(self, spans: dict[float, tuple[int, Span]], seconds: float) -> list[Span]:
        """Forget what ended more than so many seconds ago, and return the rest in order."""
        for key, (_, span) in list(spans.items()):
            if span.end is not None and len(self.times) and span.end < self.duration - seconds:
                del spans[key]
        return sorted((span for _, span in spans.values()), key=lambda span: span.start)
