"""Encoder readings from a control loop, which must never wait for the network."""

from collections.abc import Mapping
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import grpc
from typing_extensions import Self

from armsight.service.client.connection import Connection, is_outage
from armsight.service.messages.clock import timestamp
from armsight.service.stubs import agent_pb2 as pb

MAX_WAITING = 1000
"""Readings that may wait to be sent: a second's worth from the fastest control loops."""


class JointReporter:
    """Sends encoder readings to a server. `Client.joint_reporter` makes one.

    Readings are dropped while the server is away or behind, and it reports the joints as unchecked meanwhile.
    """

    def __init__(self, connection: Connection, method: Any) -> None:
        self._connection = connection
        self._method = method
        connection.call(method, iter(()))  # An empty report, so that a wrong address or token is an error now.
        self._open()

    def send(self, positions: Mapping[str, float], time: float | None = None) -> None:
        """Queue one reading, without waiting for the network.

        Args:
            positions: Joint positions by URDF name, in radians or metres. If the station was taught from a log with
                other names, use those names and that log's units. Joints may be left out.
            time: When they were read, in Unix seconds. The default is the time at which the server receives them.

        Raises:
            Refusal: An earlier reading was refused: it named no joint of the arm, a position was infinite, or its
                time was more than 2 s from the server's.
        """
        if self._call.done():
            self.close()
            self._open()
        if self._waiting.qsize() < MAX_WAITING:
            self._waiting.put(pb.ReportJointsRequest(time=timestamp(time), positions=positions))

    def close(self) -> None:
        """Send the readings that are still waiting, and end the stream.

        Raises:
            Refusal: The server refused one of the readings.
        """
        self._waiting.put(None)
        with suppress(grpc.FutureTimeoutError, grpc.FutureCancelledError):
            error = self._call.exception(self._connection.patience)
            if error and not is_outage(error):
                raise self._connection.explain(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self) -> None:
        self._waiting: SimpleQueue[pb.ReportJointsRequest | None] = SimpleQueue()
        self._call = self._connection.open(self._method.future, iter(self._waiting.get, None))
