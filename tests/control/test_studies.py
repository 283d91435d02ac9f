"""Enrolment, changes to a study under way, and mistyped ids."""

import json
import os
import pty
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from PIL import Image

from natstim.common.identifiers import find_similar_id
from natstim.control import studies
from natstim.control.confirmations import Confirmations
from natstim.control.export import trial_table
from natstim.control.rig import Rig
from natstim.errors import InputError, NatstimError, RemedyError, StateError
from natstim.experiment.study import load_study
from tests.support.processes import NATSTIM, natstim
from tests.support.sessions import write_protocol


@pytest.fixture
def rig(simulated_rig):
    with Rig(simulated_rig) as rig:
        yield rig


@pytest.fixture
def study(tmp_path):
    """A study of two days with a name and subject ids of its own, as the rig is shared."""
    name = f"study-{uuid.uuid4().hex[:8]}"
    for day in ("a", "b"):
        write_protocol(tmp_path / f"{day}.toml", 2)
    (path := tmp_path / f"{name}.toml").write_text('sessions = ["a.toml", "b.toml"]')
    return SimpleNamespace(path=path, name=name, subject=f"m01-{name}", other=f"m02-{name}")


def list_history(rig, study):
    return {
        person.subject: [(place.protocol_name, place.finished) for place in person.places]
        for person in studies.participants(rig.logger, load_study(study.path))
    }


def run_at_terminal(answer, *arguments):
    controller, terminal = pty.openpty()
    try:
        os.write(controller, f"{answer}\n".encode())
        command = [*NATSTIM, *map(str, arguments)]
        return subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=120)
    finally:
        os.close(controller)
        os.close(terminal)


def test_concurrent_first_enrolments_under_different_rules_admit_one(rig, study):
    first = load_study(study.path)
    study.path.write_text('sessions = ["b.toml"]\n[exclude]\nincomplete = true')
    requests = [
        studies.plan_enrolment(rig.logger, version, subject, True, {}, Confirmations())
        for version, subject in ((first, study.subject), (load_study(study.path), study.other))
    ]
    with ThreadPoolExecutor(2) as executor:
        errors = [executor.submit(rig.logger.enrol, request) for request in requests]
    (error,) = filter(None, (future.exception() for future in errors))
    assert "different study file" in str(error)
    assert len(rig.logger.enrolments(study.name)) == 1


@pytest.mark.parametrize(
    ("day", "old", "new", "message"),
    [
        (
            "b",
            "[training]",
            "[timing]\nhold_ms = 500\n[training]",
            "in b, timing.hold_ms was 3000, and is 500",
        ),
        ("a", "l2", "rnd", r'in a, models was \["l2"\], and is \["rnd"\]'),
    ],
)
def test_changed_protocol_needs_one_confirmation(rig, study, day, old, new, message):
    rig.run(rig.prepare(study.path, study.subject))
    path = study.path.with_name(f"{day}.toml")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(RemedyError, match=message) as raised:
        rig.prepare(study.path, study.subject)
    assert (raised.value.remedy, len(rig.logger.sessions(study.subject))) == ("changed-study", 1)
    rig.prepare(study.path, study.subject, changed_study=True)
    assert rig.prepare(study.path, study.other).session.protocol == "b"


def test_history_follows_the_stored_order_of_sessions(rig, study):
    rig.run(rig.prepare(study.path, study.subject))
    study.path.write_text('sessions = ["b.toml", "a.toml"]')
    assert list_history(rig, study) == {study.subject: [("a", True), ("b", False)]}
    with pytest.raises(RemedyError, match=r'sessions was \["a", "b"\], and is \["b", "a"\]'):
        rig.prepare(study.path, study.subject)
    assert rig.prepare(study.path, study.subject, changed_study=True).session.protocol == "b"


def test_changed_images_need_confirmation_and_corpus_applies_only_to_models(rig, study, tmp_path):
    for name, grey in (("x.png", 50), ("y.png", 200)):
        Image.new("L", (9, 9), grey).save(tmp_path / name)
    (tmp_path / "t.csv").write_text("left,right,answer\nx.png,y.png,1\n")
    (tmp_path / "a.toml").write_text('stimuli = "t.csv"')
    study.path.write_text('sessions = ["a.toml", "b.toml"]\norder = "fixed"')
    sessions = [rig.run(rig.prepare(study.path, study.subject, corpus="builtin")) for _ in "ab"]
    assert [summary.session.corpus for summary in sessions] == ["t.csv", "builtin"]
    Image.new("L", (9, 9), 51).save(tmp_path / "x.png")
    with pytest.raises(RemedyError, match=r"the content of t\.csv is different"):
        rig.prepare(study.path, study.other)


@pytest.mark.parametrize(
    ("extra", "options"),
    [("[layout]\nsize_deg = 80", {}), ("", {"corpus": "unknown"}), ("", {"seed": -1})],
)
def test_rejected_run_enrols_nobody(rig, study, extra, options):
    write_protocol(study.path.with_name("a.toml"), 2, extra)
    with pytest.raises(NatstimError):
        rig.prepare(study.path, study.subject, **options)
    assert (rig.logger.enrolments(study.name), rig.logger.sessions(study.subject)) == ([], [])


def test_attention_trials_count_towards_the_limit(study):
    study.path.write_text('sessions = ["a.toml"]\n[attention]\ntrials = 100000')
    with pytest.raises(InputError, match="100,000 trials, not 100,002"):
        load_study(study.path)


@pytest.mark.parametrize(
    ("subject", "is_similar"),
    [
        *((typed, True) for typed in ("M01", "m1", "m 01", "m_01", "mO1", "m0l", "ｍ01")),
        *((typed, False) for typed in ("m01", "m02", "m10", "n01", "m011", "m0-1")),
    ],
)
def test_similar_ids(subject, is_similar):
    assert bool(find_similar_id(subject, ["m01", "-"])) == is_similar


def test_similar_id_is_enrolled_only_after_confirmation(rig, study):
    rig.run(rig.prepare(study.path, study.subject))
    arguments = "run", study.path, f"--subject={study.subject.upper()}", f"--rig={rig.address}"
    assert "pass --new-subject" in natstim(*arguments, expect=1, stdin=subprocess.DEVNULL).stderr
    declined = run_at_terminal("n", *arguments)
    assert (declined.returncode, f"but there is {study.subject}" in declined.stderr) == (1, True)
    assert len(rig.logger.enrolments(study.name)) == 1
    assert run_at_terminal("y", *arguments).returncode == 0
    assert len(rig.logger.enrolments(study.name)) == 2


def test_interactive_front_end_asks_about_any_new_id(rig, study):
    rig.run(rig.prepare(study.path, study.subject))
    with pytest.raises(RemedyError, match="would be its participant 2"):
        rig.prepare(study.path, study.other, interactive=True)
    with pytest.raises(RemedyError, match="on this rig, but there is"):
        rig.prepare(study.path.with_name("a.toml"), study.subject.upper(), interactive=True)


def test_rename_merges_a_mistyped_second_day_and_frees_its_number(rig, study):
    rig.run(rig.prepare(study.path, study.subject))
    mistyped = rig.run(rig.prepare(study.path, study.subject.upper(), new_subject=True))
    natstim(
        "rename", "--subject", study.subject.upper(), "--to", study.subject, f"--rig={rig.address}"
    )
    assert list_history(rig, study) == {study.subject: [("a", True), ("b", True)]}
    table = trial_table(rig.logger, [mistyped])
    assert set(table[["subject", "enrolment", "study_place"]].itertuples(index=False)) == {
        (study.subject, 1, 2)
    }
    assert rig.display.status().summary.session.subject == study.subject
    assert rig.prepare(study.path, study.other).enrolment.number == 2
    assert rig.logger.verify().faults == []


def test_rename_onto_another_subject_needs_merge_and_no_duplicate_session(rig, study):
    study.path.write_text('sessions = ["a.toml", "b.toml"]\norder = "fixed"')
    _, repeated = (rig.run(rig.prepare(study.path, one)) for one in (study.subject, study.other))
    with pytest.raises(RemedyError, match="--merge"):
        rig.rename_subject(study.other, study.subject)
    with pytest.raises(StateError, match="both have a session of a"):
        rig.rename_subject(study.other, study.subject, merge=True)
    rig.set_aside(repeated.session.id, "repeated")
    assert rig.rename_subject(study.other, study.subject, merge=True) == 1
    assert rig.rename_subject(study.subject, f"renamed-{study.name}") == 2
    assert list_history(rig, study) == {f"renamed-{study.name}": [("a", True), ("b", False)]}


def test_stored_fields_are_replaced_at_a_terminal_only_after_confirmation(rig, study):
    study.path.write_text('sessions = ["a.toml"]\n[participant]\nage = "number"')
    rig.prepare(study.path, study.subject, fields={"age": 24})
    arguments = (
        "study",
        study.path,
        f"--enrol={study.subject}\u200b",
        "--set=age=60",
        f"--rig={rig.address}",
    )
    assert "age from 24 to 60" in run_at_terminal("n", *arguments).stderr
    assert json.loads(rig.logger.enrolments(study.name)[0].fields_json) == {"age": 24}
    assert (
        rig.prepare(study.path, study.subject, fields={"age": 25}).enrolment.fields_json
        == '{"age": 25}'
    )


def test_ids_that_differ_in_case_and_fields_are_not_merged_unasked(rig, study):
    study.path.write_text('sessions = ["a.toml", "b.toml"]\n[participant]\nage = "number"')
    for subject, age in ((study.subject, 20), (study.subject.upper(), 55)):
        rig.prepare(study.path, subject, fields={"age": age}, new_subject=True)
    with pytest.raises(RemedyError, match="--merge"):
        rig.rename_subject(study.subject.upper(), study.subject)
    with pytest.raises(RemedyError, match="Nobody with this id is enrolled yet"):
        rig.prepare(study.path, study.other)
