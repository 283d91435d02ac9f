import socket
import subprocess

import psutil

from natstim.control.rig import Rig
from natstim.launch.supervisor import free_ports
from tests.support.processes import NATSTIM, eventually, natstim


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_rig_stays_on_loopback_restarts_a_child_and_takes_all_with_it(tmp_path):
    port = free_ports()
    command = [*NATSTIM, "rig", "--simulate", f"--data={tmp_path}", f"--port={port}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as parent:
        try:
            assert any("ready" in line for line in parent.stderr)
            children = psutil.Process(parent.pid).children()
            sockets = [each for child in children for each in child.net_connections()]
            listening = {
                (each.laddr.ip.removeprefix("::ffff:"), each.laddr.port)
                for each in sockets
                if each.status == psutil.CONN_LISTEN
            }
            assert listening == {("127.0.0.1", port + offset) for offset in range(3)}

            (logger,) = (child for child in children if "logger" in child.cmdline())
            logger.kill()
            eventually(lambda: is_gone(logger))
            rig = Rig(f"127.0.0.1:{port}")
            eventually(lambda: not any(rig.health().values()))
            family = psutil.Process(parent.pid).children(recursive=True)
        finally:
            parent.kill()
    eventually(lambda: all(map(is_gone, family)))


def test_a_busy_port_is_named(tmp_path):
    port = free_ports()
    with socket.create_server(("127.0.0.1", port + 1)):
        done = natstim("rig", "--simulate", "--data", tmp_path, "--port", port, expect=1)
    assert f"port {port + 1} is in use" in done.stderr


def test_a_service_that_cannot_start_ends_the_rig_with_its_message(tmp_path):
    arguments = "--data", tmp_path, "--port", free_ports(), "--images", tmp_path / "nowhere"
    done = natstim("rig", "--simulate", *arguments, expect=1)
    assert "nowhere" in done.stderr
    assert "stimgen service did not start" in done.stderr
