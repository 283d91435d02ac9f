import csv

import numpy as np
import pytest
from scipy.stats import norm

import natstim
from natstim.evaluation import comparison
from natstim.evaluation.patch_critic import PatchCritic
from natstim.models.coordinates import to_patches
from tests.support.processes import natstim as run


@pytest.mark.parametrize("shift", [0.0, 1.0])
def test_the_critic_comes_close_to_the_ideal_observer_and_no_further(shift):
    rng = np.random.default_rng(0)

    def pair():
        natural, model = rng.normal(size=(2, 8000, 8))
        return to_patches(natural), to_patches(model + shift * np.eye(8)[0])

    score = PatchCritic(*pair()).score(*pair(), images=np.arange(8000) % 20)
    assert score.percent_correct == pytest.approx(100 * norm.cdf(shift / 2), abs=2)
    assert score.interval[0] < score.percent_correct < score.interval[1]
    assert 1 < np.ptp(score.interval) < 3


def test_the_likelihood_is_that_of_images_which_the_fit_never_saw(tmp_path, monkeypatch):
    monkeypatch.setattr(comparison, "TRAINING_PATCHES", 10_000)
    logs = np.random.default_rng(0).normal(size=(8, 100, 100))
    logs[1::4] *= 2
    corpus = natstim.Corpus.from_arrays(np.exp(logs / 10), dequantise=False)
    (row,) = comparison.evaluate(["rnd"], corpus, [3], tmp_path)
    # Eight coordinates with a deviation of 0.2, under a Gaussian with one of 0.1.
    assert row.log_likelihood == pytest.approx(8 * (norm.logpdf(0, scale=0.1) - 2), abs=0.5)
    assert row.held_out


@pytest.mark.acceptance
def test_from_patches_to_a_table_and_a_page(tmp_path):
    run("patches", "--patch-size", 3, "--count", 30_000, "--seed", 9, "--out", tmp_path / "p.npy")
    patches = np.load(tmp_path / "p.npy")
    assert np.array_equal(patches, natstim.Corpus.builtin().patches(3, 30_000, 9))
    folder = tmp_path / "models"
    run("import-samples", tmp_path / "p.npy", "--name", "own", "--out", folder)
    noise = np.random.default_rng(0).normal(size=(5000, 3, 3))
    natstim.import_samples(noise, "noise").save(folder / "noise.npz")
    outputs = "--out", tmp_path / "t.csv", "--out", tmp_path / "t.html"
    done = run("evaluate", "own", "noise", "--patch-size", 3, "--models", folder, *outputs)
    assert "simulated" in done.stdout
    own, noise = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert (own["model"], own["patch_size"], own["bits"], own["held_out"]) == ("own", "3", "", "0")
    assert float(own["critic_percent"]) == pytest.approx(50, abs=2)
    assert min(float(noise["critic_percent"]), float(noise["predicted_percent"])) > 90
    assert "data:image/svg" in (tmp_path / "t.html").read_text()
