import csv
import json
import re
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.io import loadmat

import natstim
from natstim.analysis import Results, read_trials
from natstim.common.folders import fits_folder
from natstim.control.export import FORMATS, export
from natstim.control.export.bundle.remaking import remake
from natstim.errors import StateError
from tests.support.processes import natstim as run_command
from tests.support.sessions import noise_trials, write_protocol

PRIVATE_WORDS = ["brunhilde", "wolfram", "migraine", "sneezed", "locker", "5551234", "cousin"]
STUDY = """
description = "First try, with my cousin"
sessions = ["Brunhilde-day1.toml", "table.toml"]
[participant]
age = "number"
phone = "number"
hand = ["left", "right"]
contact = "text"
"""


@pytest.fixture(scope="module")
def sessions(simulated_rig, tmp_path_factory):
    """Ids in a protocol's name and text, a file's name, a factor and a script's name."""
    directory = tmp_path_factory.mktemp("private")
    write_protocol(directory / "Brunhilde-day1.toml", 2, 'description = "For my cousin"')
    for name, grey in (("wolframFace.png", 50), ("other.png", 200)):
        Image.new("L", (9, 9), grey).save(directory / name)
    (directory / "t.csv").write_text(
        "left,right,answer,brunhilde_rating\nwolframFace.png,other.png,1,Wolfram2\n"
    )
    (directory / "table.toml").write_text('stimuli = "t.csv"')
    (study := directory / "private-study.toml").write_text(STUDY)
    greeting = write_protocol(
        directory / "greeting.toml", 2, '[text]\ninstructions = "Hello, Wolfram and Brunhilde"'
    )
    fields = {"age": 92, "phone": 5551234, "hand": "left", "contact": "locker 9"}
    with natstim.Rig(simulated_rig) as rig:
        sessions = [
            rig.run(rig.prepare(study, who, fields=fields)) for who in ("brunhilde", "wolfram") * 2
        ]
        sessions.append(rig.run(rig.prepare(greeting, "wolfram")))
        trial = replace(noise_trials(1)[0], factors={"subject": "wolfram"})
        sessions.append(
            rig.run(rig.add_trials(rig.new_session("wolfram", "wolfram noise"), [trial]))
        )
        rig.logger.set_note(sessions[0].session.id, "has a migraine")
        rig.set_aside(sessions[1].session.id, "sneezed")
        rig.rename_subject("brunhilde", "b17")
    return sessions


@pytest.fixture
def logger(simulated_rig):
    with natstim.Rig(simulated_rig) as rig:
        yield rig.logger


def find_private_words(directory):
    texts = []
    for path in directory.rglob("*"):
        texts.append(path.name)
        if path.suffix == ".mat":
            with np.printoptions(threshold=10**9):
                texts.append(repr(loadmat(path, simplify_cells=True)))
        elif path.is_file() and not zipfile.is_zipfile(path):
            texts.append(path.read_bytes().decode("latin-1"))
    text = "\n".join(texts).lower()
    return [word for word in PRIVATE_WORDS if re.search(rf"(?<![\d.]){word}", text)]


@pytest.mark.parametrize("format", FORMATS)
def test_anonymized_export_has_no_id_note_or_free_text(logger, sessions, tmp_path, format):
    name = f"out.{format}" if format in ("csv", "mat") else "out"
    export(logger, format, tmp_path / "named" / name, sessions, anonymize=False)
    expected = {
        "stimuli": ["wolfram", "sneezed"],
        "bids": [w for w in PRIVATE_WORDS if w != "migraine"],
    }
    assert find_private_words(tmp_path / "named") == expected.get(format, PRIVATE_WORDS)
    options = {} if format == "bundle" else {"anonymize": True}
    assert export(logger, format, tmp_path / "shared" / name, sessions, **options) == 9
    assert find_private_words(tmp_path / "shared") == []
    if format == "bundle":
        comparison = remake(tmp_path / "shared/out", [natstim.Corpus.builtin()], fits_folder())
        assert (comparison.remade, comparison.checked, comparison.differences) == (6, 3, [])


def test_pseudonyms_are_stable_and_leave_the_results_unchanged(
    logger, sessions, tmp_path, simulated_rig
):
    export(logger, "csv", tmp_path / "named.csv", sessions)
    export(logger, "csv", tmp_path / "all.csv", sessions, anonymize=True)
    last = f"--session={sessions[-1].session.id}"
    run_command(
        "export", "--anonymize", last, f"--out={tmp_path}/last.csv", f"--rig={simulated_rig}"
    )
    named, anonymized = (read_trials(tmp_path / name) for name in ("named.csv", "all.csv"))
    pairs = set(zip(named["subject"], anonymized["subject"], strict=True))
    assert len(pairs) == anonymized["subject"].nunique() == 2
    assert ("wolfram", read_trials(tmp_path / "last.csv")["subject"].item()) in pairs
    numbers = ["pool", "observers", "trials", "percent_correct", "ci_low", "p_value"]
    assert Results(anonymized).cells()[numbers].equals(Results(named).cells()[numbers])

    with (tmp_path / "all.csv").open(encoding="utf-8") as file:
        first = next(csv.DictReader(file))
    assert (first["age"], first["hand"], first["phone"], "contact" in first) == (
        "89",
        "left",
        "",
        False,
    )
    described = json.loads((tmp_path / "all.dictionary.json").read_text("utf-8"))["sessions"]
    assert described[1]["set_aside"] == "set aside"


def test_edits_to_a_named_bids_export_do_not_enter_an_anonymized_one(logger, sessions, tmp_path):
    export(logger, "bids", root := tmp_path / "bids", sessions)
    (root / "README").write_text("Brunhilde was tired.")
    with pytest.raises(StateError, match="cannot go into an anonymized one"):
        export(logger, "bids", root, sessions, overwrite=True, anonymize=True)
