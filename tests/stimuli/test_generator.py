import hashlib
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import PIL
import pytest
import scipy

import natstim
from natstim.cache.fits import CachedFit
from natstim.errors import InputError, NotFoundError
from natstim.models import model_class
from natstim.stimuli import memory
from natstim.stimuli.generator import Generator
from natstim.stimuli.recipe import Recipe
from natstim.stimuli.request import Request
from natstim.stimuli.saved import load_saved_models
from tests.stimuli.tiles import indices_in

REQUEST = Request("l2", 3, 1)


def refuse(job, progress):
    raise AssertionError(f"{job} should not have been needed")


@pytest.fixture(scope="module")
def warm(corpus, tmp_path_factory):
    generator = Generator({"builtin": corpus}, tmp_path_factory.mktemp("cache"))
    generator.generate(REQUEST)
    return generator


def test_a_stimulus_is_the_documented_function_of_corpus_and_seeds(corpus, warm):
    patches = corpus.patches(3, 64_000, seed=0)
    model = natstim.fit("l2", patches, seed=0)
    expected, stimulus = Recipe(model, patches).make(REQUEST), warm.generate(REQUEST)
    np.testing.assert_array_equal(stimulus.textures, expected.textures)
    assert stimulus.log_densities == pytest.approx(expected.log_densities)
    assert (stimulus.corpus, stimulus.corpus_digest) == ("builtin", corpus.digest)
    assert stimulus.model_digest == model.digest


def test_a_stimulus_records_seeds_versions_and_a_pixel_hash(warm):
    stimulus = warm.generate(REQUEST)
    assert (stimulus.seed, stimulus.set_seed) == (1, 1)
    assert stimulus.versions == (
        f"natstim {natstim.__version__}, numpy {np.__version__}, "
        f"scipy {scipy.__version__}, pillow {PIL.__version__}"
    )
    assert stimulus.pixel_hash == hashlib.sha256(stimulus.textures.tobytes()).hexdigest()


def test_a_second_generator_needs_no_fit(warm):
    second = Generator(warm.corpora, warm.cache, run=refuse)
    assert second.generate(REQUEST).pixel_hash == warm.generate(REQUEST).pixel_hash


def test_held_out_patches_are_from_another_sample_and_carry_their_own_density(warm):
    stimulus = warm.generate(Request("l2", 3, 1, natural=0, held_out=True))
    second = warm.pool(3, held_out=True)
    found = indices_in(second, stimulus.textures[0])
    assert (found >= 0).all()
    assert (indices_in(warm.pool(3), stimulus.textures[0]) >= 0).sum() < 5
    expected = warm.model("l2", 3).log_density(second[found]).sum()
    assert stimulus.log_densities[0] == pytest.approx(expected)


def test_the_key_holds_corpus_settings_and_algorithm_version(corpus, tmp_path, monkeypatch):
    plain = {"cache": tmp_path, "corpus": corpus, "patch_size": 3, "model": "ica"}
    changes = [
        {},
        {"corpus": natstim.Corpus(corpus.path, dequantise=False)},
        {"patch_size": 4},
        {"model": "lp"},
        {"seed": 1},
        {"count": 5000},
        {"options": {"components": 4}},
    ]
    paths = {CachedFit(**plain | change).path for change in changes}
    monkeypatch.setattr(model_class("ica"), "version", 99)
    assert len(paths | {CachedFit(**plain).path}) == len(changes) + 1


def test_threads_that_share_a_cache_fit_once(corpus, tmp_path):
    stages = []
    fit = CachedFit(tmp_path, corpus, 3, count=2000, model="gps")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(fit.ensure, [lambda stage, _: stages.append(stage)] * 4))
    assert stages.count("Fitted gps") == 1


@pytest.mark.parametrize("damaged", ["l2-*.npz", "l2-*.json", "patches-*.npy", "scores-*.npy"])
def test_a_damaged_cache_file_is_made_anew(warm, tmp_path, damaged):
    cache = shutil.copytree(warm.cache, tmp_path / "cache")
    paths = list(cache.glob(f"*/{damaged}"))
    assert paths
    for path in paths:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    generator = Generator(warm.corpora, cache)
    assert generator.generate(REQUEST).pixel_hash == warm.generate(REQUEST).pixel_hash
    assert generator.summaries() == warm.summaries()


def test_models_leave_memory_when_it_is_full_and_come_back_the_same(warm, monkeypatch):
    monkeypatch.setattr(memory, "MAX_LOADED_BYTES", 12 * 2**20)
    generator = Generator(warm.corpora, warm.cache)
    first = generator.model("l2", 3)
    assert generator.model("l2", 3) is first
    generator.generate(Request("natural", 3, 0))
    again = generator.model("l2", 3)
    assert again is not first
    assert again.digest == first.digest


def test_saved_models_are_served_by_name_and_replace_a_fit(warm, corpus, tmp_path):
    frozen = natstim.fit("l2", corpus.patches(3, 2000, seed=5), seed=5)
    frozen.save(tmp_path / "l2-3x3.npz")
    frozen.save(tmp_path / "Pilot.NPZ")
    natstim.fit("rnd", corpus.patches(3, 2000, seed=5), components=4).save(tmp_path / "blur.npz")
    (tmp_path / "notes.txt").write_text("not a model")
    generator = Generator(warm.corpora, warm.cache, load_saved_models(tmp_path), run=refuse)
    for name in ("l2", "pilot"):
        assert generator.generate(Request(name, 3, 1)).model_digest == frozen.digest
    with pytest.raises(NotFoundError, match="has patch size 3, not 4"):
        generator.check(Request("pilot", 4, 1))
    with pytest.raises(NotFoundError, match="Did you mean 'pilot'"):
        generator.check(Request("pilt", 3, 1))
    with pytest.raises(InputError, match="reduced by PCA"):
        generator.check(Request("blur", 3, 1))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([], r"no \.npz model files"),
        (["ica-5x5.npz"], "holds a l2 model"),
        (["mec3.npz"], "holds a l2 model"),
        (["natural.npz"], "holds a l2 model"),
        (["a.npz", "a-5x5.npz"], "two models called 'a'"),
    ],
)
def test_misleading_model_files_are_refused(fitted, tmp_path, files, message):
    for name in files:
        fitted["l2"].save(tmp_path / name)
    with pytest.raises(InputError, match=message):
        load_saved_models(tmp_path)
