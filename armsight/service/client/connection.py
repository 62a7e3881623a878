"""A client's channel to a server: TLS, the token, retries, and gRPC errors as readable ones."""

import os
import threading
import time
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self

import grpc

from armsight.errors import ArmsightError
from armsight.service.address import DEFAULT_ADDRESS, Address, read_token
from armsight.service.errors import Refusal
from armsight.service.limits import MAX_MESSAGE_BYTES

CA_VARIABLE = "ARMSIGHT_CA"
RETRY_S = 0.2
_OPTIONS = {
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
    "grpc.use_local_subchannel_pool": 1,
    "grpc.initial_reconnect_backoff_ms": 200,
    "grpc.max_reconnect_backoff_ms": 1_000,
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 10_000,
    "grpc.http2.ping_timeout_ms": 10_000,
    "grpc.http2.max_pings_without_data": 0,
}


class Connection:
    """Uses TLS unless the server is on this machine and no `ca` is given, so the token never travels in the clear.

    `token` and `ca` default to $ARMSIGHT_TOKEN and $ARMSIGHT_CA. A call waits `patience` seconds for a server that is
    away, and `timeout` seconds for its answer.
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        token: str | None = None,
        ca: Path | str | None = None,
        *,
        patience: float = 3.0,
        timeout: float = 30.0,
    ) -> None:
        self.address, self.patience, self.timeout = Address.parse(address), patience, timeout
        token, ca = token or read_token(), ca or os.environ.get(CA_VARIABLE)
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self.closed = threading.Event()
        options = [*_OPTIONS.items(), ("grpc.enable_http_proxy", int(not self.address.is_loopback))]
        if self.address.is_loopback and not ca:
            self.channel = grpc.insecure_channel(str(self.address), options)
        else:
            credentials = grpc.ssl_channel_credentials(Path(ca).read_bytes() if ca else None)
            self.channel = grpc.secure_channel(str(self.address), credentials, options)

    def close(self) -> None:
        self.closed.set()
        self.channel.close()

    def call(self, method: Any, request: Any) -> Any:
        """The reply of a unary method that may safely be asked twice."""
        give_up = time.monotonic() + self.patience
        while True:
            try:
                return self.open(method, request, timeout=self.timeout)
            except grpc.RpcError as error:
                if not is_outage(error) or time.monotonic() > give_up or self.closed.wait(RETRY_S):
                    raise self.explain(error) from None

    def open(self, method: Any, request: Any, **options: Any) -> Any:
        """Invoke any method, once."""
        try:
            return method(request, metadata=self.metadata, **options)
        except ValueError:
            if self.closed.is_set():
                raise Refusal(grpc.StatusCode.CANCELLED, f"The client of {self.address} is closed.") from None
            raise

    def duplex(self, method: Any) -> "Duplex":
        return Duplex(self, method)

    def explain(self, error: Any) -> Refusal:
        if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
            remedy = "Check that `armsight serve` runs there, and that both ends agree on TLS."
            return Refusal(error.code(), f"{self.address} does not answer ({error.details()}). {remedy}")
        if error.code() == grpc.StatusCode.UNIMPLEMENTED:
            return Refusal(error.code(), f"{self.address} does not offer this call. Start the server with --station.")
        return Refusal(error.code(), f"{self.address}: {error.details()}")


def is_outage(error: Any) -> bool:
    """Whether the server is away or going, as against refusing."""
    return error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


class Duplex:
    """A stream with one reply for each request. Its state is the server's, so it cannot be resumed."""

    def __init__(self, connection: Connection, method: Any) -> None:
        self._connection = connection
        self._requests: SimpleQueue[Any] = SimpleQueue()
        self._replies = connection.open(method, iter(self._requests.get, None))

    def ask(self, request: Any) -> Any:
        self._requests.put(request)
        try:
            return next(self._replies)
        except grpc.RpcError as error:
            self.close()
            raise self._connection.explain(error) from None
        except StopIteration:
            raise ArmsightError(f"This stream to {self._connection.address} has ended. Open another.") from None

    def close(self) -> None:
        self._requests.put(None)
        self._replies.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
