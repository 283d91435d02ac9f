import os
import signal
import subprocess

import numpy as np
import psutil
import pytest
from distributed import LocalCluster
from scipy.stats import multivariate_normal
from threadpoolctl import threadpool_info
from typer.testing import CliRunner

import natstim
from natstim.cache.patches import HELD_OUT_SEED
from natstim.cli.commands.fit import app
from natstim.errors import NatstimError
from natstim.launch.supervisor import free_ports
from natstim.models.coordinates import to_coordinates
from tests.support.processes import NATSTIM, eventually

CORPUS = natstim.Corpus.builtin()


@pytest.fixture
def fit(tmp_path):
    """Runs the command on few patches, and gives the rows of its table."""

    def run(words, *flags):
        arguments = ["--count", 3000, "--cache", tmp_path / "cache", *words.split(), *flags]
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return [line.split() for line in result.stdout.splitlines()[2:]]

    return run


def digest(model, size, seed):
    return natstim.fit(model, CORPUS.patches(size, 3000, seed), seed=seed).digest[:12]


def test_it_prints_held_out_likelihoods_and_saves_the_model(fit, tmp_path):
    (row,) = fit("l2 --patch-size 3", "--out", tmp_path / "m.npz")
    model, training = natstim.load(tmp_path / "m.npz"), to_coordinates(CORPUS.patches(3, 3000, 0))
    held_out = CORPUS.patches(3, 64_000, HELD_OUT_SEED)
    nats = model.log_density(held_out).mean()
    gaussian = multivariate_normal(cov=training.T @ training / 3000).logpdf(
        to_coordinates(held_out)
    )
    assert float(row[3]) == pytest.approx(nats, abs=1e-3)
    assert float(row[4]) == pytest.approx((nats - gaussian.mean()) / 8 / np.log(2), abs=1e-4)
    assert row[5:] == ["yes", digest("l2", 3, 0)]


def test_a_grid_over_cores_gives_the_librarys_fits(fit, tmp_path):
    rows = fit("l2 --patch-size 2 3 --seed=0,1 gps --jobs 2", "--out", tmp_path / "fits")
    grid = [(model, size, seed) for size in (2, 3) for model in ("l2", "gps") for seed in (0, 1)]
    assert [(row[0], int(row[1]), int(row[2])) for row in rows] == grid
    assert [row[-1] for row in rows] == [digest(*cell) for cell in grid]
    assert rows[2][3:5] == ["-", "-"]
    assert natstim.load(tmp_path / "fits/l2-seed1-3x3.npz").digest[:12] == digest("l2", 3, 1)


def test_a_dask_cluster_does_the_fits_with_one_blas_thread_each(fit):
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "env": {"OPENBLAS_NUM_THREADS": "2"},
    }
    with LocalCluster(n_workers=1, threads_per_worker=2, **settings) as cluster:
        rows = fit("rnd l2 --patch-size 3 --scheduler", cluster.scheduler_address)
        with cluster.get_client() as client:
            (pools,) = client.run(threadpool_info).values()
            (imported,) = client.run(lambda: "natstim.models" in __import__("sys").modules).values()
    assert imported
    assert {pool["num_threads"] for pool in pools} == {1}
    assert [row[-1] for row in rows] == [digest("rnd", 3, 0), digest("l2", 3, 0)]


def test_a_scheduler_that_is_not_there_is_named(fit, monkeypatch):
    monkeypatch.setattr("natstim.cache.cluster.CONNECT_SECONDS", 0.2)
    with pytest.raises(NatstimError, match=r"No Dask scheduler answers at 127\.0\.0\.1"):
        fit(f"l2 --patch-size 3 --scheduler 127.0.0.1:{free_ports()}")


@pytest.mark.parametrize("model", ["ica", "coherence"])
def test_components_reach_models_of_patches_and_of_sequences(fit, tmp_path, model):
    (row,) = fit(f"{model} --patch-size 4 --components 6", "--out", tmp_path / "m.npz")
    assert natstim.load(tmp_path / "m.npz").filters.shape == (6, 4, 4)
    assert row[3] == "-"


def test_frames_are_read_as_a_video(fit, tmp_path):
    (frames := tmp_path / "frames").mkdir()
    scene = np.exp(next(CORPUS.images()))
    for number in range(6):
        np.save(frames / f"{number}.npy", scene[:100, number : number + 100])
    words = f"coherence --patch-size 3 --images {frames}"
    assert fit(words, "--frames")[0][-1] != fit(words)[0][-1]


def test_a_fit_that_stops_at_its_limit_says_so_each_time(fit):
    for _ in range(2):
        assert "NO:" in fit("ica --patch-size 4 --option max-iterations=2")[0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("l2 icaa --patch-size 3", "Did you mean 'ica'"),
        ("l2 --patch-size 3 33", "from 2 to 32"),
        ("ica l2 --patch-size 3 --components 4", "Unknown l2 option 'components'"),
        ("ica --patch-size 3 --option max_iterations", "KEY=VALUE"),
        ("ica --patch-size 3 --frames", "fitted to patches"),
        ("ica l2 --patch-size 3 --out one.npz", "can hold one model"),
    ],
)
def test_bad_input_is_refused_before_any_fit(fit, tmp_path, words, message):
    with pytest.raises(NatstimError, match=message):
        fit(words)
    assert not (tmp_path / "cache").exists()


def test_saved_files_are_replaced_only_on_request(fit, tmp_path):
    (out := tmp_path / "gps-3x3.npz").write_text("mine")
    with pytest.raises(NatstimError, match="--overwrite"):
        fit("gps --patch-size 3 --out", tmp_path)
    assert out.read_text() == "mine"
    fit("gps --patch-size 3 --overwrite --out", tmp_path)
    assert natstim.load(out).name == "gps"


def test_ctrl_c_while_the_workers_start_prints_no_traceback(tmp_path):
    def workers():
        children = psutil.Process(run.pid).children()
        return [each for each in children if "popen_loky" in " ".join(each.cmdline())]

    with subprocess.Popen(
        [*NATSTIM, "fit", "ica", "lp", "--patch-size=12", "--jobs=2", f"--cache={tmp_path}"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        # They are then in the middle of their imports.
        eventually(lambda: sum(each.cpu_times().user > 0.05 for each in workers()) == 2)
        os.killpg(run.pid, signal.SIGINT)
        errors = run.communicate()[1]
    assert (run.returncode, "Traceback" in errors) == (130, False), errors
