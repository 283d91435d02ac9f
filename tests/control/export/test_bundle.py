import base64
import csv
import io
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from natstim import __version__
from natstim.common.folders import fits_folder
from natstim.control.export import export, trial_table
from natstim.control.export.bundle.comparing import match_figures
from natstim.control.export.bundle.manifest import compare_checksums, list_files, write_checksums
from natstim.control.export.bundle.remaking import remake
from natstim.control.export.bundle.versions import format_requirements
from natstim.control.rig import Rig
from natstim.errors import InputError
from natstim.experiment.study import load_study
from natstim.images import Corpus
from natstim.stimuli.generator import Generator
from tests.support.processes import at_home, natstim
from tests.support.sessions import write_protocol

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def bundle(simulated_rig, tmp_path_factory):
    """Two people, in a study with a masked track of oddity and a table of pictures."""
    folder = tmp_path_factory.mktemp("bundled")
    write_protocol(
        folder / "track.toml",
        extra='task = "oddity"\nconditions = ["unperturbed", "binary"]\n'
        '[order]\nconditions = "counterbalanced"\n[timing]\nmask_ms = 50\n'
        '[adaptive]\nvary = "morph"\nlevels = [0.25, 0.5, 1]\ntrials = 4',
    )
    for name, grey in (("a.png", 50), ("b.png", 200)):
        Image.new("L", (9, 9), grey).save(folder / name)
    (folder / "t.csv").write_text("left,right,answer,kind\na.png,b.png,1,x\nb.png,a.png,2,y\n")
    (folder / "own.toml").write_text('stimuli = "t.csv"')
    (folder / "s.toml").write_text('name = "../Ünï"\nsessions = ["track.toml", "own.toml"]')
    with Rig(simulated_rig) as rig:
        sessions = [rig.run(rig.prepare(folder / "s.toml", who)) for who in ("b1", "b2") * 2]
        assert export(rig.logger, "bundle", folder / "bundle", sessions) == 20
    return folder / "bundle"


def test_a_session_of_another_release_travels_as_files(simulated_rig, tmp_path, monkeypatch):
    with Rig(simulated_rig) as rig:
        with monkeypatch.context() as then:
            then.setattr("natstim.__version__", "0.1.0")
            summary = rig.run(rig.prepare(write_protocol(tmp_path / "old.toml", 2), "earlier"))
        export(rig.logger, "bundle", tmp_path / "bundle", [summary])
    comparison = remake(tmp_path / "bundle", [], fits_folder())
    assert (comparison.remade, comparison.checked, comparison.differences) == (0, 2, [])


def test_a_bundle_remakes_itself_and_its_files_run(bundle, simulated_rig, tmp_path):
    done = natstim("remake", bundle, env=at_home(tmp_path))
    assert "stimuli of 16 trials, and checked the stored textures of 4" in done.stdout
    assert "All of them match" in done.stdout
    assert len((bundle / "images.csv").read_text().splitlines()) == 1 + len(Corpus.builtin())
    assert f"numpy=={np.__version__}" in (bundle / "requirements.txt").read_text()

    [file] = bundle.glob("study-*.toml")
    with Rig(simulated_rig) as rig:
        table = trial_table(rig.logger, [rig.run(rig.prepare(load_study(file).protocols[1], "b3"))])
    assert set(zip(table["kind"], table["natural"], strict=True)) == {("x", 0), ("y", 1)}


def list_differences(root):
    return "\n".join(remake(root, [Corpus.builtin()], fits_folder()).differences)


def edit_table(path, edit):
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    edit(rows[0])
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def change_seed(root):
    index = json.loads((root / "bundle.json").read_text())
    next(iter(index["sessions"].values()))["seed"] += 1
    (root / "bundle.json").write_text(json.dumps(index))


def flip_answer(row):
    row["response"] = (int(row["natural"]) + int(row["correct"])) % 3
    row["correct"] = 1 - int(row["correct"])


def truncate_trials(root):
    content = (root / "data/trials.csv").read_bytes()
    (root / "data/trials.csv").write_bytes(content[: len(content) // 2])


def blank_textures(root):
    for path in (root / "textures").iterdir():
        np.save(path, np.zeros((9, 9), np.float32))


def relabel_figure(root):
    path = min((root / "figures").iterdir())
    path.write_text(path.read_text("utf-8").replace("</text>", "x</text>", 1), "utf-8")


@pytest.fixture
def root(bundle, tmp_path):
    return shutil.copytree(bundle, tmp_path / "bundle")


@pytest.mark.parametrize(
    ("tamper", "file", "message"),
    [
        (change_seed, "bundle.json", "8 of 8 stimuli of session"),
        (
            lambda root: edit_table(root / "data/trials.csv", flip_answer),
            "data/trials.csv",
            "data/cells.csv does not follow",
        ),
        (
            lambda root: edit_table(
                root / "data/analysed.csv", lambda row: row.update(correct=1 - int(row["correct"]))
            ),
            "data/analysed.csv",
            "analysed.csv does not follow from data/trials.csv: line 2 has correct",
        ),
        (truncate_trials, "data/trials.csv", "trials.csv is truncated or damaged at line"),
        (blank_textures, "textures/", "2 of 2 stimuli"),
        (relabel_figure, "figures/01", ".svg does not follow"),
    ],
)
def test_changed_file_is_named_even_with_forged_checksums(root, tamper, file, message):
    tamper(root)
    differences, _ = compare_checksums(root, list_files(root))
    assert differences
    assert all(line.startswith(file) for line in differences)
    (root / "SHA256SUMS").unlink()
    write_checksums(root)
    assert message in list_differences(root)


def test_missing_and_added_files_are_named(root):
    (root / "mixed_model.R").unlink()
    for name in ("data/extra.csv", "data/.DS_Store", "review.txt"):
        (root / name).touch()
    (root / ".venv").mkdir()
    (root / ".venv/python").symlink_to(sys.executable)
    comparison = remake(root, [Corpus.builtin()], fits_folder())
    assert comparison.differences == [
        "mixed_model.R is missing.",
        "data/extra.csv is not in SHA256SUMS.",
    ]
    assert comparison.notes == ["Not part of the bundle, and not checked: review.txt."]


@pytest.mark.parametrize("name", ["bundle.json", "data/trials.csv", "data", "SHA256SUMS"])
@pytest.mark.parametrize("replacement", ["link", "pipe"])
def test_link_or_pipe_is_rejected_unread(root, tmp_path, name, replacement):
    (root / name).rename(tmp_path / "outside")
    if replacement == "link":
        (root / name).symlink_to(tmp_path / "outside")
    else:
        os.mkfifo(root / name)
    with pytest.raises(InputError, match="only plain files"):
        list_differences(root)


def test_paths_outside_the_bundle_are_not_opened(root, tmp_path):
    os.mkfifo(outside := tmp_path / "outside.csv")
    (root / "protocols/track.toml").write_text(f'name = "t"\nstimuli = "{outside}"')
    assert "names a table" in list_differences(root)
    index = (root / "bundle.json").read_text()
    for name in (outside, "../outside.csv"):
        (root / "bundle.json").write_text(index.replace("protocols/track.toml", str(name)))
        with pytest.raises(InputError, match="not in the bundle"):
            list_differences(root)


def test_pixels_match_to_rounding_and_no_further(root, monkeypatch):
    generate = Generator.generate

    def check_with_offset(offset):
        def generate_with_offset(self, request):
            stimulus = generate(self, request)
            return replace(stimulus, textures=stimulus.textures * np.float32(1 - offset))

        monkeypatch.setattr(Generator, "generate", generate_with_offset)
        return remake(root, [Corpus.builtin()], fits_folder())

    rounded = check_with_offset(2e-7)
    assert (rounded.differences, rounded.notes) == (
        [],
        ["Some stimuli match to rounding, and not bit for bit."],
    )
    assert "8 of 8 stimuli" in check_with_offset(1e-4).differences[0]


def test_figures_are_compared_by_pixels_whatever_their_compression():
    def embed(grey, level):
        Image.new("L", (30, 30), grey).save(png := io.BytesIO(), "PNG", compress_level=level)
        payload = base64.b64encode(png.getvalue()).decode()
        return f'<image href="data:image/png;base64,{payload}" x="1.5"/>'

    assert embed(9, 0) != embed(9, 9)
    assert match_figures(embed(9, 0), embed(9, 9))
    assert not match_figures(embed(9, 0), embed(10, 0))
    assert not match_figures(embed(9, 0), embed(9, 0).replace("1.5", "1.6"))


def test_requirements_pin_the_versions_that_made_most_stimuli():
    made_by = [f"natstim {__version__}, numpy {version}" for version in ("1.0", "9.9", "9.9")]
    lines = format_requirements(made_by).splitlines()
    assert "numpy==9.9" in lines
    assert f"# The stimuli of 1 session(s) were made by {made_by[0]}." in lines


def test_other_photographs_or_a_folder_that_is_no_bundle_are_refused(bundle, tmp_path):
    with pytest.raises(InputError, match="photographs of the corpus builtin"):
        remake(bundle, [], tmp_path)
    with pytest.raises(InputError, match="is no bundle"):
        remake(tmp_path, [], tmp_path)


@pytest.mark.acceptance
def test_the_shipped_study_goes_from_its_file_to_a_bundle_that_a_reviewer_can_check(
    simulated_rig, tmp_path
):
    people, at = [f"p{number:02}" for number in range(1, 13)], ("--rig", simulated_rig)
    with Rig(simulated_rig) as rig:
        for person in people:
            rig.run(rig.prepare("morph-study", person, fields={"age": 20 + people.index(person)}))
        for person in people[1:]:
            rig.run(rig.prepare("morph-study", person))
    natstim("run", "morph-study", "--subject", people[0], *at)
    assert "12 of 12 have finished" in natstim("study", "morph-study", *at).stdout
    bundle, protocols = tmp_path / "bundle", ("--protocol=morph-brief", "--protocol=morph-long")
    natstim("export", "--format", "bundle", "--out", bundle, *protocols, *at)

    fresh, uv = tmp_path / "fresh", [sys.executable, "-m", "uv"]
    subprocess.run([*uv, "venv", "-q", "-p", sys.executable, fresh], check=True)
    install = "pip", "install", "-q", "-p", fresh, "-r", bundle / "requirements.txt", ROOT
    subprocess.run([*uv, *install], check=True)
    clean = {k: v for k, v in at_home(tmp_path / "reviewer").items() if k != "PYTHONPATH"}
    command = [fresh / "bin/natstim", "remake", "."]
    done = subprocess.run(command, cwd=bundle, env=clean, capture_output=True, text=True)
    assert "stimuli of 3,600 trials" in done.stdout, done.stderr
    assert "All of them match" in done.stdout, done.stderr

    fitted = subprocess.run(["Rscript", bundle / "mixed_model.R"], capture_output=True, text=True)
    assert fitted.returncode == 0, fitted.stderr
    assert fitted.stdout.count("Generalized linear mixed model") == 2
    slopes = [line.split() for line in fitted.stdout.splitlines() if line.startswith("morph ")]
    assert [(float(line[1]) > 0, line[-1]) for line in slopes] == [(True, "***")] * 2
