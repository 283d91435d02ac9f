"""Running a service: where it may listen, health, reflection, and how it ends."""

import _thread
import errno
import logging
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from natstim.common.signals import get_termination_signals
from natstim.errors import InputError, StateError
from natstim.rpc.access import OpenAccess, TokenAccess
from natstim.rpc.address import Address
from natstim.rpc.interceptor import CALLS_PER_TOKEN, AuthInterceptor
from natstim.rpc.keys import RigKeys
from natstim.rpc.local_keys import LocalKeys
from natstim.rpc.wire import CHANNEL_OPTIONS, OPEN_SERVICE

_log = logging.getLogger(__name__)

MAX_CALLS = 8 * CALLS_PER_TOKEN
"""Of all callers together. One more gets RESOURCE_EXHAUSTED instead of a silent wait."""


@contextmanager
def serving(
    service: str, listen: Address, add_servicer: Callable[[Any, grpc.Server], None], servicer: Any
) -> Iterator[None]:
    """Answer calls on other threads for as long as the block runs.

    `add_servicer` is the generated `add_...Servicer_to_server`. A servicer raises natstim's errors.
    """
    paired = RigKeys().exist()
    if not paired and not listen.is_loopback:
        raise InputError(
            f"The {service} service has no keys, so it listens on loopback only, not on "
            f"{listen.host}. Run `natstim pair` on this machine first."
        )
    check_free(listen)
    with ExitStack() as stack:
        access: OpenAccess | TokenAccess
        if service == OPEN_SERVICE and not paired:
            access = OpenAccess(stack.enter_context(LocalKeys().new_owner_mark(listen.port)))
        else:
            access = TokenAccess(service)
        server = _server(service, access)
        add_servicer(servicer, server)
        try:
            if isinstance(access, TokenAccess):
                server.add_secure_port(str(listen), access.credentials())
            else:
                server.add_insecure_port(str(listen))
        except RuntimeError:
            raise StateError(f"Cannot listen on {listen}: port {listen.port} is in use.") from None
        server.start()
        stack.callback(lambda: server.stop(grace=0.5).wait())
        whom = "all on this machine" if isinstance(access, OpenAccess) else "this account"
        _log.info("%s listens on %s, for %s", service, listen, "paired PCs" if paired else whom)
        yield


def _server(service: str, access: OpenAccess | TokenAccess) -> grpc.Server:
    server = grpc.server(
        ThreadPoolExecutor(MAX_CALLS),
        interceptors=[AuthInterceptor(access)],
        maximum_concurrent_rpcs=MAX_CALLS,
        options=[
            *CHANNEL_OPTIONS,
            ("grpc.so_reuseport", 0),
            ("grpc.http2.min_ping_interval_without_data_ms", 2_000),
        ],
    )
    full_name = f"natstim.v1.{service.title()}Service"
    checks = health.HealthServicer()
    checks.set(full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection(
        [full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    return server


def check_free(listen: Address) -> None:
    """gRPC does not say why it cannot bind, and is content with one of a name's addresses."""
    try:
        family, *_, where = socket.getaddrinfo(listen.host, listen.port, type=socket.SOCK_STREAM)[0]
        socket.create_server(where, family=family).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise StateError(
                f"Cannot listen on {listen}: port {listen.port} is in use, perhaps by a rig in "
                "another terminal. Stop that with Ctrl-C, or choose another port."
            ) from None
        raise StateError(f"Cannot listen on {listen} ({error.strerror}).") from None


def stop_signal() -> threading.Event:
    """An event that SIGTERM, SIGHUP and Ctrl-C set. Call it on the main thread."""
    stop = threading.Event()
    for number in (*get_termination_signals(), signal.SIGINT):
        # The handler may interrupt a `wait` that holds the event's lock, so it takes no lock.
        signal.signal(number, lambda *_: _thread.start_new_thread(stop.set, ()))
    return stop


def wait_for(stop: threading.Event) -> None:
    # On Windows a wait with no time-out cannot be interrupted.
    while not stop.wait(0.5):
        pass
