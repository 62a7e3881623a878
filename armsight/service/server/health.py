"""gRPC's standard health service.

The library's own servicer is not used, because it stops telling all watchers of a name when one of them leaves.
"""

from collections.abc import AsyncIterator, Iterable
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from armsight.service.errors import Refusal
from armsight.service.server.interceptor import Context
from armsight.service.server.notifier import Notifier

_Reply = health_pb2.HealthCheckResponse


class Health(health_pb2_grpc.HealthServicer):
    """Whether each service is serving. The empty name stands for the whole server, which serves while all do."""

    name = "grpc.health.v1.Health"

    def __init__(self, services: Iterable[str]) -> None:
        self._serving = dict.fromkeys(services, True)
        self._changes = Notifier()

    def set(self, service: str, serving: bool) -> None:
        """Record whether a service is serving, and tell its watchers of a change."""
        if self._serving[service] != serving:
            self._serving[service] = serving
            self._changes.announce()

    def close(self) -> None:
        """Mark every service as not serving, and end the watchers' streams."""
        for service in self._serving:
            self.set(service, False)
        self._changes.close()

    async def Check(self, request: Any, context: Context) -> Any:
        """Give one service's status."""
        status = self._status(request.service)
        if status == _Reply.SERVICE_UNKNOWN:
            raise Refusal(grpc.StatusCode.NOT_FOUND, f"The services here are: {', '.join(self._serving)}.")
        return _Reply(status=status)

    async def List(self, request: Any, context: Context) -> Any:
        """Give every service's status."""
        statuses = {service: _Reply(status=self._status(service)) for service in ("", *self._serving)}
        return health_pb2.HealthListResponse(statuses=statuses)

    async def Watch(self, request: Any, context: Context) -> AsyncIterator[Any]:
        """Stream one service's status, now and at each change."""
        told = None
        seen = -1
        while True:
            seen = await self._changes.after(seen)
            status = self._status(request.service)
            if status != told:
                told = status
                yield _Reply(status=status)

    def _status(self, service: str) -> Any:
        serving = self._serving.get(service) if service else all(self._serving.values())
        if serving is None:
            return _Reply.SERVICE_UNKNOWN
        return _Reply.SERVING if serving else _Reply.NOT_SERVING
