"""The three services as child processes: started together, restarted, and ended together."""

import random
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from natstim.errors import StateError
from natstim.launch.data_folders import service_folder
from natstim.rpc.address import LOOPBACK, SERVICES, Address
from natstim.rpc.server import check_free


class Supervisor:
    """A context manager that returns once all three services listen."""

    def __init__(
        self,
        data: Path,
        port: int,
        simulate: bool = False,
        images: Sequence[str] = (),
        rig_file: Path | None = None,
        transfer: str | None = None,
        models: Path | None = None,
    ) -> None:
        self.address = Address(LOOPBACK, port)
        self.children: dict[str, subprocess.Popen[bytes]] = {}
        flags = {
            "stimgen": [
                *(f"--images={folder}" for folder in images),
                *([f"--transfer={transfer}"] if transfer else []),
                *([f"--models={models}"] if models else []),
            ],
            "display": [
                *(["--simulate"] if simulate else []),
                *([f"--rig-file={rig_file}"] if rig_file else []),
            ],
            "logger": [],
        }
        serve = [sys.executable, "-P", "-m", "natstim", "serve", "--supervised", f"--port={port}"]
        folders = {name: service_folder(name, data, whole_rig=True) for name in SERVICES}
        self._commands = {
            service: [*serve, service, f"--data={folders[service]}", *flags[service]]
            for service in SERVICES
        }
        self._ending = threading.Event()
        self._keeper = threading.Thread(target=self._keep_alive, daemon=True)

    def __enter__(self) -> Self:
        for service in SERVICES:
            check_free(self.address.of(service))
        with ExitStack() as on_failure:
            on_failure.callback(self.__exit__)
            for service in SERVICES:
                self._start(service)
            self._wait_until_listening()
            on_failure.pop_all()
        self._keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ending.set()
        if self._keeper.is_alive():
            self._keeper.join()
        # The logger goes last, so that the display can still hand it an answer.
        for group in (("stimgen", "display"), ("logger",)):
            children = [self.children[name] for name in group if name in self.children]
            for child in children:
                _hang_up(child)
            for child in children:
                try:
                    child.wait(15)
                except subprocess.TimeoutExpired:
                    child.kill()
                    child.wait()

    def _start(self, service: str) -> None:
        self.children[service] = subprocess.Popen(
            self._commands[service],
            stdin=subprocess.PIPE,
            # Out of the terminal's reach: Ctrl-C is for the parent, which ends them in order.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def _wait_until_listening(self) -> None:
        """With no deadline: stimgen first reads all its images, and reports on that itself."""
        waiting = list(SERVICES)
        while waiting := [name for name in waiting if not _listens(self.address.of(name))]:
            for service, child in self.children.items():
                if child.poll() is not None:
                    raise StateError(f"The {service} service did not start; its message is above.")
            time.sleep(0.03)

    def _keep_alive(self) -> None:
        started = dict.fromkeys(SERVICES, 0.0)
        while not self._ending.wait(0.05):
            for service, child in self.children.items():
                # A service that cannot start at all is tried once a second, not in a tight loop.
                if child.poll() is not None and time.monotonic() > started[service] + 1:
                    print(
                        f"The {service} service ended with code {child.returncode}. Restarting it.",
                        file=sys.stderr,
                    )
                    _hang_up(child)
                    self._start(service)
                    started[service] = time.monotonic()


def _hang_up(child: subprocess.Popen[bytes]) -> None:
    if child.stdin:
        child.stdin.close()


def _listens(address: Address) -> bool:
    try:
        socket.create_connection((address.host, address.port), timeout=1).close()
    except OSError:
        return False
    return True


def free_ports() -> int:
    """The first of three free ports in a row, below the range that outgoing connections use."""
    for port in random.sample(range(20_000, 32_000, 3), 100):
        with suppress(StateError):
            for service in SERVICES:
                check_free(Address(LOOPBACK, port).of(service))
            return port
    raise StateError("Found no three free ports in a row from 20000 to 32000.")
