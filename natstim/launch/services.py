"""Finding a service by its entry point, and running it in this process."""

import logging
import os
import signal
import sys
import threading
import time
from importlib.metadata import entry_points

from natstim.errors import StateError, check_choice
from natstim.launch.data_folders import prepare_folder
from natstim.rpc.address import LOOPBACK, SERVICES, Address
from natstim.rpc.keys import RigKeys
from natstim.rpc.options import ServiceOptions


def default_listen(service: str, first_port: int) -> Address:
    check_choice("service", service, SERVICES)
    return Address("0.0.0.0" if RigKeys().exist() else LOOPBACK, first_port).of(service)


def run_service(service: str, options: ServiceOptions) -> None:
    logging.basicConfig(format=f"%(asctime)s {service}: %(message)s", level=logging.WARNING)
    for package in ("natstim", f"natstim_{service}"):
        logging.getLogger(package).setLevel(os.environ.get("NATSTIM_LOG", "INFO").upper())
    prepare_folder(service, options.data)
    try:
        entry_points(group="natstim.services")[service].load()(options)
    except ModuleNotFoundError as error:
        if error.name not in ("pyglet", "serial"):
            raise
        raise StateError(
            'The display needs natstim\'s "rig" extra. In the clone: pip install ".[rig]"'
        ) from None


def end_with_parent() -> None:
    """Stop when standard input closes, as it does however the supervisor dies."""

    def watch() -> None:
        # Unbuffered, since a daemon thread that holds sys.stdin's lock aborts the interpreter.
        os.read(parent, 1)
        signal.raise_signal(signal.SIGTERM)
        time.sleep(10)
        os._exit(1)

    # On Windows, a pending read of standard input would block the start of child processes.
    parent = os.dup(sys.stdin.fileno())
    with open(os.devnull) as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    threading.Thread(target=watch, daemon=True).start()
