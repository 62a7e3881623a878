"""A limit on how many streams of one kind are open at once."""

from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from armsight.service.errors import Refusal


class Quota:
    """Counts what is open at once. Use it on the event loop only.

    Args:
        limit: How many may be open.
        what: What is counted, in the plural, for the error's message.
    """

    def __init__(self, limit: int, what: str) -> None:
        self._limit = limit
        self._what = what
        self._taken = 0

    @contextmanager
    def place(self) -> Iterator[None]:
        """Hold one place for the length of a `with` block, or raise RESOURCE_EXHAUSTED if none is free."""
        if self._taken >= self._limit:
            message = f"This server allows {self._limit} {self._what} at once. Close one, and try again."
            raise Refusal(grpc.StatusCode.RESOURCE_EXHAUSTED, message)
        self._taken += 1
        try:
            yield
        finally:
            self._taken -= 1
