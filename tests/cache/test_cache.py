"""The cache serves nothing damaged or stale, and keeps within its room."""

import importlib.util
import shutil
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from natstim import models
from natstim.cache import room, seal
from natstim.cache.fits import CachedFit
from natstim.cache.patches import CachedPatches
from natstim.cache.scores import CachedScores
from natstim.errors import InputError, StorageError
from natstim.images import Corpus
from natstim.stimuli.generator import Generator
from natstim.stimuli.request import Request

CORPUS = Corpus.builtin()
PLUG_IN = """
from pathlib import Path
import numpy as np
from natstim.models import Model

def load():
    return np.load(Path(__file__).with_name("weights.npy"))

{top}

class Mine(Model):
    weights: np.ndarray

    @classmethod
    def learn(cls, coordinates, job):
        return cls(weights={weights})
"""


def patches(folder, seed=0):
    """Of 128,000 bytes."""
    return CachedPatches(folder, CORPUS, 2, seed, 4000)


def fit(folder, model="l2"):
    return CachedFit(folder, CORPUS, 2, count=4000, model=model)


def refuse(entry, progress):
    raise AssertionError(f"{entry} should not have been made")


def flip(path, place):
    data = bytearray(path.read_bytes())
    data[place] ^= 0x10
    path.write_bytes(data)


def test_a_flipped_bit_anywhere_changes_nothing_that_is_served(tmp_path):
    def served():
        return (
            patches(tmp_path).get().tobytes(),
            fit(tmp_path).get().digest,
            fit(tmp_path).summary(),
        )

    expected, rng = served(), np.random.default_rng(0)
    for path in (*patches(tmp_path).files, *fit(tmp_path).files):
        for each in (path, path.with_suffix(seal.SUFFIX)):
            for place in (12, rng.integers(each.stat().st_size)):
                flip(each, place)
                assert served() == expected, (each.name, place)


def test_a_new_fit_does_not_learn_damage(tmp_path):
    patches(tmp_path / "damaged").ensure()
    with patches(tmp_path / "damaged").path.open("r+b") as file:
        file.seek(1024)
        file.write(bytes(32_000))
    assert fit(tmp_path / "damaged").get().digest == fit(tmp_path / "whole").get().digest


def test_a_warm_generator_reads_no_file_so_truncation_cannot_reach_it(tmp_path, monkeypatch):
    generator, request = Generator({"builtin": CORPUS}, tmp_path), Request("l2", 2, 1)
    expected = generator.generate(request).pixel_hash
    for path in tmp_path.glob("*/*.np?"):
        path.write_bytes(b"")
    monkeypatch.setattr(seal, "file_digest", None)
    assert generator.generate(request).pixel_hash == expected


def test_scores_follow_their_fit_and_a_fit_from_before_seals_is_kept(tmp_path):
    scores = CachedScores(tmp_path, CORPUS, 2, fit=fit(tmp_path))
    before = scores.get()
    other = replace(fit(tmp_path), seed=1).get()
    other.save(fit(tmp_path).path, overwrite=True)
    fit(tmp_path).path.with_suffix(seal.SUFFIX).unlink()
    assert not scores.is_done
    assert fit(tmp_path).get().digest == other.digest
    assert not np.allclose(scores.get(), before)
    pool = CachedPatches(tmp_path, CORPUS, 2).get()
    np.testing.assert_allclose(scores.get(run=refuse), other.log_density(pool))


def test_the_entry_used_longest_ago_makes_room_and_other_files_stay(tmp_path, monkeypatch):
    monkeypatch.setenv("NATSTIM_CACHE_GB", "0.0004")
    (tmp_path / "imported").mkdir()
    (mine := tmp_path / "imported/mine-0123456789abcdef.npz").write_bytes(bytes(500_000))
    for seed in (0, 1, 2, 0, 3):
        patches(tmp_path, seed).get()
    assert [patches(tmp_path, seed).is_done for seed in range(4)] == [True, False, True, True]
    assert mine.exists()
    with pytest.raises(StorageError, match="Raise NATSTIM_CACHE_GB"):
        CachedPatches(tmp_path, CORPUS, 2).get()
    assert patches(tmp_path, 2).is_done


def test_samples_are_dropped_before_fits(tmp_path, monkeypatch):
    fit(tmp_path).get()
    monkeypatch.setenv("NATSTIM_CACHE_GB", "0.0002")
    for seed in (1, 2):
        patches(tmp_path, seed).get()
    assert fit(tmp_path).is_done
    assert not patches(tmp_path, 1).is_done


def test_the_cache_leaves_room_on_the_disk(tmp_path, monkeypatch):
    def usage(_):
        used = sum(path.stat().st_size for path in tmp_path.rglob("*.npy"))
        return SimpleNamespace(total=10**12, free=room.SPARE_BYTES + beyond_spare - used)

    monkeypatch.setattr(shutil, "disk_usage", usage)
    beyond_spare = 300_000
    for seed in range(4):
        patches(tmp_path, seed).get()
        assert usage(tmp_path).free >= room.SPARE_BYTES
    beyond_spare = 100_000
    with pytest.raises(StorageError, match="disk is too full"):
        patches(tmp_path, 5).get()


@pytest.mark.parametrize("text", ["0", "-1", "nan", "inf", "10 GB"])
def test_a_wrong_limit_is_refused(monkeypatch, text):
    monkeypatch.setenv("NATSTIM_CACHE_GB", text)
    with pytest.raises(InputError, match="NATSTIM_CACHE_GB must be"):
        room.limit_bytes()


@pytest.mark.parametrize(("top", "weights"), [("", "load()"), ("WEIGHTS = load()", "WEIGHTS")])
def test_a_plug_ins_fit_follows_the_content_of_its_data(tmp_path, monkeypatch, top, weights):
    def restart_with(values):
        np.save(tmp_path / "weights.npy", values)
        spec = importlib.util.spec_from_file_location("mine", tmp_path / "mine.py")
        monkeypatch.setitem(sys.modules, "mine", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        monkeypatch.setitem(models.MODELS._parts, "mine", module.Mine)
        return fit(tmp_path / "cache", "mine")

    (tmp_path / "mine.py").write_text(PLUG_IN.format(top=top, weights=weights))
    assert restart_with([1.0, 2.0]).get().weights.tolist() == [1, 2]
    assert restart_with([1.0, 2.0]).get(run=refuse).weights.tolist() == [1, 2]
    assert restart_with([3.0, 4.0]).get().weights.tolist() == [3, 4]
