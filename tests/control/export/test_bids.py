"""Participants' fields, onsets and stray files in a BIDS export."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from natstim.control.export import export
from natstim.control.preparation import blank_session
from natstim.v1.session_pb2 import Enrolment
from tests.services.logger.support import answer_next, logger_on
from tests.support.sessions import noise_trials

FIELD_TYPES = {"age": "number", "sex": ["woman", "man", "non-binary"], "handedness": "text"}


def read_tsv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def store_session(logger, subject, study, onsets=(100,), **fields):
    study_json = json.dumps({"participant": FIELD_TYPES, "exclude": {}})
    logger.enrol(
        Enrolment(
            study=study, subject=subject, fields_json=json.dumps(fields), study_json=study_json
        )
    )
    session = blank_session(subject, "noise", simulated=False, seed=0)
    session.study = study
    logger.store_session(
        session, [trial.stored(n) for n, trial in enumerate(noise_trials(len(onsets)), 1)]
    )
    for onset in onsets:
        answer_next(logger, session.id, response=0, onset=1.8e9 + onset, measured_ms=500, rt_ms=800)


@pytest.fixture
def logger(tmp_path):
    with logger_on(tmp_path / "logger") as logger:
        yield logger


@pytest.mark.parametrize("second_age", [92, 31])
def test_fields_are_valid_capped_and_never_mixed(logger, tmp_path, second_age):
    store_session(logger, "p1", "first", age=92, sex="woman", handedness="mostly left")
    store_session(logger, "p1", "second", age=second_age, sex="woman", handedness="")
    store_session(logger, "p2", "first", age=30.5, sex="", handedness="right")
    export(logger, "bids", root := tmp_path / "bids")
    people, sessions = (
        read_tsv(root / "participants.tsv"),
        read_tsv(root / "sub-p1/sub-p1_sessions.tsv"),
    )
    assert [(one["sex"], one["handedness"]) for one in people] == [
        ("woman", "mostly left"),
        ("n/a", "right"),
    ]
    if second_age == 92:
        assert ([one["age"] for one in people], "age" in sessions[0]) == (["89", "30.5"], False)
    else:
        assert ([one["age"] for one in sessions], "age" in people[0]) == (["89", "31"], False)
    (events,) = root.glob("sub-p1/ses-01/beh/*.tsv")
    assert read_tsv(events)[0]["age"] == "89"
    assert (
        json.loads(events.with_suffix(".json").read_text("utf-8"))["NatstimSession"]["participant"][
            "age"
        ]
        == 89
    )
    assert (
        list(json.loads((root / "participants.json").read_text())["sex"]["Levels"])
        == FIELD_TYPES["sex"]
    )

    validator = shutil.which("bids-validator-deno", path=Path(sys.executable).parent)
    environment = os.environ | {"DENO_NO_UPDATE_CHECK": "1"}
    result = subprocess.run([validator, root, "--json"], capture_output=True, env=environment)
    issues = json.loads(result.stdout)["issues"]["issues"]
    assert [
        one for one in issues if one["severity"] == "error" or "BIDS_VERSION" in one["code"]
    ] == []


def test_onsets_keep_rising_when_the_clock_was_set_back(logger, tmp_path):
    store_session(logger, "p1", "first", onsets=(4000, 4005, 400, 406))
    export(logger, "bids", tmp_path / "bids")
    (events,) = tmp_path.glob("bids/sub-p1/*/beh/*.tsv")
    assert [float(row["onset"]) for row in read_tsv(events)] == [0, 5, 5.8, 11.8]


def test_file_managers_files_do_not_prevent_overwriting(logger, tmp_path):
    store_session(logger, "p1", "first")
    (root := tmp_path / "bids").mkdir()
    (root / ".DS_Store").touch()
    export(logger, "bids", root)
    for name in (".DS_Store", "._README", "Thumbs.db", "desktop.ini"):
        (root / "sub-p1" / name).touch()
    assert export(logger, "bids", root, overwrite=True) == 1
