import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.io import loadmat

from natstim.analysis import Results, read_trials
from natstim.analysis.columns import COLUMNS
from natstim.analysis.filters import Filters
from natstim.control.export import export, matlab, select_sessions, trial_table
from natstim.control.export.bids import labels
from natstim.errors import InputError, StateError, UnavailableError
from natstim.rpc.logger import LoggerClient
from natstim.sessions.texture_files import read_textures
from tests.control.export.stored import BIG_SEED, REASON, SUBJECTS, fill, texture
from tests.support.processes import service

NAMES = {"csv": "out.csv", "mat": "out.mat", "bids": "out", "stimuli": "out"}


@pytest.fixture(scope="module")
def logger(tmp_path_factory):
    with (
        service("logger", tmp_path_factory.mktemp("logger")) as (at, _),
        LoggerClient(at) as client,
    ):
        fill(client)
        yield client


def rows_of(path, delimiter=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_csv_has_each_answer_and_a_dictionary(logger, tmp_path):
    assert export(logger, "csv", tmp_path / "out.csv") == 39
    rows = rows_of(tmp_path / "out.csv")
    assert len(rows) == 39
    expected = {
        "subject": "007",
        "trial": "2",
        "natural": "0",
        "response": "1",
        "correct": "0",
        "rt_ms": "3852.25",
        "box_rt_ms": "3852.25",
        "seed": str(BIG_SEED),
        "natural_log_density": "-1.5",
        "model_log_density": "-2.5",
        "calibration": "c1",
        "refresh_hz": "59.95",
    }
    assert {name: rows[1][name] for name in expected} == expected
    third = rows[2]
    assert (third["attempts"], third["interruptions"], third["box_rt_ms"]) == ("2", "cut off", "")
    assert {"'=1+1", "007", "7"} <= {row["subject"] for row in rows}
    assert [row["set_aside"] for row in rows] == [""] * 35 + [f"'{REASON}"] * 4

    dictionary = json.loads((tmp_path / "out.dictionary.json").read_text("utf-8"))
    assert list(dictionary["columns"]) == list(rows[0])
    assert [each["finished"] for each in dictionary["sessions"]] == [True] * 8 + [False, True]
    assert dictionary["sessions"][-1]["setups"][0]["calibration"]["date"] == "2026-01-01"


def test_the_rig_an_export_and_excels_copy_of_it_give_the_same_numbers(logger, tmp_path):
    export(logger, "csv", tmp_path / "out.csv")
    rows = rows_of(tmp_path / "out.csv")
    with (tmp_path / "excel.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerow(rows[0])
        for row in rows:
            row |= {name: str(row[name] == "1").upper() for name in ("correct", "simulated")}
            row |= {"subject": row["subject"].lstrip("0"), "seed": "9,0072E+15"}
            cells = [re.sub(r"^(-?\d+)\.(\d+)$", r"\1,\2", cell) for cell in row.values()]
            writer.writerows([cells, [""] * len(cells)])
    expected = Results(trial_table(logger))
    assert sorted(expected.cells(per_observer=True)["subject"]) == sorted(SUBJECTS)
    for names in (["out.csv"], ["excel.csv"], ["out.csv", "excel.csv"]):
        results = Results(read_trials(*(tmp_path / name for name in names)))
        pd.testing.assert_frame_equal(results.trials, expected.trials)


@pytest.mark.parametrize("format", NAMES)
def test_a_second_export_is_refused_unless_overwriting(logger, tmp_path, format):
    path, sessions = tmp_path / NAMES[format], logger.sessions("007", "exp1-4afc")
    assert export(logger, format, path, sessions) == 8
    before = contents(tmp_path)
    with pytest.raises(StateError, match="--overwrite"):
        export(logger, format, path)
    assert contents(tmp_path) == before
    assert export(logger, format, path, sessions[:1], overwrite=True) == 4
    assert contents(tmp_path) != before


@pytest.mark.parametrize("format", NAMES)
def test_an_export_that_is_cut_off_leaves_the_earlier_one(logger, tmp_path, format, monkeypatch):
    export(logger, format, tmp_path / NAMES[format], logger.sessions("7"))
    before, whole = contents(tmp_path), logger.answered_trials

    def cut_off(batches):
        yield next(batches)[:1]
        raise UnavailableError("The cable is out.")

    monkeypatch.setattr(
        logger, "answered_trials", lambda *arguments: map(cut_off, whole(*arguments))
    )
    with pytest.raises(UnavailableError):
        export(logger, format, tmp_path / NAMES[format], overwrite=True)
    assert contents(tmp_path) == before


def test_overwriting_never_destroys_a_file_that_natstim_did_not_write(logger, tmp_path):
    export(logger, "bids", tmp_path / "out", logger.sessions("7"))
    (tmp_path / "out" / "sub-7" / "notes.txt").write_text("mine")
    for folder in (tmp_path, tmp_path / "out"):
        with pytest.raises(StateError, match="no part of an export"):
            export(logger, "bids", folder, overwrite=True)
    assert (tmp_path / "out" / "sub-7" / "notes.txt").exists()


def test_what_a_person_wrote_into_a_bids_export_survives_the_next(logger, tmp_path):
    root = tmp_path / "out"
    export(logger, "bids", root, logger.sessions("7"))
    [sidecar] = root.glob("sub-7/ses-01/beh/*_events.json")
    edits = {
        root / "dataset_description.json": {
            "Authors": ["A. Author"],
            "License": "CC0",
            "Name": "X",
        },
        sidecar: {"InstitutionName": "A university"},
    }
    for path, keys in edits.items():
        path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | keys))
    (root / "README").write_text("Ours.")
    (root / "participants.tsv").write_text("participant_id\tsubject\thand\r\nsub-7\t7\tleft\r\n")
    for _ in range(2):
        export(logger, "bids", root, overwrite=True)
        for path, keys in edits.items():
            assert json.loads(path.read_text("utf-8")).items() >= keys.items()
        assert (root / "README").read_text() == "Ours."
        hands = {row["subject"]: row["hand"] for row in rows_of(root / "participants.tsv", "\t")}
        assert (len(hands), hands["7"], hands["007"]) == (len(SUBJECTS), "left", "n/a")

    sidecar.with_suffix(".tsv").write_text("edited")
    with pytest.raises(StateError, match=r"events\.tsv was edited"):
        export(logger, "bids", root, overwrite=True)
    assert sidecar.with_suffix(".tsv").read_text() == "edited"


def test_bids_passes_the_validator(logger, tmp_path):
    root = tmp_path / "bids"
    export(logger, "bids", root)
    people = {
        row["subject"]: row["participant_id"] for row in rows_of(root / "participants.tsv", "\t")
    }
    assert len({label.lower() for label in people.values()}) == len(SUBJECTS)
    assert (people["007"], people["7"]) == ("sub-007", "sub-7")
    [events] = root.glob("sub-007/ses-01/beh/*_events.tsv")
    rows = rows_of(events, "\t")
    assert list(rows[0])[:2] == ["onset", "duration"]
    assert [float(row["onset"]) for row in rows] == [0, 5.5, 11, 16.5]
    assert [rows[0][name] for name in ("duration", "response_time", "box_rt_ms")] == [
        *("3.4", "3.85125", "n/a")
    ]
    assert all(all(row.values()) for row in rows)
    assert set(rows[0]) <= set(json.loads(events.with_suffix(".json").read_text("utf-8")))
    sessions = rows_of(root / "sub-007" / "sub-007_sessions.tsv", "\t")
    assert [row["set_aside"] for row in sessions] == ["n/a", "n/a", f"'{REASON}"]

    validator = shutil.which("bids-validator-deno", path=Path(sys.executable).parent)
    offline = os.environ | {"DENO_NO_UPDATE_CHECK": "1"}
    done = subprocess.run([validator, root, "--json"], capture_output=True, env=offline)
    verdict = json.loads(done.stdout)
    assert [issue for issue in verdict["issues"]["issues"] if issue["severity"] == "error"] == []
    assert len(verdict["summary"]["subjects"]) == len(SUBJECTS)


@given(st.sets(st.text("aAb-_0é/", min_size=1, max_size=3), min_size=1))
def test_no_two_names_share_a_label(names):
    # Also a subject who is called what another's label would be.
    names |= set(labels(names).values())
    found = labels(names).values()
    assert len({label.lower() for label in found}) == len(names)
    assert all(re.fullmatch("[A-Za-z0-9]+", label) for label in found)


def test_mat_has_legal_names_and_leaves_nothing_out(logger, tmp_path, monkeypatch):
    export(logger, "mat", tmp_path / "out.mat")
    loaded = loadmat(tmp_path / "out.mat", simplify_cells=True)
    trials = loaded["trials"]
    assert list(trials) == list(loaded["dictionary"]) == list(COLUMNS)
    assert all(re.fullmatch(r"[A-Za-z]\w{0,30}", name) for name in trials)
    assert {len(column) for column in trials.values()} == {39}
    assert list(trials["subject"][:32:4]) == SUBJECTS
    assert (trials["protocol"][0], trials["seed"][0]) == ("exp1-4afc", BIG_SEED)
    assert list(np.isnan(trials["box_rt_ms"][:2])) == [True, False]
    assert json.loads(loaded["sessions"][-1])["set_aside"] == REASON

    monkeypatch.setattr(matlab, "MAX_MAT_TRIALS", 38)
    with pytest.raises(InputError, match=r"39 trials.*takes 38"):
        export(logger, "mat", tmp_path / "big.mat")


def test_stimuli_are_those_that_were_shown(logger, tmp_path):
    root = tmp_path / "stimuli"
    export(logger, "stimuli", root, select_sessions(logger, Filters(["007"], ["exp3"])))
    rows = rows_of(root / "stimuli.csv")
    assert [row["is_natural"] + row["chosen"] for row in rows] == [
        "00",
        "11",
        "10",
        "01",
        "00",
        "11",
    ]
    for row in rows:
        shown = texture(int(row["trial"]), int(row["place"]))
        assert np.array_equal(np.load(root / row["npy"]), shown)
        assert np.abs(np.asarray(Image.open(root / row["png"])) / 65535 - shown).max() < 1e-5
    np.save(root / row["npy"], shown / 2)
    with pytest.raises(InputError, match="missing or damaged"):
        list(read_textures(root, [Path(row["npy"]).stem]))


@pytest.mark.parametrize("format", ["csv", "bids"])
def test_memory_does_not_grow_with_the_trials(logger, tmp_path, format, monkeypatch):
    [summary] = logger.sessions("7")
    first, later, *_ = logger.trials(summary.session.id)
    batches = [[first, *[later] * 99], *[[later] * 100] * 29]
    monkeypatch.setattr(logger, "answered_trials", lambda *_: [batches])
    tracemalloc.start()
    try:
        assert export(logger, format, tmp_path / NAMES[format], [summary]) == 3000
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < sum(map(len, contents(tmp_path).values())) / 2
