"""What every call to a server passes through: the token check, its share, and error codes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import grpc

from natstim.errors import InputError, NatstimError, RemedyError, StorageError
from natstim.rpc.access import OpenAccess, TokenAccess
from natstim.rpc.callers import GUEST, Caller, Shares, current_caller
from natstim.rpc.wire import OWN_WORDS, REMEDY, status_code

_log = logging.getLogger(__name__)

CALLS_PER_TOKEN = 128
_HEALTH = "/grpc.health.v1.Health/"
_MONITOR = Caller("health checks", is_guest=True)
_KINDS = {
    (False, False): "unary_unary",
    (False, True): "unary_stream",
    (True, False): "stream_unary",
    (True, True): "stream_stream",
}


class AuthInterceptor(grpc.ServerInterceptor):
    def __init__(self, access: OpenAccess | TokenAccess) -> None:
        self._access = access
        self._calls = Shares(CALLS_PER_TOKEN, "calls")

    def intercept_service(self, continuation: Any, handler_call_details: Any) -> Any:
        handler = continuation(handler_call_details)
        if handler is None:
            return None
        headers = dict(handler_call_details.invocation_metadata)
        is_health = handler_call_details.method.startswith(_HEALTH)
        identify = self._identify_monitor if is_health else self._access.identify
        behaviour = getattr(handler, _KINDS[handler.request_streaming, handler.response_streaming])

        @contextmanager
        def admitted(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
            try:
                current_caller.set(identify(headers))
                with self._calls.holding():
                    request = requests if handler.request_streaming else next(requests, None)
                    if request is None:
                        raise InputError("The call brought no request.")
                    yield request
            except Exception as error:
                _abort(context, error)

        def reply(requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
            with admitted(requests, context) as request:
                return behaviour(request, context)

        def stream(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
            with admitted(requests, context) as request:
                for message in behaviour(request, context):
                    # A stream can last for hours, and must end when its token is revoked.
                    identify(headers)
                    yield message

        # With the request taken as a stream, a call is refused or counted before any of it is read.
        coding = handler.request_deserializer, handler.response_serializer
        if handler.response_streaming:
            return grpc.stream_stream_rpc_method_handler(stream, *coding)
        return grpc.stream_unary_rpc_method_handler(reply, *coding)

    def _identify_monitor(self, headers: dict[str, str]) -> Caller:
        """Health checks need no token."""
        try:
            who = self._access.identify(headers)
        except NatstimError:
            return _MONITOR
        return _MONITOR if who == GUEST else who


def _abort(context: grpc.ServicerContext, error: Exception) -> NoReturn:
    if isinstance(error, OSError):
        # The path in its text is the server's own business.
        _log.error("%s", error)
        error = StorageError(f"The service cannot use its files: {error.strerror or error}.")
    if not isinstance(error, NatstimError):
        if context.is_active():
            _log.error("A call failed unexpectedly", exc_info=error)
        error = NatstimError(
            f"Unexpected {type(error).__name__}; the service's log has the details."
        )
    metadata = [OWN_WORDS]
    if isinstance(error, RemedyError):
        metadata.append((REMEDY, f"{error.remedy} {len(error.cause)}"))
    context.set_trailing_metadata(tuple(metadata))
    # Status text travels as a header, and gRPC drops headers past 8 KiB.
    context.abort(status_code(error), str(error)[:2000].encode()[:2400].decode(errors="ignore"))
