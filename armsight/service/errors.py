"""The errors of a call, each with its gRPC status code."""

import grpc

from armsight.errors import ArmsightError


class Refusal(ArmsightError):
    """An error with its gRPC status code. A handler's plain `ArmsightError` means INVALID_ARGUMENT."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code
