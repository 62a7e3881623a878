"""How streams wait for a change on the event loop."""

import asyncio

import grpc

from armsight.service.errors import Refusal

WOKEN_AT_ONCE = 4
"""Streams woken in one turn of the event loop, so that a single call need not wait for a hundred streams' writes."""


class Notifier:
    """Counts changes and wakes all who wait for one. It queues nothing, so a slow reader costs no memory."""

    def __init__(self, count: int = 0) -> None:
        self.count = count
        self._waiting: dict[asyncio.Future[None], None] = {}
        self._end: tuple[grpc.StatusCode, str] | None = None

    def announce(self) -> None:
        """Count one more change."""
        self.count += 1
        self._wake_all()

    def close(self, code: grpc.StatusCode = grpc.StatusCode.UNAVAILABLE, why: str = "The server is stopping.") -> None:
        """End each stream with this status once it has caught up."""
        self._end = self._end or (code, why)
        self._wake_all()

    async def after(self, count: int) -> int:
        """Wait until there have been more than `count` changes, and return their number."""
        while self.count <= count:
            if self._end:
                raise Refusal(*self._end)
            waiter = asyncio.get_running_loop().create_future()
            self._waiting[waiter] = None
            try:
                await waiter
            finally:
                self._waiting.pop(waiter, None)
        return self.count

    def _wake_all(self) -> None:
        waiters = list(self._waiting)
        self._waiting = {}
        _wake(waiters)


def _wake(waiters: list[asyncio.Future[None]]) -> None:
    """Wake a few waiters now, and the rest in later turns of the loop."""
    for waiter in waiters[:WOKEN_AT_ONCE]:
        if not waiter.done():
            waiter.set_result(None)
    rest = waiters[WOKEN_AT_ONCE:]
    if rest:
        asyncio.get_running_loop().call_soon(_wake, rest)
