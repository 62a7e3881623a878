"""A running server's event log. A thread of its own writes each event to disk, and only then are subscribers told."""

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
"""How many recent events are kept in memory, and how many older ones are read from the log at once."""


class EventStream:
    """The events of one kind, for any number of subscribers.

    A subscriber is only a sequence number, so one loop serves both the replay and the live events.

    Args:
        last: The sequence number of the log's last event.
        read: Reads the events after one sequence number and up to another.
        encode: Makes an event's message.
    """

    def __init__(self, last: int, read: Callable[[int, int], Sequence[Any]], encode: Callable[[Any], Any]) -> None:
        self._read = read
        self._encode = encode
        self._recent: deque[tuple[Any, bytes]] = deque(maxlen=BATCH)
        self.changes = Notifier(last)

    def publish(self, events: Sequence[Any]) -> None:
        """Tell the subscribers of events that are on disk."""
        for event in events:
            self._recent.append((event, self._encode(event).SerializeToString()))
            self.changes.announce()

    def starting_point(self, after: int | None) -> int:
        """Check the sequence number that a subscriber asks for. None stands for the present."""
        last = self.changes.count
        if after is not None and after > last:
            message = f"The log ends at sequence {last}, before {after}. If it is a new log, subscribe from 0."
            raise Refusal(grpc.StatusCode.OUT_OF_RANGE, message)
        return last if after is None else after

    async def follow(self, after: int, predicates: Collection[str] = ()) -> AsyncIterator[Any]:
        """Yield the message of each event after a sequence number, with only these predicates if any are given."""
        while True:
            last = await self.changes.after(after)
            behind = last - after
            if behind <= len(self._recent):
                batch: list[tuple[Any, bytes | None]] = [self._recent[index] for index in range(-behind, 0)]
            else:
                last = min(last, after + BATCH)
                stored = await asyncio.to_thread(self._read, after, last)
                batch = [(event, None) for event in stored]
            for event, data in batch:
                if not predicates or event.predicate in predicates:
                    yield data or self._encode(event)
            after = last


class Journal:
    """The log's writer, its reader and its two streams of events. Make it on the event loop.

    After one failed write it calls `on_failure` and writes no more, so that the log never has a hole.
    """

    def __init__(self, path: Path, on_failure: Callable[[Exception], None]) -> None:
        self._writer = LogWriter(path)
        self.reader = LogReader(path)
        self.id: str = self._writer.id
        last_predicate, last_fault = self.reader.last_sequences()
        self.predicates = EventStream(last_predicate, self.reader.predicate_events, encode_predicate_event)
        self.faults = EventStream(last_fault, self.reader.fault_events, encode_fault_event)
        self._loop = asyncio.get_running_loop()
        self._thread = ThreadPoolExecutor(1, "log")
        self._on_failure = on_failure
        self._failure: Exception | None = None

    def append(
        self, alive: float, movements: Sequence[Movement] = (), faults: Sequence[Fault] = (), interrupt: bool = False
    ) -> None:
        """Queue a `LogWriter.append`, from any thread and without waiting."""
        self._thread.submit(self._write, alive, movements, faults, interrupt)

    async def close(self) -> None:
        """Finish the queued writes, close the log, and end the subscribers' streams."""
        with self._writer:
            await asyncio.to_thread(self._thread.shutdown)
        for stream in (self.predicates, self.faults):
            if self._failure:
                stream.changes.close(grpc.StatusCode.DATA_LOSS, f"The server is stopping. {self._failure}")
            stream.changes.close()

    def _write(self, *entry: Any) -> None:
        if not self._failure:
            try:
                written = self._writer.append(*entry)
                self._loop.call_soon_threadsafe(self._publish, written)
            except Exception as error:
                self._failure = error
                self._on_failure(error)

    def _publish(self, written: Written) -> None:
        self.predicates.publish(written.predicates)
        self.faults.publish(written.faults)
