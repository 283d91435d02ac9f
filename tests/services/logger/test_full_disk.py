import subprocess
from contextlib import suppress

import pytest

from natstim.control.rig import Rig
from natstim.errors import StateError
from natstim.launch.supervisor import Supervisor, free_ports
from tests.support.processes import eventually
from tests.support.sessions import write_protocol


@pytest.fixture
def small_disk(tmp_path):
    """Mounting it needs root."""
    (folder := tmp_path / "logger").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder], check=True)
    yield folder
    subprocess.run(["umount", folder], check=True)


@pytest.mark.acceptance
def test_a_disk_that_fills_in_mid_trial_costs_no_answer(tmp_path, small_disk):
    (rig_file := tmp_path / "rig.toml").write_text('journal = "journal"\nsimulation_speed = 5')
    with Supervisor(tmp_path, free_ports(), True, rig_file=rig_file) as children:
        rig = Rig(str(children.address))
        summary = rig.prepare(write_protocol(tmp_path / "six.toml", trials=6), "p01")
        rig.start(summary)
        eventually(lambda: list(rig.logger.trials(summary.session.id))[2].attempts)
        with suppress(OSError):
            (small_disk / "hog").write_bytes(bytes(64 * 2**20))
        with pytest.raises(StateError, match="disk is full"):
            list(rig.follow(summary))
        tones = (tmp_path / "journal").read_text().count('"tone"')
        assert rig.logger.session(summary.session.id).answered == tones == 3

        (small_disk / "hog").unlink()
        assert rig.run(summary).answered == 6
        assert rig.logger.verify().faults == []
