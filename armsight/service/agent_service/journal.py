"""The log as a running server has it: written aside from the tracker, and told to subscribers only afterwards."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc

from armsight.service.errors import Refusal
from armsight.service.events.reader import LogReader
from armsight.service.events.writer import LogWriter, Written
from armsight.service.messages.events import encode_fault_event, encode_predicate_event
from armsight.service.server.notifier import Notifier
from armsight.values import Fault, Movement

BATCH = 256


class EventStream:
    """One kind of event. A subscriber is only a place in the sequence, so replay and live are the same loop."""

    def __init__(self, last: int, read: Callable[[int, int], Sequence[Any]], encode: Callable[[Any], Any]) -> None:
        self._read, self._encode = read, encode
        self._recent: deque[tuple[Any, bytes]] = deque(maxlen=BATCH)
        self.changes = Notifier(last)

    def publish(self, events: Sequence[Any]) -> None:
        for event in events:
            self._recent.append((event, self._encode(event).SerializeToString()))
            self.changes.announce()

    def place(self, after: int | None) -> int:
        last = self.changes.count
        if after is not None and after > last:
            message = f"The log ends at sequence {last}, before {after}. If it is a new log, subscribe from 0."
            raise Refusal(grpc.StatusCode.OUT_OF_RANGE, message)
        return last if after is None else after

    async def follow(self, after: int, predicates: Collection[str] = ()) -> AsyncIterator[Any]:
        while True:
            last = await self.changes.after(after)
            if (behind := last - after) <= len(self._recent):
                batch: list[tuple[Any, bytes | None]] = [self._recent[index] for index in range(-behind, 0)]
            else:
                last = min(last, after + BATCH)
                batch = [(event, None) for event in await asyncio.to_thread(self._read, after, last)]
            for event, data in batch:
                if not predicates or event.predicate in predicates:
                    yield data or self._encode(event)
            after = last


class Journal:
    """Made on the event loop. After one failed write it writes no more, so that the log never has a hole."""

    def __init__(self, path: Path, on_failure: Callable[[Exception], None]) -> None:
        self._writer, self.reader = LogWriter(path), LogReader(path)
        self.id: str = self._writer.id
        last_predicate, last_fault = self.reader.last_sequences()
        self.predicates = EventStream(last_predicate, self.reader.predicate_events, encode_predicate_event)
        self.faults = EventStream(last_fault, self.reader.fault_events, encode_fault_event)
        self._loop, self._thread = asyncio.get_running_loop(), ThreadPoolExecutor(1, "log")
        self._on_failure = on_failure
        self._failure: Exception | None = None

    def append(
        self, alive: float, movements: Sequence[Movement] = (), faults: Sequence[Fault] = (), interrupt: bool = False
    ) -> None:
        """`LogWriter.append`, from any thread and without waiting."""
        self._thread.submit(self._write, alive, movements, faults, interrupt)

    async def close(self) -> None:
        with self._writer:
            await asyncio.to_thread(self._thread.shutdown)
        for feed in (self.predicates, self.faults):
            if self._failure:
                feed.changes.close(grpc.StatusCode.DATA_LOSS, f"The server is stopping. {self._failure}")
            feed.changes.close()

    def _write(self, *entry: Any) -> None:
        if not self._failure:
            try:
                self._loop.call_soon_threadsafe(self._publish, self._writer.append(*entry))
            except Exception as error:
                self._failure = error
                self._on_failure(error)

    def _publish(self, written: Written) -> None:
        self.predicates.publish(written.predicates)
        self.faults.publish(written.faults)
