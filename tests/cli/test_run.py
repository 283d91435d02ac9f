import csv
import io
import os
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager

import pytest

from natstim.control.rig import Rig
from natstim.launch.supervisor import Supervisor, free_ports
from natstim.v1.display_pb2 import STATE_PAUSED, STATE_RUNNING
from tests.support.paper import PAPER
from tests.support.processes import NATSTIM, eventually, freeze, natstim
from tests.support.sessions import write_protocol

COLUMNS = {
    *("subject", "session", "protocol", "corpus", "simulated", "trial", "phase", "model"),
    *("patch_size", "condition", "alternatives", "natural", "response", "correct", "rt_ms"),
}


def exported(address, path, subject):
    natstim("export", "--format=csv", "--out", path, "--subject", subject, "--rig", address)
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.acceptance
def test_experiment_1_runs_to_its_end_as_its_dry_run_said(simulated_rig, tmp_path):
    arguments = "run", "exp1", "--subject", "007", "--seed", 4
    dry = natstim(*arguments, "--dry-run", "--rig", f"127.0.0.1:{free_ports()}")
    assert "660 trials (120 training, 540 test), about 63 minutes" in dry.stderr
    done = natstim(*arguments, "--rig", simulated_rig)
    assert "660 of 660" in done.stdout
    assert " left" in done.stderr

    rows = exported(simulated_rig, tmp_path / "out.csv", "007")
    assert set(rows[0]) >= COLUMNS
    assert {row["subject"] for row in rows} == {"007"}
    for planned, row in zip(csv.DictReader(io.StringIO(dry.stdout)), rows, strict=True):
        assert planned | {"corpus": "builtin"} == {name: row[name] for name in planned}
    easy = [row["correct"] == "1" for row in rows[120:] if row["model"] == "rnd"]
    assert sum(easy) / len(easy) > 0.75
    assert "All is well" in natstim("verify", "--rig", simulated_rig).stdout


@pytest.mark.acceptance
@pytest.mark.parametrize("name", PAPER)
def test_every_protocol_of_the_paper_runs_with_its_trial_counts(simulated_rig, tmp_path, name):
    natstim("run", name, "--subject", name, "--rig", simulated_rig)
    rows = exported(simulated_rig, tmp_path / "out.csv", name)
    tested = (row for row in rows if row["phase"] == "test")
    cells = Counter((row["model"], int(row["patch_size"]), row["condition"]) for row in tested)
    assert cells == dict.fromkeys(PAPER[name].cells, PAPER[name].per_cell)


def test_a_printed_protocol_is_a_file_to_start_from(tmp_path):
    assert set(PAPER) <= {line.split()[0] for line in natstim("protocols").stdout.splitlines()}
    text = natstim("protocols", "exp1").stdout
    (path := tmp_path / "mine.toml").write_text(text.replace('"ica"', '"icaa"'), "utf-8")
    refusal = natstim("run", path, "--dry-run", expect=2).stderr
    assert "mine.toml: models: Unknown model 'icaa'. Did you mean 'ica'?" in refusal


def test_with_no_rig_a_command_says_how_to_start_one():
    address = f"127.0.0.1:{free_ports()}"
    assert "natstim rig" in natstim("run", "exp1", "--subject=a", "--rig", address, expect=1).stderr
    assert natstim("status", "--rig", address, expect=1).stdout.count("FAULT") == 3


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """A rig on which a trial takes half a second."""
    folder = tmp_path_factory.mktemp("slow")
    (rig_file := folder / "rig.toml").write_text("simulation_speed = 10")
    with Supervisor(folder, free_ports(), True, rig_file=rig_file) as supervisor:
        yield supervisor


@contextmanager
def running(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*NATSTIM, *map(str, arguments)], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def test_pause_resume_stop_set_aside_and_erase(slow, tmp_path):
    protocol, rig = write_protocol(tmp_path / "long.toml", trials=500), Rig(str(slow.address))
    there = "--rig", slow.address
    with running("run", protocol, "--subject", "[bold]x", *there) as first:
        eventually(lambda: rig.display.status().summary.answered)
        first.send_signal(signal.SIGINT)
        assert "Paused" in first.communicate()[1]
    paused = rig.display.status()
    assert paused.state == STATE_PAUSED
    assert "Paused: long for subject [bold]x" in natstim("status", *there).stdout
    refusal = natstim("run", protocol, "--subject", "other", *there, expect=1).stderr
    assert "busy: long for subject [bold]x" in refusal
    assert "stop" in natstim("erase", "--subject", "[bold]x", "--yes", *there, expect=1).stderr

    with running("resume", *there) as second:
        eventually(lambda: rig.display.status().summary.answered > paused.summary.answered)
        assert rig.display.status().state == STATE_RUNNING
        natstim("pause", *there)
        assert rig.display.status().state == STATE_PAUSED
        natstim("stop", *there)
        assert "Stopped long" in second.communicate()[0]

    natstim("set-aside", paused.summary.session.id[:9], "--reason", "a pilot", *there)
    assert "unfinished, simulated, set aside: a pilot" in natstim("sessions", *there).stdout
    natstim("backup", "--out", tmp_path / "copy.sqlite", *there)
    natstim("erase", "--subject", "[bold]x", *there, input="n\n", expect=1)
    assert len(rig.logger.sessions()) == 1
    natstim("erase", "--subject", "[bold]x", *there, input="y\n")
    assert "[bold]x" not in natstim("sessions", *there).stdout + natstim("status", *there).stdout
    assert b"[bold]x" in (tmp_path / "copy.sqlite").read_bytes()


@pytest.mark.parametrize("victim", ["display", "logger"])
@pytest.mark.acceptance
def test_a_kill_once_trial_8_has_begun_leaves_7_rows(slow, tmp_path, victim):
    with Rig(str(slow.address)) as rig:
        eventually(lambda: not any(rig.health().values()))
        summary = rig.prepare(write_protocol(tmp_path / "twenty.toml", trials=20), victim)
        rig.start(summary)
        eventually(lambda: list(rig.logger.trials(summary.session.id))[7].attempts)
        # Frozen first, so that the display cannot hand its answer to the restarted logger.
        display = slow.children["display"]
        freeze(display)
        slow.children[victim].kill()
        eventually(lambda: rig.logger.sessions(victim))
        try:
            rows = exported(slow.address, tmp_path / "out.csv", victim)
            assert "7/20 unfinished" in " ".join(
                natstim("sessions", "--subject", victim, "--rig", slow.address).stdout.split()
            )
        finally:
            display.kill()
    assert [row["trial"] for row in rows] == list("1234567")
    assert set(rows[0]) >= COLUMNS


def test_a_dry_run_is_utf_8_whatever_the_systems_code_page():
    legacy = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = natstim("run", "demo", "--dry-run", "--subject", "山田", env=legacy)
    assert done.stdout.splitlines()[1].startswith("山田,demo")


def test_a_dry_run_describes_a_studys_repeated_session_once(tmp_path):
    (path := tmp_path / "twice.toml").write_text('sessions = ["morph-brief", "morph-brief"]')
    done = natstim("run", path, "--dry-run")
    assert done.stderr.count("morph-brief: 140 trials") == 1
    assert "in 2 session(s)" in done.stderr
    assert len(done.stdout.splitlines()) == 1 + 2 * 140
