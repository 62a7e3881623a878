"""The stream of postures, for a caller of any speed.

A thread reads the stream all the time, since its buffers would otherwise hold seconds of old postures.
"""

import math
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import grpc

from armsight.service.client.connection import RETRY_S, Connection, is_outage
from armsight.service.errors import Refusal
from armsight.service.messages.clock import seconds
from armsight.service.messages.interpretation import decode_reading
from armsight.service.records import Reading
from armsight.values import Interpretation

SILENCE_S = 1.75
"""A little longer than a server waits before it calls its source stale."""


def newest_readings(connection: Connection, method: Any, request: Any) -> Iterator[Reading]:
    """Yield the newest reading whenever the caller asks, and a stale one while the server is silent."""
    period = 1 / request.max_rate_hz if request.max_rate_hz > 0 else 0
    silence = SILENCE_S + period
    receiver = _Receiver(connection, method, request)
    try:
        while True:
            message, sent = receiver.take(silence)
            if connection.closed.is_set():
                return
            waited = time.monotonic() - sent
            if message is None or waited > silence:
                reason = f"The agent at {connection.address} does not answer."
                yield Reading(interpretation=Interpretation(time.time(), "lost", reason), stale=True)
            else:
                reading = decode_reading(message)
                yield reading if reading.age is None else replace(reading, age=reading.age + waited)
    finally:
        receiver.stop()


class _Receiver:
    """A thread that keeps the newest message, with the time at which it was sent. None stands for an outage."""

    def __init__(self, connection: Connection, method: Any, request: Any) -> None:
        self._connection = connection
        self._method = method
        self._request = request
        self._news = threading.Condition()
        self._newest: tuple[Any, float] | None = None
        self._failure: Refusal | None = None
        self._stopped = False
        self._call = connection.open(method, request)
        self._thread = threading.Thread(target=self._run, name="postures", daemon=True)
        self._thread.start()

    def take(self, timeout: float) -> tuple[Any, float]:
        """Wait for a message, and return it with the monotonic time at which it was sent."""
        with self._news:
            self._news.wait_for(lambda: self._newest, timeout)
            newest = self._newest
            self._newest = None
        if self._failure and not self._connection.closed.is_set():
            raise self._failure
        return newest or (None, 0.0)

    def stop(self) -> None:
        """End the thread and wait for it: if Python's exit cut it off, it could be holding one of gRPC's locks."""
        self._stopped = True
        self._call.cancel()
        if self._thread is not threading.current_thread():
            self._thread.join(timeout=1)

    def _offer(self, message: Any, sent: float = 0.0) -> None:
        with self._news:
            self._newest = message, sent
            self._news.notify()

    def _run(self) -> None:
        try:
            while True:
                self._drain()
                self._offer(None)
                if self._connection.closed.wait(RETRY_S) or self._stopped:
                    break
                self._call = self._connection.open(self._method, self._request)
        except Refusal as failure:
            self._failure = failure
        self._offer(None)

    def _drain(self) -> None:
        """Receive messages until the call ends or falls behind.

        The two clocks need not agree: a message's delay is how much longer it took than the quickest one.
        """
        quickest = math.inf
        try:
            for message in self._call:
                now = time.monotonic()
                delay = 0.0
                if message.HasField("age"):
                    transit = now - seconds(message.frame_time) - seconds(message.age)
                    quickest = min(quickest, transit)
                    delay = transit - quickest
                if delay > SILENCE_S or self._stopped:
                    self._call.cancel()  # A new call has no backlog.
                    return
                self._offer(message, now - delay)
        except grpc.RpcError as error:
            if not is_outage(error):
                raise self._connection.explain(error) from None
