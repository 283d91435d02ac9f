"""A simulated rig whose processes are forked with their imports done, for cheap restarts."""

import json
import multiprocessing
import os
import signal
import socket
import sys
import time
from contextlib import suppress

from natstim.control.rig import Rig
from natstim.launch.supervisor import free_ports
from natstim.rpc.address import SERVICES
from tests.support.cable import Cable

CONTEXT = multiprocessing.get_context("forkserver")
PRELOADED = [
    "pytest",
    "cryptography.x509",
    "cryptography.hazmat.primitives.serialization",
    "natstim.observer",
    "natstim.models.ica",
    "natstim.models.mix.model",
    "natstim.cli.main",
    "natstim.cli.watching",
    "natstim.control.rig",
    "natstim.launch.services",
    *(f"natstim_{service}.main" for service in SERVICES),
]
PATIENCE = 120


def run_command(arguments, environment, log):
    from natstim.cli.main import main

    os.environ.update(environment)
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv = ["natstim", *map(str, arguments)]
    main()


class Journal:
    """The display's own record, which shares nothing with the logger's."""

    def __init__(self, path):
        self._path, self._read, self.entries = path, 0, []
        path.touch()

    def catch_up(self):
        """The steps that are new."""
        with self._path.open("rb") as file:
            file.seek(self._read)
            *lines, _ = file.read().split(b"\n")
        self._read += sum(len(line) + 1 for line in lines)
        self.entries += (fresh := [json.loads(line) for line in lines])
        return [entry["step"] for entry in fresh]


class ForkedRig:
    """The three services, and a "controller" that is `natstim run` typed again and again."""

    def __init__(self, folder, logger_folder, protocol, rig_settings=""):
        CONTEXT.set_forkserver_preload(PRELOADED)
        self.folder, self.logger_folder, port = folder, logger_folder, free_ports()
        (rig_file := folder / "rig.toml").write_text(f'journal = "journal"\n{rig_settings}')
        self.journal, self.cable = Journal(folder / "journal"), Cable(port + 2)
        self.clients = Rig(f"127.0.0.1:{port}")
        self.processes, self.log = {}, folder / "log"
        self._commands = {
            "logger": ["serve", "logger", f"--port={port}", f"--data={logger_folder}"],
            "stimgen": ["serve", "stimgen", f"--port={port}"],
            "display": [
                *("serve", "display", f"--port={port}", f"--data={folder / 'display'}"),
                *("--simulate", f"--rig-file={rig_file}", f"--logger=127.0.0.1:{self.cable.port}"),
            ],
            "controller": ["run", protocol, "--subject=p01", f"--rig=127.0.0.1:{port}"],
        }

    def close(self):
        for name in reversed(self._commands):
            self.end(name, signal.SIGKILL if name == "controller" else signal.SIGTERM)
        self.cable.close()
        self.clients.close()

    def is_up(self, name):
        return name in self.processes and self.processes[name].is_alive()

    def start(self, name):
        arguments = self._commands[name], dict(os.environ), self.log
        self.processes[name] = CONTEXT.Process(target=run_command, args=arguments)
        self.processes[name].start()

    def end(self, name, how=signal.SIGKILL):
        if self.is_up(name):
            with suppress(ProcessLookupError):
                os.kill(self.processes[name].pid, how)
            self.processes[name].join(PATIENCE)
            assert not self.is_up(name), f"the {name} outlived {how.name}"

    def revive(self, *names):
        """Start those that are down, and wait until the services among them listen."""
        down = [name for name in names if not self.is_up(name)]
        for name in down:
            self.start(name)
        for name in set(down) & set(SERVICES):
            self.wait(lambda name=name: self._listens(name), f"the {name} to listen")

    def wait(self, condition, what):
        give_up = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < give_up, f"waited for {what}\n{self.log.read_text()[-3000:]}"
            # Polled hard, since some steps of a trial are a millisecond apart.
            time.sleep(0.0005)
        return value

    def run_until(self, step):
        """Keep everything going until the display next notes this step of a trial."""

        def has_come():
            self.revive(*SERVICES)
            self.revive("controller")
            return step in self.journal.catch_up()

        self.journal.catch_up()
        self.wait(has_come, f"a trial to get as far as {step}")

    def _listens(self, name):
        assert self.is_up(name), self.log.read_text()[-3000:]
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.clients.address.of(name).port))
