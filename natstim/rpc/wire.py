"""What both ends of a call agree on: limits, and the status code of each error."""

import grpc

from natstim import errors

MAX_MESSAGE_BYTES = 256 * 2**20
"""Holds a million 8×8 patches in float32."""

CHANNEL_OPTIONS: tuple[tuple[str, int], ...] = (
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Pings end a stream whose other end has vanished, as when a cable is pulled.
    ("grpc.keepalive_time_ms", 5_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
)

OWN_WORDS = ("natstim-error", "1")
"""Trailing metadata that tells a service's own error from one of gRPC's with the same code."""

OPEN_SERVICE = "stimgen"
"""It holds no participants' data, so until the rig is paired it needs no token."""
OWNER_MARK = "natstim-owner"
"""The header by which the open service knows its owner's calls."""

REMEDY = "natstim-remedy"
"""Trailing metadata of a `RemedyError`: its key, a space, and the length of its cause."""

STATUS_CODES: dict[type[errors.NatstimError], grpc.StatusCode] = {
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.InputError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.StateError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.StorageError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.DeviceError: grpc.StatusCode.ABORTED,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
    errors.UnauthenticatedError: grpc.StatusCode.UNAUTHENTICATED,
    errors.ForbiddenError: grpc.StatusCode.PERMISSION_DENIED,
    errors.NatstimError: grpc.StatusCode.INTERNAL,
}
"""Subclasses come before their parents."""


def status_code(error: errors.NatstimError) -> grpc.StatusCode:
    return next(code for kind, code in STATUS_CODES.items() if isinstance(error, kind))


def error_kind(code: grpc.StatusCode) -> type[errors.NatstimError]:
    return next((kind for kind, its in STATUS_CODES.items() if its == code), errors.NatstimError)
