"""The ways in which a client may try to reach a service, and the channel for each."""

from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import grpc

from natstim.errors import InputError
from natstim.rpc.address import Address
from natstim.rpc.certificate import CERTIFICATE_NAME
from natstim.rpc.keys import Pairing, RigKeys, installed_pairings
from natstim.rpc.local_keys import LocalKeys
from natstim.rpc.wire import CHANNEL_OPTIONS, OPEN_SERVICE, OWNER_MARK

_OPTIONS = (
    *CHANNEL_OPTIONS,
    ("grpc.enable_http_proxy", 0),
    # Otherwise a new channel inherits the back-off of one that has just failed.
    ("grpc.use_local_subchannel_pool", 1),
)


def pairings_for(service: str, address: Address) -> list[Pairing | None]:
    """The likeliest first. None stands for no TLS, which only stimgen on loopback allows."""
    pairings: list[Pairing | None] = []
    with suppress(InputError, OSError):
        pairings.append(RigKeys().own_pairing())
    if address.is_loopback:
        if service == OPEN_SERVICE:
            pairings.append(None)
        if local := LocalKeys().pairing():
            pairings.append(local)
    return [*pairings, *installed_pairings()]


def open_channel(address: Address, pairing: Pairing | None) -> grpc.Channel:
    """A token is bound to a channel that trusts only the certificate of the token's rig."""
    target = f"dns:///{address}"
    if pairing is None:
        local = LocalKeys()
        # Read for each call, since the channel outlives a restart of stimgen.
        header = _Header(OWNER_MARK, lambda: local.owner_mark(address.port))
        return grpc.intercept_channel(grpc.insecure_channel(target, _OPTIONS), header)
    channel = grpc.secure_channel(
        target,
        grpc.ssl_channel_credentials(pairing.certificate.encode()),
        (*_OPTIONS, ("grpc.ssl_target_name_override", CERTIFICATE_NAME)),
    )
    header = _Header("authorization", lambda: f"Bearer {pairing.token}")
    return grpc.intercept_channel(channel, header)


class _Header(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    def __init__(self, key: str, value: Callable[[], str]) -> None:
        self._key, self._value = key, value

    def _add(self, continuation: Any, details: Any, request: Any) -> Any:
        metadata = (*(details.metadata or ()), (self._key, self._value()))
        return continuation(SimpleNamespace(**details._asdict() | {"metadata": metadata}), request)

    intercept_unary_unary = intercept_unary_stream = _add  # type: ignore[assignment]
    intercept_stream_unary = intercept_stream_stream = _add  # type: ignore[assignment]
