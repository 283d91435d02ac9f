"""What the three clients share: finding the keys, deadlines, and errors that name the service."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, cast

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from natstim.errors import (
    InputError,
    NatstimError,
    RemedyError,
    UnauthenticatedError,
    UnavailableError,
)
from natstim.rpc.address import FIRST_PORT, SERVICES, Address
from natstim.rpc.channels import open_channel, pairings_for
from natstim.rpc.wire import MAX_MESSAGE_BYTES, OWN_WORDS, REMEDY, error_kind

DEADLINE = 30.0
"""Seconds that a call may take, unless it says otherwise."""
CONNECT_DEADLINE = 5.0


_OTHER_KEYS = (
    "does not match this machine's keys. An unpaired rig answers only the account that runs it, "
    "with the same NATSTIM_HOME. From elsewhere, pair with it (`natstim pair`). Restart a rig "
    "that was paired or upgraded after it started."
)


class Client[Stub]:
    """A connection to one service, made on first use and made anew after it is lost."""

    service: str
    stub_type: Callable[[grpc.Channel], Stub]

    def __init__(self, address: str | Address | None = None) -> None:
        """`address` is HOST[:PORT]; by default this machine, or the rig in $NATSTIM_RIG."""
        if not address:
            address = Address.parse(None).of(self.service)
        elif isinstance(address, str):
            address = Address.parse(address, FIRST_PORT + SERVICES.index(self.service))
        self.address = address
        self._connection: tuple[grpc.Channel, Stub] | None = None

    @property
    def stub(self) -> Stub:
        return (self._connection or self._connect())[1]

    def check_health(self) -> None:
        """Raise `UnavailableError` unless the service answers."""
        channel = (self._connection or self._connect())[0]
        self.call(_health_check(channel), health_pb2.HealthCheckRequest(), CONNECT_DEADLINE)

    def call[Reply](
        self, method: Callable[..., Reply], request: Any, deadline: float = DEADLINE
    ) -> Reply:
        """Call a method of `stub` that has one reply."""
        try:
            return method(request, timeout=deadline)
        except grpc.RpcError as error:
            raise self._translate(error, deadline) from None

    def stream[Reply](
        self, method: Callable[..., Iterable[Reply]], request: Any, deadline: float | None
    ) -> Iterator[Reply]:
        """Call a method of `stub` that streams. Leaving the loop early cancels the call.

        Whatever the deadline, pings end the call within 15 s if the service stops or is cut off.
        """
        yield from self.replies(method(request, timeout=deadline), deadline)

    def replies[Reply](self, call: Any, deadline: float | None) -> Iterator[Any]:
        """As `stream`, for a call that is under way."""
        try:
            yield from call
        except grpc.RpcError as error:
            raise self._translate(error, deadline) from None
        finally:
            call.cancel()

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection[0].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self) -> tuple[grpc.Channel, Stub]:
        """Find the pinned certificate that the service holds."""
        pairings = pairings_for(self.service, self.address)
        if not pairings and not self.address.is_loopback:
            raise UnauthenticatedError(
                f"This machine has no keys for {self.address.host}. Run `natstim pair` on the rig, "
                "carry its file here, and run `natstim pair FILE`."
            )
        failures = []
        # With no keys, a health check only finds out whether anything is there.
        for pairing in pairings or [None]:
            channel = open_channel(self.address, pairing)
            try:
                _health_check(channel)(health_pb2.HealthCheckRequest(), timeout=CONNECT_DEADLINE)
            except grpc.RpcError as error:
                failures.append(self._translate(error, CONNECT_DEADLINE))
                if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
                    channel.close()
                    raise failures[-1] from None
            else:
                if pairings:
                    self._connection = channel, type(self).stub_type(channel)
                    return self._connection
            channel.close()
        raise failures[0] if failures else UnavailableError(f"{self._who} {_OTHER_KEYS}")

    @property
    def _who(self) -> str:
        return f"The {self.service} service at {self.address}"

    def _translate(self, error: grpc.RpcError, deadline: float | None) -> NatstimError:
        code, details = error.code(), error.details() or ""
        who = self._who
        if code == grpc.StatusCode.UNAUTHENTICATED:
            # The next call looks for keys again.
            self._connection = None
        metadata = dict(cast(Any, error.trailing_metadata()) or ())
        if REMEDY in metadata:
            remedy, length = metadata[REMEDY].split()
            return RemedyError(details[: int(length)], remedy, details[int(length) :].strip())
        if OWN_WORDS in metadata.items():
            return error_kind(code)(details)
        if code == grpc.StatusCode.DEADLINE_EXCEEDED:
            return UnavailableError(f"{who} did not reply within {deadline:g} s.")
        if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
            # Not closed here: other threads may be using it. The last of them frees it.
            self._connection = None
            return UnavailableError(f"{who} {_why_unavailable(details)}")
        if code == grpc.StatusCode.UNIMPLEMENTED:
            return InputError(f"What answers at {self.address} is not the {self.service} service.")
        if code == grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in details:
            return InputError(f"A message may have {MAX_MESSAGE_BYTES:,} bytes. {details}")
        if code == grpc.StatusCode.RESOURCE_EXHAUSTED:
            return UnavailableError(f"{who} has too many calls under way. Try again.")
        return NatstimError(f"{who} failed: {details}")


class HealthClient(Client[health_pb2_grpc.HealthStub]):
    """For `check_health` on any service."""

    stub_type = health_pb2_grpc.HealthStub

    def __init__(self, service: str, address: Address) -> None:
        self.service = service
        super().__init__(address)


def _health_check(channel: grpc.Channel) -> Any:
    return health_pb2_grpc.HealthStub(channel).Check  # type: ignore[attr-defined]


def _why_unavailable(details: str) -> str:
    text = details.lower()
    if "refused" in text:
        return "is not running. Start it with `natstim rig`, or check the address."
    if "ssl" in text or "handshake" in text or ("failed to connect" in text and "closed" in text):
        return _OTHER_KEYS
    return f"cannot be reached ({details})."
