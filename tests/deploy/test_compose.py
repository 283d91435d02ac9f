"""The compose rig, on a real Docker engine."""

import json
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from natstim.control.rig import Rig
from natstim.launch.supervisor import free_ports
from natstim.v1.display_pb2 import STATE_IDLE
from natstim_display.simulation import crt
from tests.rpc.stranger import as_stranger
from tests.services.display import emulators
from tests.services.display.support import write_rig, xvfb
from tests.support.processes import NATSTIM, at_home, eventually, natstim
from tests.support.sessions import write_protocol

pytestmark = pytest.mark.acceptance
DEPLOY = Path(__file__).parents[2] / "deploy"
USER = os.getuid() or 1000
DIALOUT = os.getgid() or 20


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """Compose hands the keys' folder to USER, so other tests' rigs must not share it."""
    monkeypatch.setenv("NATSTIM_HOME", str(tmp_path / "home"))


def docker(*arguments, env=None):
    command = ["docker", *arguments]
    return subprocess.check_output(command, cwd=DEPLOY, env=env, text=True)


@contextmanager
def booted(data, *overrides, **settings):
    """Gives a function that runs `docker compose`, and the rig's address."""
    port = free_ports()
    files = ["compose.yaml", *(f"compose.{name}.yaml" for name in overrides)]
    env = os.environ | {
        "COMPOSE_PROJECT_NAME": f"natstim-test-{port}",
        "COMPOSE_FILE": os.pathsep.join(files),
        "NATSTIM_DATA": str(data),
        "NATSTIM_PORT": str(port),
        "NATSTIM_UID": str(USER),
        **settings,
    }

    def compose(*arguments):
        return docker("compose", *arguments, env=env)

    try:
        compose("up", "-d", "--wait")
        yield compose, f"127.0.0.1:{port}"
    finally:
        print(compose("logs"))
        compose("down")


def listening_hosts(address):
    first = int(address.split(":")[1])
    return {
        each.laddr.ip.removeprefix("::ffff:")
        for each in psutil.net_connections()
        if each.status == psutil.CONN_LISTEN and first <= each.laddr.port < first + 3
    }


def test_a_session_from_outside_survives_a_crash_a_restart_and_new_containers(tmp_path):
    with booted(tmp_path / "data", "simulate") as (compose, address):
        assert listening_hosts(address) == {"127.0.0.1"}
        containers = json.loads(docker("inspect", *compose("ps", "-q").split()))
        assert len(containers) == 3
        for container in containers:
            assert container["State"]["Health"]["Status"] == "healthy"
            assert container["HostConfig"]["RestartPolicy"]["Name"] == "unless-stopped"
            assert psutil.Process(container["State"]["Pid"]).uids().effective == USER

        rig = Rig(address)
        rig.start(rig.prepare("exp1", "007"))
        eventually(lambda: rig.display.status().summary.answered > 50)
        (display,) = (each for each in containers if "display" in each["Name"])
        psutil.Process(display["State"]["Pid"]).children()[0].kill()
        eventually(lambda: rig.display.status().state == STATE_IDLE)
        assert "Resuming" in natstim("run", "exp1", "--subject", "007", "--rig", address).stderr

        compose("restart")
        eventually(lambda: not any(rig.health().values()))
        assert [each.answered for each in rig.logger.sessions()] == [660]
        compose("down")
        compose("up", "-d", "--wait")
        natstim("verify", "--rig", address)
        natstim("export", "--format=csv", "--out", tmp_path / "out.csv", "--rig", address)
        assert len((tmp_path / "out.csv").read_text("utf-8").splitlines()) == 661

        natstim("backup", "--out", tmp_path / "backup.sqlite", "--rig", address)
        rig.new_session("after the backup", "noise")
        natstim("restore", tmp_path / "backup.sqlite", "--rig", address)
        compose("restart")
        eventually(lambda: not any(rig.health().values()))
        assert [each.answered for each in rig.logger.sessions()] == [660]

        assert rig.erase_subject("007") == 1
        natstim("restore", tmp_path / "backup.sqlite", "--rig", address)
        assert rig.logger.sessions() == []

        outcomes = as_stranger(address, tmp_path / "data/logger")
        assert outcomes.pop("stimgen") == "allowed"
        assert "allowed" not in outcomes.values()
    assert {path.stat().st_uid for path in (tmp_path / "data").rglob("*")} == {USER}


def test_the_plain_file_boots_all_three_and_pairing_opens_the_network(tmp_path):
    with booted(tmp_path / "data") as (compose, address):
        natstim("status", "--rig", address)
        compose("exec", "-T", "logger", "natstim", "pair")
        compose("restart")
        compose("up", "-d", "--wait")
        assert listening_hosts(address) <= {"0.0.0.0", "::"}
        control_pc = at_home(tmp_path / "control")
        assert (
            "natstim pair" in natstim("status", "--rig", address, env=control_pc, expect=1).stdout
        )
        natstim("pair", tmp_path / "data/config/control-pc.pairing.json", env=control_pc)
        natstim("status", "--rig", address, env=control_pc)


def test_paired_client_runs_exp1_on_van_hateren_images(tmp_path, datasets):
    images = str((datasets / "vanhateren").resolve())
    with booted(tmp_path / "data", "simulate", "images", NATSTIM_IMAGES=images) as (
        compose,
        address,
    ):
        version = compose("exec", "-T", "logger", "python", "--version")
        assert version.startswith("Python 3.15.")
        compose("exec", "-T", "logger", "natstim", "pair")
        compose("restart")
        compose("up", "-d", "--wait")
        control_pc = at_home(tmp_path / "control") | {"NATSTIM_RIG": address}
        natstim("pair", tmp_path / "data/config/control-pc.pairing.json", env=control_pc)
        assert "660 of 660" in natstim("run", "exp1", "--subject=p01", env=control_pc).stdout
        natstim("report", "--out", tmp_path / "report.html", env=control_pc)
    assert "540 test trials" in (tmp_path / "report.html").read_text("utf-8")


def test_a_technician_pairs_calibrates_checks_and_recovers_from_a_crash(tmp_path, monkeypatch):
    def light():
        red, green, _ = screen.grab((400, 300, 401, 301))[0, 0].astype(float)
        return crt.luminance((256 * red + green) / 65535)

    def answered_after_a_press():
        pad.press(3)
        time.sleep(0.2)
        return rig.logger.sessions()[0].answered

    with (
        xvfb() as screen,
        emulators.CedrusPad(tmp_path) as pad,
        emulators.ColorCal(tmp_path, light) as meter,
    ):
        box, photometer = (Path(device.port).resolve() for device in (pad, meter))
        for port in (box, photometer):
            os.chown(port, -1, DIALOUT)
            port.chmod(0o660)
        devices = {"response": "cedrus", "response_port": str(box)}
        devices |= {"photometer": "colorcal", "photometer_port": str(photometer)}
        rig_file = write_rig(tmp_path, encoding="m16", vsync=False, tones=False, **devices)
        settings = {"NATSTIM_RIG_FILE": str(rig_file), "NATSTIM_DISPLAY": screen.name}
        settings["DIALOUT_GID"] = str(DIALOUT)
        # An engine that itself runs in a container cannot grant more than it has.
        settings["NATSTIM_NICE"] = "0"
        with booted(tmp_path / "data", "screen", "devices", **settings) as (compose, address):
            compose("exec", "-T", "logger", "natstim", "pair")
            compose("restart")
            monkeypatch.setenv("NATSTIM_HOME", str(tmp_path / "control"))
            monkeypatch.setenv("NATSTIM_RIG", address)
            monkeypatch.chdir(tmp_path)
            natstim("pair", "data/config/control-pc.pairing.json")
            rig = Rig()
            eventually(lambda: not any(rig.health().values()))

            protocol = write_protocol(tmp_path / "short.toml", 6, '[timing]\nviewing = "unlimited"')
            run = "run", protocol, "--subject=p01", "--corpus=builtin"
            assert "natstim calibrate" in natstim(*run, expect=1).stderr
            natstim("calibrate", "--levels=17", "--repeats=1", "--place=0,0", input="\n")
            assert "FAIL" not in natstim("check").stdout

            with subprocess.Popen([*NATSTIM, *run]) as first:
                eventually(lambda: rig.logger.sessions() and answered_after_a_press() >= 2)
                compose("kill", "display", "logger")
                assert first.wait() == 1
            compose("start", "display", "logger")
            eventually(lambda: not any(rig.health().values()))
            with subprocess.Popen([*NATSTIM, *run]) as second:
                eventually(lambda: answered_after_a_press() == 6, 120)
                assert second.wait() == 0
            natstim("verify")
            (summary,) = rig.logger.sessions()
            records = list(rig.logger.trials(summary.session.id))
    assert all(record.answer.HasField("box_rt_ms") for record in records)
    assert json.loads(records[0].setup.calibration_json)["source"] == "ColorCAL MKII"


def test_stimgen_runs_alone_on_a_labs_photographs(tmp_path):
    photos = str(DEPLOY.parent / "natstim/images/builtin")
    with booted(tmp_path, "stimgen", "images", NATSTIM_IMAGES=photos) as (compose, address):
        assert compose("ps", "--services").split() == ["stimgen"]
        stimulus = Rig(address).stimgen.generate("ica", 5, seed=1)
        assert (stimulus.corpus, stimulus.textures.shape) == ("photos", (2, 40, 40))


@pytest.mark.parametrize("card", ["gpu", "nvidia"])
def test_the_hardware_overrides_combine(card):
    names = ["compose.yaml", *(f"compose.{n}.yaml" for n in ("screen", card, "sound", "devices"))]
    names.append("compose.lsl.yaml")
    groups = {"VIDEO_GID": "44", "RENDER_GID": "105", "DIALOUT_GID": "20"}
    env = os.environ | groups | {"COMPOSE_FILE": os.pathsep.join(names), "NATSTIM_RIG_FILE": "./r"}
    display = json.loads(docker("compose", "config", "--format=json", env=env))["services"][
        "display"
    ]
    targets = {volume["target"] for volume in display["volumes"]}
    assert targets >= {"/natstim/data/display", "/tmp/.X11-unix", "/natstim/rig.toml", "/dev"}
    assert display["ulimits"]["nice"] == 30
    assert "20" in display["group_add"]
    assert not display.get("privileged")
