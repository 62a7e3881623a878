"""How streams wait for news on the event loop."""

import asyncio

import grpc

from armsight.service.guard import Refusal


class Changes:
    """Wakes all who wait. It queues nothing, so a reader that is slow or gone costs no memory."""

    def __init__(self, count: int = 0) -> None:
        self.count = count
        self._event = asyncio.Event()
        self._end: tuple[grpc.StatusCode, str] | None = None

    def announce(self) -> None:
        self.count += 1
        self._event.set()
        self._event.clear()

    def close(self, code: grpc.StatusCode = grpc.StatusCode.UNAVAILABLE, why: str = "The server is stopping.") -> None:
        """End each stream with this status once it has caught up."""
        self._end = self._end or (code, why)
        self._event.set()

    async def after(self, count: int) -> int:
        """Wait until there have been more than `count` changes, and return their number."""
        while self.count <= count:
            if self._end:
                raise Refusal(*self._end)
            await self._event.wait()
        return self.count
