"""One gRPC server for any services, with the authentication, health checking and reflection that they share."""

import asyncio
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack, suppress
from typing import Self

import grpc
from grpc_health.v1 import health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from armsight.service.address import Listener
from armsight.service.limits import MAX_MESSAGE_BYTES
from armsight.service.server.health import Health
from armsight.service.server.interceptor import Interceptor

GRACE_S = 2.0
"""How long calls may take to finish when the server stops."""
_OPTIONS = {
    "grpc.so_reuseport": 0,  # Otherwise a second server shares the port without a word.
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
    # Clients that vanish without closing are found by pings, and may ping in turn.
    "grpc.keepalive_time_ms": 20_000,
    "grpc.keepalive_timeout_ms": 20_000,
    "grpc.http2.ping_timeout_ms": 20_000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.http2.min_ping_interval_without_data_ms": 2_000,
}


class Service(ABC):
    """A gRPC service. Its handlers, `start` and `drain` all run on the server's event loop."""

    name: str
    """The full name, such as `armsight.v1.Agent`."""

    @abstractmethod
    def register(self, server: grpc.aio.Server) -> None:
        """Add the handlers to a gRPC server, with the stubs' `add_..._to_server`."""

    async def start(self, server: "Server") -> None:  # noqa: B027
        """Begin the service's background work. The port is taken by now, and no call has come yet."""

    async def drain(self) -> None:  # noqa: B027
        """End the background work. Calls then have `GRACE_S` to finish."""


class Server:
    """Serves from a thread of its own for the length of a `with` block.

    Args:
        services: What to serve.
        listener: The address, with its TLS files and token.

    Attributes:
        address: HOST:PORT. Inside the `with` block it has the port that was chosen for port 0.
        health: What the standard health service reports for each service.
        failure: The error that stopped the server, if one did.
    """

    def __init__(self, services: Sequence[Service], listener: Listener) -> None:
        self._services = services
        self._listener = listener
        self.health = Health(service.name for service in services)
        self.address = listener.address
        self.failure: Exception | None = None
        self._started: Future[None] = Future()
        self._ended: Future[None] = Future()
        self._stopping = asyncio.Event()
        self._loop = asyncio.new_event_loop()

    def __enter__(self) -> Self:
        threading.Thread(target=self._run, name="server", daemon=True).start()
        wait([self._started, self._ended], return_when="FIRST_COMPLETED")
        if not self._started.done():
            self.wait()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        self.wait()

    @property
    def is_stopping(self) -> bool:
        """Whether the server has begun to stop."""
        return self._stopping.is_set()

    def stop(self, failure: Exception | None = None) -> None:
        """Begin to stop, because of `failure` if one is given. Safe from any thread and from a signal handler."""
        self.failure = self.failure or failure
        with suppress(RuntimeError):  # The loop has closed already.
            self._loop.call_soon_threadsafe(self._stopping.set)

    def wait(self) -> None:
        """Block until the server has stopped, and raise the failure that stopped it, if one did."""
        while not self._ended.done():
            wait([self._ended], timeout=0.2)  # A signal that another thread receives ends no wait.
        self._ended.result()
        if self.failure:
            raise self.failure

    def _run(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve())
            self._ended.set_result(None)
        except BaseException as error:
            self._ended.set_exception(error)

    async def _serve(self) -> None:
        server = grpc.aio.server(interceptors=[Interceptor(self._listener.token)], options=list(_OPTIONS.items()))
        for service in self._services:
            service.register(server)
        health_pb2_grpc.add_HealthServicer_to_server(self.health, server)
        names = [service.name for service in self._services]
        reflection.enable_server_reflection([*names, Health.name, reflection.SERVICE_NAME], server)
        self.address = self._listener.bind(server)
        async with AsyncExitStack() as on_exit:
            on_exit.push_async_callback(server.stop, GRACE_S)
            for service in self._services:
                await service.start(self)
                on_exit.push_async_callback(service.drain)
            on_exit.callback(self.health.close)
            await server.start()
            self._started.set_result(None)
            await self._stopping.wait()
