"""Events with no gap and no repeat, however often the server goes and returns."""

import math
import time
from collections.abc import Callable
from typing import Any, Generic, NoReturn, TypeVar

import grpc
from typing_extensions import Self

from armsight.service.client.connection import RETRY_S, Connection, is_outage
from armsight.service.errors import LogReplacedError
from armsight.service.messages.events import AFTER_HEADER, LOG_ID_HEADER

Event = TypeVar("Event")


class Subscription(Generic[Event]):
    """An iterator over a server's events, each once and in order.

    Its starting point is fixed when it is made, so the server must answer then. After that it waits for a server
    that is away for as long as it takes.
    """

    def __init__(self, connection: Connection, method: Any, request: Any, decode: Callable[[Any], Event]) -> None:
        self._connection = connection
        self._method = method
        self._request = request
        self._decode = decode
        self._log_id: str | None = None
        self._closed = False
        self._connect(give_up=time.monotonic() + connection.patience)

    @property
    def sequence(self) -> int:
        """The sequence number that it has reached. Subscribe with `after=sequence` to go on from here."""
        return self._request.after_sequence

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        while not self._is_closed:
            try:
                message = next(self._call)
            except grpc.RpcError as error:
                self._wait_or_raise(error)
                self._connect()
            else:
                self._request.after_sequence = message.sequence
                return self._decode(message)
        raise StopIteration

    def close(self) -> None:
        """End the iteration. Any thread may call this."""
        self._closed = True
        self._call.cancel()

    @property
    def _is_closed(self) -> bool:
        return self._closed or self._connection.closed.is_set()

    def _connect(self, give_up: float = math.inf) -> None:
        """Open the stream after the last event that was delivered, trying until the monotonic time `give_up`."""
        while not self._is_closed:
            self._call = self._connection.open(self._method, self._request)
            headers = dict(self._call.initial_metadata() or ())
            if LOG_ID_HEADER not in headers:
                if self._log_id and self._call.code() == grpc.StatusCode.OUT_OF_RANGE:
                    self._refuse_new_log(grpc.StatusCode.OUT_OF_RANGE)  # It ends before an event that was delivered.
                self._wait_or_raise(self._call, give_up)
            elif self._log_id in (None, headers[LOG_ID_HEADER]):
                self._log_id = headers[LOG_ID_HEADER]
                self._request.after_sequence = int(headers[AFTER_HEADER])
                return
            else:
                self._refuse_new_log(grpc.StatusCode.FAILED_PRECONDITION)

    def _refuse_new_log(self, code: grpc.StatusCode) -> NoReturn:
        self.close()
        address = str(self._connection.address)
        message = f"{address} came back with another log, so events may be missing. Subscribe anew."
        raise LogReplacedError(code, message, address)

    def _wait_or_raise(self, error: Any, give_up: float = math.inf) -> None:
        if not self._is_closed and (not is_outage(error) or time.monotonic() > give_up):
            raise self._connection.explain(error) from None
        self._connection.closed.wait(RETRY_S)
