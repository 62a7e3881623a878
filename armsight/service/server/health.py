"""Standard health checking. The library's own servicer leaves all watchers of a name deaf when one of them goes."""

from collections.abc import AsyncIterator, Iterable
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from armsight.service.errors import Refusal
from armsight.service.server.interceptor import Context
from armsight.service.server.notifier import Notifier

_Reply = health_pb2.HealthCheckResponse


class Health(health_pb2_grpc.HealthServicer):
    """The empty name stands for the whole server, which is serving while all its services are."""

    name = "grpc.health.v1.Health"

    def __init__(self, services: Iterable[str]) -> None:
        self._serving = dict.fromkeys(services, True)
        self._changes = Notifier()

    def set(self, service: str, serving: bool) -> None:
        if self._serving[service] != serving:
            self._serving[service] = serving
            self._changes.announce()

    def close(self) -> None:
        for service in self._serving:
            self.set(service, False)
        self._changes.close()

    async def Check(self, request: Any, context: Context) -> Any:
        if (status := self._status(request.service)) == _Reply.SERVICE_UNKNOWN:
            raise Refusal(grpc.StatusCode.NOT_FOUND, f"The services here are: {', '.join(self._serving)}.")
        return _Reply(status=status)

    async def List(self, request: Any, context: Context) -> Any:
        statuses = {service: _Reply(status=self._status(service)) for service in ("", *self._serving)}
        return health_pb2.HealthListResponse(statuses=statuses)

    async def Watch(self, request: Any, context: Context) -> AsyncIterator[Any]:
        told, seen = None, -1
        while True:
            seen = await self._changes.after(seen)
            if (status := self._status(request.service)) != told:
                told = status
                yield _Reply(status=status)

    def _status(self, service: str) -> Any:
        serving = self._serving.get(service) if service else all(self._serving.values())
        return _Reply.SERVICE_UNKNOWN if serving is None else _Reply.SERVING if serving else _Reply.NOT_SERVING
