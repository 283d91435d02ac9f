"""A rig and a control PC in two network namespaces, joined by a virtual cable. Needs root."""

import os
import subprocess
import time

import pytest

from tests.support.processes import NATSTIM, at_home, eventually
from tests.support.sessions import write_protocol

pytestmark = pytest.mark.acceptance
RIG, PC = (f"natstim-{name}-{os.getpid()}" for name in ("rig", "pc"))


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


@pytest.fixture
def network():
    try:
        for namespace in (RIG, PC):
            ip(f"netns add {namespace}")
        ip(f"-n {RIG} link add cable type veth peer name cable netns {PC}")
        for namespace, host in ((RIG, 1), (PC, 2)):
            ip(f"-n {namespace} address add 192.0.2.{host}/24 dev cable")
            ip(f"-n {namespace} link set cable up")
            ip(f"-n {namespace} link set lo up")
        yield
    finally:
        for namespace in (RIG, PC):
            ip(f"netns delete {namespace}")


def test_a_paired_pc_runs_a_session_through_a_cut_cable_and_a_new_address(network, tmp_path):
    def start(machine, *arguments):
        command = ["ip", "netns", "exec", machine, *NATSTIM, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, env=at_home(tmp_path / machine), cwd=tmp_path, **pipes)

    def on(machine, *arguments):
        return start(machine, *arguments).communicate()[0]

    def tones():
        return (tmp_path / "journal").read_text().count('"tone"')

    (tmp_path / "rig.toml").write_text('journal = "journal"\nsimulation_speed = 30')
    run = "run", write_protocol(tmp_path / "remote.toml", trials=300), "--subject=p01"
    assert "Wrote" in on(RIG, "pair")
    with start(RIG, "rig", "--simulate", "--rig-file=rig.toml") as rig:
        try:
            assert any("ready" in line for line in rig.stdout)
            assert "no keys for 192.0.2.1" in on(PC, *run, "--rig=192.0.2.1")
            assert "Paired" in on(PC, "pair", "control-pc.pairing.json")

            with start(PC, *run, "--rig=192.0.2.1") as controller:
                eventually(lambda: tones() > 3)
                ip(f"-n {RIG} link set cable down")
                before, cut = tones(), time.monotonic()
                assert "run the session again" in controller.communicate()[0]
            assert time.monotonic() - cut < 30
            assert tones() > before + 10

            ip(f"-n {RIG} address flush dev cable")
            ip(f"-n {RIG} address add 192.0.2.77/24 dev cable")
            ip(f"-n {RIG} link set cable up")
            again = on(PC, *run, "--rig=192.0.2.77")
            assert "Resuming" in again
            assert "300 of 300" in again
            assert tones() == (tmp_path / "journal").read_text().count('"onset"') == 300
        finally:
            rig.terminate()
