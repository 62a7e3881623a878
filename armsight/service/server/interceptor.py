"""What every call passes through: the token, the stream limit, and errors as standard status codes."""

import hmac
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, nullcontext
from typing import Any, TypeAlias

import grpc
from google.protobuf.message import DecodeError

from armsight.errors import ArmsightError
from armsight.service.errors import Refusal
from armsight.service.limits import MAX_STREAMS
from armsight.service.server.quota import Quota

Context: TypeAlias = grpc.aio.ServicerContext
_LONGEST_DETAILS = 1000
"""A message may quote the request, and clients refuse long trailers."""
_HANDLERS = {
    (False, False): grpc.unary_unary_rpc_method_handler,
    (False, True): grpc.unary_stream_rpc_method_handler,
    (True, False): grpc.stream_unary_rpc_method_handler,
    (True, True): grpc.stream_stream_rpc_method_handler,
}


class Interceptor(grpc.aio.ServerInterceptor):
    """Checks the token of each call, limits the open streams, and turns exceptions into status codes.

    Handlers are coroutines or asynchronous generators. A reply may be bytes that are serialised already.
    """

    def __init__(self, token: str | None) -> None:
        self._authorization = token and f"Bearer {token}".encode()
        self._streams = Quota(MAX_STREAMS, "streams")

    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], details: Any) -> Any:
        """Return the call's handler, or one that refuses the call if its token is wrong."""
        if self._authorization:
            given = dict(details.invocation_metadata).get("authorization", "")
            if not hmac.compare_digest(given.encode(errors="replace"), self._authorization):
                return grpc.stream_stream_rpc_method_handler(_refuse_token)  # As a stream, so that no request is read.
        handler = await continuation(details)
        return handler and self._wrap(handler)

    def _wrap(self, handler: Any) -> Any:
        behaviour = handler.unary_unary or handler.unary_stream or handler.stream_unary or handler.stream_stream
        streaming = handler.request_streaming, handler.response_streaming

        def parse(data: bytes) -> Any:
            try:
                return handler.request_deserializer(data)
            except DecodeError as error:
                raise ArmsightError("The request is not a message of this method's type.") from error

        async def parse_each(stream: AsyncIterator[bytes]) -> AsyncIterator[Any]:
            async for data in stream:
                yield parse(data)

        def serialise(reply: Any) -> bytes:
            return reply if isinstance(reply, bytes) else handler.response_serializer(reply)

        async def answer(data: Any, context: Context) -> Any:
            try:
                with self._streams.place() if any(streaming) else nullcontext():
                    request = parse_each(data) if handler.request_streaming else parse(data)
                    if not handler.response_streaming:
                        return await behaviour(request, context)
                    async with aclosing(behaviour(request, context)) as replies:
                        async for reply in replies:
                            await context.write(reply)
                    return None
            except Exception as error:
                code, details = _status(error)
            context.set_code(code)
            context.set_details(details[:_LONGEST_DETAILS])
            return b""

        return _HANDLERS[streaming](answer, response_serializer=serialise)


def _status(error: Exception) -> tuple[grpc.StatusCode, str]:
    """Choose the status code and the message for a handler's exception. An unexpected one is logged, and not sent."""
    if isinstance(error, Refusal):
        return error.code, str(error)
    if isinstance(error, ArmsightError):
        return grpc.StatusCode.INVALID_ARGUMENT, str(error)
    if isinstance(error, grpc.aio.InternalError):
        return grpc.StatusCode.CANCELLED, "The client has gone."
    logging.getLogger(__name__).error("A call failed.", exc_info=error)
    return grpc.StatusCode.INTERNAL, "The call failed. The server's output has the cause."


async def _refuse_token(requests: Any, context: Context) -> None:
    await context.abort(
        grpc.StatusCode.UNAUTHENTICATED,
        "The token is missing or wrong. Set $ARMSIGHT_TOKEN, or send the header 'authorization: Bearer TOKEN'.",
    )
