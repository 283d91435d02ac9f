"""Who has the display, and what survives a stop, an erasure or a new disk."""

import json
import subprocess
from contextlib import contextmanager
from dataclasses import replace

import pytest

from natstim.control.rig import Rig
from natstim.errors import RemedyError, StateError
from natstim.experiment.presentation import Timing
from natstim.launch.supervisor import Supervisor, free_ports
from natstim.rpc.logger import LoggerClient
from natstim.v1.session_pb2 import Answer, DisplayFile, Setup
from tests.services.logger.support import logger_on, traces
from tests.support.processes import NATSTIM, eventually, natstim
from tests.support.sessions import noise_trials, write_protocol


@contextmanager
def start_rig(data, settings=""):
    (rig_file := data.with_suffix(".toml")).write_text(settings)
    with (
        Supervisor(data, free_ports(), simulate=True, rig_file=rig_file) as supervisor,
        Rig(str(supervisor.address)) as rig,
    ):
        yield rig


def test_script_keeps_the_rig_between_its_trials(simulated_rig, tmp_path):
    (trial,), protocol = noise_trials(1), write_protocol(tmp_path / "intruding.toml")
    with Rig(simulated_rig) as other:
        prepared = other.prepare(protocol, "prepared earlier")
        other.logger.backup(backup := tmp_path / "backup.sqlite")
        second = other.new_session("second script", "noise")
        with Rig(simulated_rig) as script:
            first = script.new_session("first script", "noise")
            script.present(first, trial)
            for intrude in (
                lambda: other.present(second, trial),
                lambda: other.prepare(protocol, "intruder"),
                lambda: other.run(prepared),
                lambda: other.erase_subject("first script"),
                lambda: other.rename_subject("first script", "renamed"),
                lambda: other.set_aside(first.session.id, "no"),
                lambda: other.logger.restore(backup),
                lambda: list(other.display.self_test()),
            ):
                with pytest.raises(RemedyError, match="The rig is busy"):
                    intrude()
            assert script.present(first, trial).response is not None
            assert script.present(script.new_session("its next subject", "noise"), trial)
        other.present(second, trial)
        assert other.logger.session(second.session.id).trials == 1


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ('[adaptive]\nvary = "hold_ms"\nlevels = [50, 100]\ntrials = 4', "whole frames at 100 Hz"),
        ("[timing]\nhold_ms = 10\n[layout]\ntolerance = 0.7", ""),
    ],
)
def test_resuming_at_another_refresh_rate_gives_advice_that_works(
    simulated_rig, tmp_path, extra, cause
):
    protocol = write_protocol(tmp_path / "rate.toml", extra=extra)
    with Rig(simulated_rig) as rig:
        summary = rig.prepare(protocol, f"rate {cause}".strip())
        session_id, setup = summary.session.id, Setup(rig_json='{"refresh_hz": 100}')
        rig.logger.start_attempt(session_id, session_id, 1, setup)
        rig.logger.record_answer(session_id, Answer(response=0))
        if not cause:
            with pytest.raises(RemedyError, match="--changed-rig"):
                rig.start(summary)
            rig.start(summary, changed_rig=True)
        else:
            for changed_rig in (False, True):
                with pytest.raises(StateError, match=rf"{cause}.*natstim run --new") as raised:
                    rig.start(summary, changed_rig=changed_rig)
                assert "--changed-rig" not in str(raised.value)
            rig.start(summary := rig.prepare(protocol, summary.session.subject, new=True))
        assert list(rig.follow(summary))[-1].summary.finished


def test_stored_duration_that_the_screen_cannot_present_does_not_advise_editing(simulated_rig):
    trial = replace(noise_trials(1)[0], timing=Timing(hold_ms=10))
    with Rig(simulated_rig) as rig:
        session = rig.new_session("ten milliseconds", "noise").session
        with pytest.raises(StateError, match=r"whole frames\. Restore the screen settings"):
            rig.start(rig.logger.store_session(session, [trial.stored(1)]))


def test_run_fails_with_advice_when_the_rig_is_stopped(tmp_path):
    protocol = write_protocol(tmp_path / "long.toml", 200)
    with start_rig(tmp_path / "rig", "simulation_speed = 20") as rig:
        command = [*NATSTIM, "run", protocol, "--subject=p01", f"--rig={rig.address}"]
        for ending in ("stop", "shutdown"):
            answered = rig.display.status().summary.answered
            process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
            )
            eventually(lambda count=answered: rig.display.status().summary.answered > count + 1)
            if ending == "stop":
                rig.display.stop()
                assert "natstim resume s" in process.communicate(timeout=60)[1]
                assert process.returncode == 1
    assert "No answer is lost" in process.communicate(timeout=60)[1]
    assert process.returncode == 1


def test_backup_restores_calibration_and_erasure_covers_the_journal(tmp_path):
    settings, journal = 'journal = "journal.jsonl"\nencoding = "mono++"', tmp_path / "journal.jsonl"
    with start_rig(tmp_path / "old", settings) as rig:
        calibrate = "calibrate", "--levels=17", "--repeats=1", "--place=0,0"
        natstim(*calibrate, f"--out={tmp_path}/c.html", f"--rig={rig.address}")
        calibration = rig.display.calibration().calibration_json
        sessions = [
            rig.run(rig.add_trials(rig.new_session(subject, "noise"), noise_trials(2))).session
            for subject in ("erased now", "stays", "erased later", "stays too")
        ]
        lines = journal.read_text().splitlines()
        rig.erase_subject("erased now")
        assert journal.read_text().splitlines() == [
            one for one in lines if sessions[0].id not in one
        ]
        # As when the display is down, it learns of this one only at its next start.
        rig.logger.erase_subject("erased later")
        with LoggerClient(rig.address.of("logger")) as logger:
            logger.backup(backup := tmp_path / "backup.sqlite")

    with start_rig(tmp_path / "new", settings + "\ndither = false") as rig:
        assert not rig.display.calibration().calibration_json
        result = natstim("restore", backup, f"--rig={rig.address}")
        assert rig.display.calibration().calibration_json == calibration
        assert "restored-rig.toml" in result.stderr
        assert (tmp_path / "new/display/restored-rig.toml").read_text() == settings
        assert rig.run(rig.add_trials(rig.new_session("next", "noise"), noise_trials(1))).finished
        session_ids = {json.loads(line)["session"] for line in journal.read_text().splitlines()}
        assert [session.id in session_ids for session in sessions] == [False, True, False, True]
        assert traces(tmp_path / "new", b"erased") == []

        # A calibration that the user deletes does not come back.
        next((tmp_path / "new/display/calibrations").iterdir()).unlink()
        rig.display.reconcile()
        assert not rig.display.calibration().calibration_json


def test_display_with_its_own_calibration_does_not_take_a_backups(tmp_path):
    own, foreign = (DisplayFile(name=f"calibrations/{name}.json", content=b"{}") for name in "ab")
    with logger_on(tmp_path / "logger") as logger:
        logger.sync_display_files([foreign])
        logger.backup(backup := tmp_path / "backup.sqlite")
        logger.restore(backup)
        assert logger.sync_display_files([]) == [foreign]
        assert logger.sync_display_files([own]) == logger.sync_display_files([]) == []
