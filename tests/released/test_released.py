"""What a lab stored with the first release, as that lab goes on to use it."""

import csv
import json
import shutil

import pytest

from natstim.calibration.record import Calibration
from natstim.control.rig import Rig
from natstim.launch.supervisor import Supervisor, free_ports
from natstim.rpc.keys import Pairing
from natstim.rpc.logger import LoggerClient
from tests.released import DATABASE, FOLDER
from tests.support.processes import at_home, natstim, service


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    data = tmp_path_factory.mktemp("released")
    (data / "logger").mkdir()
    shutil.copy(DATABASE, data / "logger")
    (data / "display" / "calibrations").mkdir(parents=True)
    name = json.loads((FOLDER / "calibration.json").read_text())["id"]
    shutil.copy(FOLDER / "calibration.json", data / "display" / "calibrations" / f"{name}.json")
    with (
        Supervisor(data, free_ports(), simulate=True) as children,
        Rig(str(children.address)) as rig,
    ):
        yield rig


def test_the_export_keeps_every_value(rig, tmp_path):
    natstim("restore", DATABASE, f"--rig={rig.address}")
    natstim("export", f"--out={tmp_path}/trials.csv", f"--rig={rig.address}")
    then, now = table(FOLDER / "trials.csv"), table(tmp_path / "trials.csv")
    assert len(then) == 30
    for old, new in zip(then, now, strict=True):
        del old["format_version"]
        assert {name: new[name] for name in old} == old


@pytest.mark.parametrize(
    ("protocol", "subject"), [(FOLDER / "two.toml", "half-done"), ("exp1", "half-of-exp1")]
)
def test_a_half_done_session_runs_to_its_end(rig, protocol, subject):
    (before,) = rig.logger.sessions(subject)
    after = rig.run(rig.prepare(protocol, subject))
    assert (before.finished, after.finished) == (False, True)
    assert (after.session.id, after.answered) == (before.session.id, before.trials)
    assert next(rig.logger.trials(after.session.id, after=before.answered)).attempts == 2
    assert rig.logger.verify().faults == []


@pytest.mark.parametrize(("protocol", "subject"), [("two.toml", "007"), ("four.toml", "Zoë")])
def test_a_study_under_way_keeps_its_cells(rig, protocol, subject):
    """The migration is frozen, so `before` does not change with the code."""

    def cells(summary):
        trials = (record.trial for record in rig.logger.trials(summary.session.id))
        return {(each.factors_json, each.settings_json, *sorted(each.sources)) for each in trials}

    (before,) = rig.logger.sessions(subject)
    assert cells(rig.prepare(FOLDER / protocol, "after-the-upgrade")) == cells(before)


def test_the_calibration_is_still_the_rigs(rig):
    stored = json.loads((FOLDER / "calibration.json").read_text())
    in_use = Calibration.parse(rig.display.calibration().calibration_json, "It")
    kept = in_use.model_dump(mode="json")
    for field in ("id", "date", "readings", "curve", "verifications", "drift"):
        assert kept[field] == stored[field]


def test_the_pairing_still_opens_its_rig_and_is_named_in_the_log(tmp_path, monkeypatch):
    shutil.copytree(FOLDER / "test-only-keys", tmp_path / "rig" / "config" / "keys")
    monkeypatch.setenv("NATSTIM_HOME", str(tmp_path / "control-pc"))
    Pairing.read(FOLDER / "pairing.json").install()
    with (
        service("logger", tmp_path / "logger", env=at_home(tmp_path / "rig")) as (address, _),
        LoggerClient(address) as logger,
    ):
        assert logger.restore(DATABASE).sessions == 7
    (line,) = next(tmp_path.rglob("actions.jsonl")).read_text().splitlines()
    assert json.loads(line)["token"] == "control-pc"
