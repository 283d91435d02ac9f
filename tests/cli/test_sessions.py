"""The commands that look after the data."""

import pytest
from typer.testing import CliRunner

from natstim.cli.main import app
from natstim.control.rig import Rig
from natstim.errors import StateError
from natstim.launch.supervisor import Supervisor, free_ports
from tests.support.sessions import noise_trials


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """So slow that a session stays on the display until it is stopped."""
    folder = tmp_path_factory.mktemp("upkeep")
    (rig_file := folder / "rig.toml").write_text("simulation_speed = 0.5")
    with (
        Supervisor(folder, free_ports(), True, rig_file=rig_file) as children,
        Rig(str(children.address)) as rig,
    ):
        yield rig


def natstim(rig, *arguments):
    arguments = [*map(str, arguments), f"--rig={rig.address}"]
    output = CliRunner().invoke(app, arguments, catch_exceptions=False).output
    return " ".join(output.split())


def test_a_note_is_listed_as_it_was_typed(rig):
    session = rig.new_session("noted", "noise").session.id
    natstim(rig, "note", session[:9], "[b]tired\n")
    assert "note: [b]tired" in natstim(rig, "sessions", "--subject=noted")
    natstim(rig, "note", session[:9], "coughed")
    assert "earlier note was: [b]tired | coughed" in natstim(rig, "note", session[:9], "")
    assert "note:" not in natstim(rig, "sessions", "--subject=noted")


def test_restore_needs_a_free_display_and_leaves_out_erased_subjects(rig, tmp_path):
    rig.new_session("withdrew", "noise")
    natstim(rig, "backup", f"--out={(backup := tmp_path / 'backup.sqlite')}")
    natstim(rig, "erase", "--subject=withdrew", "--yes")
    rig.start(rig.add_trials(rig.new_session("busy", "noise"), noise_trials(100)))
    with pytest.raises(StateError, match="The rig is busy"):
        natstim(rig, "restore", backup)
    with pytest.raises(StateError, match="The rig is busy"):
        rig.logger.restore(backup)
    assert rig.logger.sessions("busy")

    rig.display.stop()
    assert "erased data of 1 subject(s)" in natstim(rig, "restore", backup)
    assert not rig.logger.sessions("withdrew")
    assert not rig.logger.sessions("busy")
    assert "before-restore.sqlite" in natstim(rig, "verify")
