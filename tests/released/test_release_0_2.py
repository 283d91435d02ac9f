"""What a lab stored with release 0.2.0, as that lab continues to use it."""

import csv
import json
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from pydantic import create_model

import natstim
from natstim.analysis import Results, read_trials
from natstim.calibration.record import Calibration
from natstim.common.folders import fits_folder
from natstim.control import studies
from natstim.control.export import export, trial_table
from natstim.control.export.bundle.remaking import remake
from natstim.errors import RemedyError
from natstim.experiment.design import Design
from natstim.experiment.presentation import Layout
from natstim.experiment.study import load_study
from natstim.launch.supervisor import Supervisor, free_ports
from natstim.rpc.logger import LoggerClient
from natstim.v1.session_pb2 import Answer
from tests.released import RELEASE_0_2, extract_release
from tests.services.logger.support import traces
from tests.support.processes import natstim as run_command
from tests.support.processes import service

STUDY = RELEASE_0_2 / "study.toml"


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@contextmanager
def start_rig(data):
    with (
        Supervisor(data, free_ports(), simulate=True) as supervisor,
        natstim.Rig(str(supervisor.address)) as rig,
    ):
        yield rig


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("release")
    for name in ("data", "backup", "export", "bundle"):
        extract_release(name, directory)
    return directory


@pytest.fixture(scope="module")
def upgraded_rig(directory):
    with start_rig(directory / "data") as rig:
        rig.logger.backup(directory / "migrated.sqlite")
        yield rig


@pytest.fixture
def rig(upgraded_rig, directory):
    upgraded_rig.logger.restore(directory / "migrated.sqlite")
    return upgraded_rig


def get_fit_digests(table):
    return set(table[["model", "model_digest"]].itertuples(index=False, name=None))


def test_export_keeps_every_value(rig, directory, tmp_path):
    assert rig.logger.verify().faults == []
    assert export(rig.logger, "csv", tmp_path / "trials.csv") == 37
    for old, new in zip(
        *(read_rows(d / "trials.csv") for d in (directory / "export", tmp_path)), strict=True
    ):
        assert {name: new[name] for name in old} == old
    old_sessions, new_sessions = (
        json.loads((parent / "trials.dictionary.json").read_text("utf-8"))["sessions"]
        for parent in (directory / "export", tmp_path)
    )
    for old, new in zip(old_sessions, new_sessions, strict=True):
        assert {name: new[name] for name in old} == old


def test_bids_export_is_replaced_with_its_edits(rig, directory, tmp_path):
    root = shutil.copytree(directory / "export/bids", tmp_path / "bids")
    (root / "README").write_text("Ours.")
    export(rig.logger, "bids", root, overwrite=True)
    assert (root / "README").read_text() == "Ours."


def test_study_continues_as_one_data_set_with_the_same_fits(rig, directory, tmp_path):
    people = studies.participants(rig.logger, load_study(STUDY))
    assert [(one.subject, one.number, [p.protocol_name for p in one.places]) for one in people] == [
        ("both-days", 1, ["day1", "day2"]),
        ("one-day", 2, ["day2", "day1"]),
        ("enrolled", 3, ["day1", "day2"]),
    ]
    sessions = [rig.run(rig.prepare(STUDY, subject)) for subject in ("one-day", "enrolled")]
    # No day 2 has run since the upgrade, and the cache then loses every fit.
    rig.logger.backup(backup := tmp_path / "backup.sqlite")
    with start_rig(tmp_path / "empty-cache") as other_rig:
        other_rig.logger.restore(backup)
        sessions.append(other_rig.run(other_rig.prepare(STUDY, "enrolled")))
        assert not list((tmp_path / "empty-cache/stimgen").glob("*/mec2*"))
        export(other_rig.logger, "csv", tmp_path / "new.csv", sessions)
    assert [summary.session.protocol for summary in sessions] == ["day1", "day1", "day2"]

    old, new = read_trials(directory / "export/trials.csv"), read_trials(tmp_path / "new.csv")
    assert get_fit_digests(new) == get_fit_digests(old[old["study"] == "study"])
    both = read_trials(directory / "export/trials.csv", tmp_path / "new.csv")
    data_sets = Results(both[both["study"] == "study"]).pools
    assert [(one.protocols, one.shown["subject"].nunique()) for one in data_sets] == [
        ("day1", 3),
        ("day2", 3),
    ]


def test_study_whose_fit_was_lost_before_the_upgrade_needs_confirmation(tmp_path):
    data = extract_release("data", tmp_path)
    shutil.rmtree(data / "stimgen")
    (models := tmp_path / "models").mkdir()
    natstim.fit("ica", natstim.Corpus.builtin().patches(3, 2000)).save(models / "ica-3x3.npz")
    with (
        Supervisor(data, free_ports(), simulate=True, models=models) as supervisor,
        natstim.Rig(str(supervisor.address)) as rig,
    ):
        with pytest.raises(RemedyError, match=r"no longer has the fit of .*ica at 3×3"):
            rig.prepare(STUDY, "one-day")
        export(rig.logger, "bundle", tmp_path / "bundle", rig.logger.sessions("both-days")[:1])
        assert rig.prepare(STUDY, "one-day", changed_study=True).trials == 7
    comparison = remake(tmp_path / "bundle", [], fits_folder())
    assert (comparison.checked, comparison.differences) == (7, [])


def test_unused_new_setting_does_not_change_the_stored_settings():
    later_layout = create_model("Layout", __base__=Layout, aperture=(str, "none"))
    later_design = create_model("Design", __base__=Design, layout=(later_layout, later_layout()))
    assert later_design().flattened() == Design().flattened()
    assert later_design(layout={"aperture": "circle"}).flattened()["aperture"] == "circle"


def test_half_done_track_presents_the_levels_that_the_release_did(rig):
    (half,), (full,) = rig.logger.sessions("half-track"), rig.logger.sessions("full-track")
    assert rig.prepare(RELEASE_0_2 / "track.toml", "half-track").session.id == half.session.id
    setup = rig.logger.last_setup(half.session.id)
    for expected in rig.logger.trials(full.session.id, after=half.answered):
        trial, _ = rig.logger.next_trial(half.session.id)
        assert trial == expected.trial
        rig.logger.start_attempt(f"attempt {trial.number}", half.session.id, trial.number, setup)
        rig.logger.record_answer(
            f"attempt {trial.number}", Answer(response=expected.answer.response)
        )
    assert rig.logger.session(half.session.id).finished


def test_half_done_track_and_new_table_session_run_on_the_display(rig):
    assert rig.run(rig.prepare(RELEASE_0_2 / "track.toml", "half-track")).answered == 8
    sessions = [
        *rig.logger.sessions("table-subject"),
        rig.run(rig.prepare(RELEASE_0_2 / "table.toml", "later")),
    ]
    assert len(Results(trial_table(rig.logger, sessions)).pools) == 1


def test_subject_erased_by_the_release_is_not_restored(rig, directory):
    assert rig.logger.restore(directory / "backup/before-erasure.sqlite").erased_subjects == [
        "withdrawn"
    ]
    assert (len(rig.logger.sessions()), len(rig.logger.enrolments())) == (8, 3)
    assert traces(directory / "data", b"withdrawn") == []


def test_subject_whom_the_release_restored_after_erasure_survives_the_upgrade(directory, tmp_path):
    data = extract_release("data", tmp_path)
    shutil.copy(directory / "backup/before-erasure.sqlite", data / "logger/natstim.sqlite")
    for _ in range(2):
        with service("logger", data / "logger") as (address, _), LoggerClient(address) as logger:
            assert len(logger.sessions("withdrawn")) == 1


def test_bundle_matches_under_the_current_libraries(directory):
    result = run_command("remake", directory / "bundle")
    assert "Remade 16 figures and the stimuli of 15 trials" in result.stdout
    assert f"numpy 2.4.6 (here {np.__version__})" in result.stdout
    assert "All of them match" in result.stdout


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        (
            "data/trials.csv",
            lambda text: text[: text.rindex("\n", 0, -1) + 1],
            "has 3 of the 4 trials",
        ),
        (
            "data/analysed.csv",
            lambda text: text.replace(",1,1,condition", ",1,0,condition", 1),
            "analysed.csv does not follow",
        ),
    ],
)
def test_changes_to_a_bundle_without_checksums_are_named(directory, tmp_path, name, edit, message):
    path = shutil.copytree(directory / "bundle", tmp_path / "bundle") / name
    path.write_text(edit(path.read_text("utf-8")), "utf-8")
    differences = remake(tmp_path / "bundle", [natstim.Corpus.builtin()], fits_folder()).differences
    assert message in "\n".join(differences)


def test_bundle_of_release_sessions_names_the_versions_that_made_them(rig, tmp_path):
    export(rig.logger, "bundle", tmp_path / "bundle", rig.logger.sessions("both-days"))
    assert (
        "made by natstim 0.2.0, numpy 2.4.6" in (tmp_path / "bundle/requirements.txt").read_text()
    )
    comparison = remake(tmp_path / "bundle", [natstim.Corpus.builtin()], fits_folder())
    assert (comparison.remade, comparison.differences) == (11, [])


def test_model_file_gives_the_same_densities():
    expected = json.loads((RELEASE_0_2 / "ica-3x3.json").read_text())
    model = natstim.load(RELEASE_0_2 / "ica-3x3.npz")
    patches = np.sin(np.arange(4 * 9) ** 1.5).reshape(4, 3, 3)
    log_densities = model.log_density(patches - patches.mean((1, 2), keepdims=True))
    assert model.digest == expected["digest"]
    np.testing.assert_allclose(log_densities, expected["log_densities"], rtol=1e-12)


def test_calibration_is_still_in_use(rig, directory):
    (path,) = (directory / "data/display/calibrations").iterdir()
    in_use = Calibration.parse(rig.display.calibration().calibration_json, "It")
    assert in_use.model_dump(mode="json") == json.loads(path.read_text())
