"""Encoder readings from a control loop, which must never wait for the network."""

from collections.abc import Mapping
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Self

import grpc

from armsight.service.client.connection import Connection, is_outage
from armsight.service.messages.clock import timestamp
from armsight.service.stubs import agent_pb2 as pb

MAX_WAITING = 1000


class JointReporter:
    """Readings are dropped while the server is away or behind, and it reports the joints as unchecked meanwhile."""

    def __init__(self, connection: Connection, method: Any) -> None:
        self._connection, self._method = connection, method
        connection.call(method, iter(()))  # An empty report, so that a wrong address or token is an error now.
        self._open()

    def send(self, positions: Mapping[str, float], time: float | None = None) -> None:
        """Joints by name, read at `time` in Unix seconds, or else now. Raises if an earlier reading was refused."""
        if self._call.done():
            self.close()
            self._open()
        if self._waiting.qsize() < MAX_WAITING:
            self._waiting.put(pb.ReportJointsRequest(time=timestamp(time), positions=positions))

    def close(self) -> None:
        self._waiting.put(None)
        with suppress(grpc.FutureTimeoutError, grpc.FutureCancelledError):
            if (error := self._call.exception(self._connection.patience)) and not is_outage(error):
                raise self._connection.explain(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self) -> None:
        self._waiting: SimpleQueue[pb.ReportJointsRequest | None] = SimpleQueue()
        self._call = self._connection.open(self._method.future, iter(self._waiting.get, None))
