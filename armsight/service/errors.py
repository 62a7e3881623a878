"""The errors of a call to a server. Each has its gRPC status code."""

from typing import Any

import grpc

from armsight.errors import ArmsightError


class Refusal(ArmsightError):
    """A call to a server failed.

    A handler on the server raises it to choose the call's status. A plain `ArmsightError` there means
    INVALID_ARGUMENT.

    Attributes:
        code: The gRPC status code.
        address: The server as HOST:PORT, when a client raises the error. It is None on the server itself.
    """

    def __init__(self, code: grpc.StatusCode, message: str, address: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.address = address

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, str(self), self.address)


class UnavailableError(Refusal):
    """The server cannot be reached, is stopping, or did not answer in time. The same call may work later."""


class AuthenticationError(Refusal):
    """The server needs a token, and none was sent or a wrong one."""


class LogReplacedError(Refusal):
    """The server came back with another event log, so a subscription cannot resume. Subscribe again."""
