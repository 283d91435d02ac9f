import csv
import re

import numpy as np
import pytest
from typer.testing import CliRunner

import natstim
from natstim.cli.commands.explore import app
from natstim.errors import NatstimError
from natstim.images import read_luminance


@pytest.fixture
def explore(tmp_path, monkeypatch):
    monkeypatch.setattr("natstim.cortex.study.PATCHES", 2000)

    def run(*words):
        arguments = ["--out", str(tmp_path / "page.html"), *map(str, words)]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return (tmp_path / "page.html").read_text(encoding="utf-8")

    return run


@pytest.mark.parametrize(
    ("name", "size", "expected"),
    [
        ("ica", 5, ["Figure 1.", "Figures 2 and 3.", "Figure 4.", "Figure 5.", "Contours"]),
        ("isa", 4, ["Figure 6.", "Figure 7.", "complex cells tolerate a change of phase"]),
        ("tica", 5, ["Figure 8.", "pooled features share place"]),
        pytest.param(
            "sparse", 4, ["30 features", "atoms are active"], marks=pytest.mark.acceptance
        ),
        pytest.param("two-layer", 4, ["Learnt pooling"], marks=pytest.mark.acceptance),
        pytest.param("mrf", 4, ["strongest first"], marks=pytest.mark.acceptance),
        ("v2", 8, ["a step edge beats a Gabor"]),
    ],
)
def test_each_models_page_has_its_figures(explore, name, size, expected):
    page = explore(name, "--patch-size", size, "--count", 3000)
    assert [text for text in expected if text not in page] == []
    assert not re.search(r">[^<]*\bnan\b", page)
    numbers = re.findall(r"<figcaption>Figures? (\d)", page)
    assert numbers == sorted(numbers)


def test_the_findings_alone_go_into_a_table(tmp_path, monkeypatch):
    monkeypatch.setattr("natstim.cortex.study.PATCHES", 2000)
    words = f"coherence --patch-size 4 --count 2000 --out {tmp_path / 'findings.CSV'}"
    assert CliRunner().invoke(app, words.split(), catch_exceptions=False).exit_code == 0
    rows = list(csv.DictReader((tmp_path / "findings.CSV").read_text("utf-8").splitlines()))
    assert rows[-1]["claim"] == "activity lasts"
    for row in rows:
        assert row["shown"] in ("0", "1")
        assert float(row["ci_low"]) < float(row["value"]) < float(row["ci_high"])
        assert float(row["control_ci_low"]) < float(row["control"]) < float(row["control_ci_high"])


def test_sequences_come_from_frames(explore, tmp_path):
    scene = read_luminance(natstim.Corpus.builtin().files[0])
    (tmp_path / "clip").mkdir()
    for number in range(4):
        np.save(tmp_path / "clip" / f"{number}.npy", scene[:200, number : number + 200])
    page = explore(
        "coherence", "--images", tmp_path / "clip", "--frames", "--patch-size", 4, "--count", 2000
    )
    assert "activity lasts" in page


def test_a_saved_model_is_shown_and_names_stay_text(explore, tmp_path):
    folder = tmp_path / "a&b"
    folder.mkdir()
    np.save(folder / "noise.npy", np.random.default_rng(0).random((60, 60)))
    model = natstim.fit("l2", natstim.Corpus(folder), patch_size=4, count=2000)
    model.save(tmp_path / "saved.npz")
    page = explore(tmp_path / "saved.npz", "--images", folder, "--count", 2000)
    assert model.digest[:12] in page
    assert "a&amp;b" in page
    assert "Claims shown: 0 of 6" in page
    assert "fitted to 2,000 patches" in page
    with pytest.raises(NatstimError, match="--overwrite"):
        explore(tmp_path / "saved.npz")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("icaa", "Did you mean 'ica'"),
        ("gps", "no features to explore"),
        ("ica --frames", "not to a video's frames"),
        ("ica --patch-size 3", "must be from 4"),
        ("ica --patch-size 4 --components 16", "the rank is 15"),
        ("saved.npz --seed 1", "fitted already"),
        ("ica --out page.pdf", "an .html or a .csv file"),
    ],
)
def test_bad_requests_are_refused(explore, words, message):
    with pytest.raises(NatstimError, match=message):
        explore(*words.split())
