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
_HANDLERS = {
    (False, False): grpc.unary_unary_rpc_method_handler,
    (False, True): grpc.unary_stream_rpc_method_handler,
    (True, False): grpc.stream_unary_rpc_method_handler,
    (True, True): grpc.stream_stream_rpc_method_handler,
}


class Interceptor(grpc.aio.ServerInterceptor):
    """Handlers are coroutines or asynchronous generators. A reply may be bytes that are serialised already."""

    def __init__(self, token: str | None) -> None:
        self._authorization = token and f"Bearer {token}".encode()
        self._streams = Quota(MAX_STREAMS, "streams")

    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], details: Any) -> Any:
        if self._authorization:
            given = dict(details.invocation_metadata).get("authorization", "")
            if not hmac.compare_digest(given.encode(errors="replace"), self._authorization):
                return grpc.stream_stream_rpc_method_handler(_turn_away)  # As a stream, so that no request is read.
        handler = await continuation(details)
        return handler and self._guarded(handler)

    def _guarded(self, handler: Any) -> Any:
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
            except ArmsightError as error:
                code = error.code if isinstance(error, Refusal) else grpc.StatusCode.INVALID_ARGUMENT
                message = str(error)[:1000]  # It may quote the request, and clients refuse long trailers.
            except grpc.aio.InternalError:
                code, message = grpc.StatusCode.CANCELLED, "The client has gone."
            except Exception:
                logging.getLogger(__name__).exception("A call failed.")
                code, message = grpc.StatusCode.INTERNAL, "The call failed. The server's output has the cause."
            context.set_code(code)
            context.set_details(message)
            return b""

        return _HANDLERS[streaming](answer, response_serializer=serialise)


async def _turn_away(requests: Any, context: Context) -> None:
    await context.abort(
        grpc.StatusCode.UNAUTHENTICATED,
        "The token is missing or wrong. Set $ARMSIGHT_TOKEN, or send the header 'authorization: Bearer TOKEN'.",
    )
