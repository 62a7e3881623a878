"""A client's channel to a server: TLS, the token, retries, and gRPC errors as readable ones."""

import os
import threading
import time
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import grpc
from typing_extensions import Self

from armsight.errors import ArmsightError
from armsight.service.address import Address, read_token
from armsight.service.errors import AuthenticationError, Refusal, UnavailableError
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
    """A channel to one server. `Client` describes the arguments.

    It uses TLS unless the server is on this machine and no `ca` is given, so a token never travels in the clear.
    """

    def __init__(
        self, address: str, token: str | None, ca: Path | str | None, *, patience: float, timeout: float
    ) -> None:
        self.address = Address.parse(address)
        self.patience = patience
        self.timeout = timeout
        self.closed = threading.Event()
        token = token or read_token()
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        ca = ca or os.environ.get(CA_VARIABLE)
        options = [*_OPTIONS.items(), ("grpc.enable_http_proxy", int(not self.address.is_loopback))]
        if self.address.is_loopback and not ca:
            self.channel = grpc.insecure_channel(str(self.address), options)
        else:
            credentials = grpc.ssl_channel_credentials(Path(ca).read_bytes() if ca else None)
            self.channel = grpc.secure_channel(str(self.address), credentials, options)

    def close(self) -> None:
        """Close the channel, and wake the threads that are waiting to try again."""
        self.closed.set()
        self.channel.close()

    def call(self, method: Any, request: Any) -> Any:
        """Call a method with a single reply, and try again while the server is away. It must be safe to repeat."""
        give_up = time.monotonic() + self.patience
        while True:
            try:
                return self.open(method, request, timeout=self.timeout)
            except grpc.RpcError as error:
                if not is_outage(error) or time.monotonic() > give_up or self.closed.wait(RETRY_S):
                    raise self.explain(error) from None

    def open(self, method: Any, request: Any, **options: Any) -> Any:
        """Invoke a method of any kind once, with the token."""
        try:
            return method(request, metadata=self._metadata, **options)
        except ValueError:
            if self.closed.is_set():
                address = str(self.address)
                raise Refusal(grpc.StatusCode.CANCELLED, f"The client of {address} is closed.", address) from None
            raise

    def duplex(self, method: Any) -> "Duplex":
        """Open a stream with one reply for each request."""
        return Duplex(self, method)

    def explain(self, error: Any) -> Refusal:
        """Turn a gRPC error into a `Refusal` of the right type, whose message names the server."""
        code = error.code()
        address = str(self.address)
        if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
            remedy = "Check that `armsight serve` runs there, and that both ends agree on TLS."
            return UnavailableError(code, f"{address} does not answer ({error.details()}). {remedy}", address)
        if code == grpc.StatusCode.UNAUTHENTICATED:
            return AuthenticationError(code, f"{address}: {error.details()}", address)
        if code == grpc.StatusCode.UNIMPLEMENTED:
            remedy = "Start the server with `armsight serve --station STATION`."
            return Refusal(code, f"{address} does not offer this call. {remedy}", address)
        return Refusal(code, f"{address}: {error.details()}", address)


def is_outage(error: Any) -> bool:
    """Tell whether a gRPC error means that the server is away or stopping, and not that it refused the call."""
    return error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


class Duplex:
    """A stream with one reply for each request. Its state is the server's, so it cannot be resumed."""

    def __init__(self, connection: Connection, method: Any) -> None:
        self._connection = connection
        self._requests: SimpleQueue[Any] = SimpleQueue()
        self._replies = connection.open(method, iter(self._requests.get, None))

    def ask(self, request: Any) -> Any:
        """Send a request and wait for its reply."""
        self._requests.put(request)
        try:
            return next(self._replies)
        except grpc.RpcError as error:
            self.close()
            raise self._connection.explain(error) from None
        except StopIteration:
            raise ArmsightError(f"This stream to {self._connection.address} has ended. Open another.") from None

    def close(self) -> None:
        """End the stream."""
        self._requests.put(None)
        self._replies.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
