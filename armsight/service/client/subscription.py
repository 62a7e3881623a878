"""Events with no gap and no repeat, however often the server goes and returns."""

import time
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

import grpc

from armsight.service.client.connection import RETRY_S, Connection, is_outage
from armsight.service.errors import Refusal
from armsight.service.messages.events import AFTER_HEADER, LOG_ID_HEADER

Event = TypeVar("Event")


class Subscription(Generic[Event]):
    """An iterator whose place is fixed when it is made. The server must answer then; later it is awaited for ever."""

    def __init__(self, connection: Connection, method: Any, request: Any, decode: Callable[[Any], Event]) -> None:
        self._connection, self._method, self._request, self._decode = connection, method, request, decode
        self._log_id: str | None = None
        self._closed = False
        self._connect(give_up=time.monotonic() + connection.patience)

    @property
    def sequence(self) -> int:
        """Where it stands: subscribe with `after=sequence` to go on from here."""
        return self._request.after_sequence

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        while not self._is_closed:
            try:
                message = next(self._call)
            except grpc.RpcError as error:
                self._bear(error)
                self._connect()
            else:
                self._request.after_sequence = message.sequence
                return self._decode(message)
        raise StopIteration

    def close(self) -> None:
        self._closed = True
        self._call.cancel()

    @property
    def _is_closed(self) -> bool:
        return self._closed or self._connection.closed.is_set()

    def _connect(self, give_up: float = float("inf")) -> None:
        while not self._is_closed:
            self._call = self._connection.open(self._method, self._request)
            headers = dict(self._call.initial_metadata() or ())
            if LOG_ID_HEADER not in headers:
                self._bear(self._call, give_up)
            elif self._log_id in (None, headers[LOG_ID_HEADER]):
                self._log_id, self._request.after_sequence = headers[LOG_ID_HEADER], int(headers[AFTER_HEADER])
                return
            else:
                self.close()
                message = f"{self._connection.address} came back with another log, so events may be missing."
                raise Refusal(grpc.StatusCode.FAILED_PRECONDITION, f"{message} Subscribe anew.")

    def _bear(self, error: Any, give_up: float = float("inf")) -> None:
        if not self._is_closed and (not is_outage(error) or time.monotonic() > give_up):
            raise self._connection.explain(error) from None
        self._connection.closed.wait(RETRY_S)
