"""How streams wait for news on the event loop."""

import asyncio

import grpc

from armsight.service.errors import Refusal

WOKEN_AT_ONCE = 4


class Notifier:
    """Wakes all who wait. It queues nothing, so a reader that is slow or gone costs no memory."""

    def __init__(self, count: int = 0) -> None:
        self.count = count
        self._waiting: dict[asyncio.Future[None], None] = {}
        self._end: tuple[grpc.StatusCode, str] | None = None

    def announce(self) -> None:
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
            self._waiting[waiter := asyncio.get_running_loop().create_future()] = None
            try:
                await waiter
            finally:
                self._waiting.pop(waiter, None)
        return self.count

    def _wake_all(self) -> None:
        waiters, self._waiting = list(self._waiting), {}
        _wake(waiters)


def _wake(waiters: list[asyncio.Future[None]]) -> None:
    """A few in each turn of the loop, so that a single call need not wait for a hundred streams' writes."""
    for waiter in waiters[:WOKEN_AT_ONCE]:
        if not waiter.done():
            waiter.set_result(None)
    if rest := waiters[WOKEN_AT_ONCE:]:
        asyncio.get_running_loop().call_soon(_wake, rest)
