"""Running natstim as a user does: by its command."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

from natstim.errors import UnavailableError
from natstim.launch.supervisor import free_ports
from natstim.rpc.address import Address
from natstim.rpc.client import HealthClient

NATSTIM = [sys.executable, "-P", "-m", "natstim"]


def natstim(*arguments, expect=0, **options):
    """Run a command to its end. `expect` is its exit code, or None for any failure."""
    done = subprocess.run(
        [*NATSTIM, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == expect or (expect is None and done.returncode), done.stderr
    return done


def at_home(home):
    """The environment of a process that has data and keys of its own."""
    return os.environ | {"NATSTIM_HOME": str(home)}


def eventually(condition, seconds=60):
    """The first truthy value of `condition()`. A service that is not up counts as falsy."""
    give_up = time.monotonic() + seconds
    while True:
        try:
            if value := condition():
                return value
        except UnavailableError:
            pass
        assert time.monotonic() < give_up, "timed out"
        time.sleep(0.02)


def freeze(process):
    """SIGSTOP, and wait until every thread has obeyed."""
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)


@contextmanager
def service(name, data, *flags, port=None, **options):
    """One service on loopback, for the length of the block. Gives its address and its process."""
    address = Address("127.0.0.1", port or free_ports())
    command = [*NATSTIM, "serve", name, f"--listen={address}", f"--data={data}", *map(str, flags)]
    with subprocess.Popen(command, **options) as process, HealthClient(name, address) as probe:
        try:
            eventually(lambda: process.poll() is not None or probe.check_health() is None)
            assert process.poll() is None, f"{name} did not start"
            yield str(address), process
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
