import pickle
import shutil
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import stats

from natstim.errors import InputError, StateError
from natstim.images import Corpus, read_luminance


def save_ramp(path, slope, shape=(20, 20)):
    """Its log rises by `slope` a column, by which its patches can be told."""
    path.parent.mkdir(exist_ok=True)
    np.save(path, np.tile(np.exp(slope * np.arange(shape[1])), (shape[0], 1)))


def slopes(patches):
    return np.round(patches[:, 0, 1] - patches[:, 0, 0], 6)


def test_patches_are_centred_seeded_and_free_of_ties():
    corpus = Corpus.builtin()
    patches = corpus.patches(size=5, count=10_000, seed=0)
    assert (patches.shape, patches.dtype) == ((10_000, 5, 5), np.float64)
    assert_allclose(patches.mean(axis=(1, 2)), 0, atol=1e-12)
    assert_allclose(patches.mean(axis=0), 0, atol=1e-12)
    assert len(np.unique(patches)) == patches.size
    assert_array_equal(patches, pickle.loads(pickle.dumps(corpus)).patches(5, 10_000, 0))
    assert not np.allclose(patches, corpus.patches(5, 10_000, 1))


def test_the_builtin_corpus_is_small_and_credited():
    corpus = Corpus.builtin()
    assert (corpus.name, len(corpus), corpus.is_builtin) == ("builtin", 7, True)
    assert sum(file.stat().st_size for file in corpus.path.iterdir()) < 4_000_000
    credits = (corpus.path / "CREDITS.md").read_text(encoding="utf-8")
    assert all(file.name in credits for file in corpus.files)


def test_images_count_alike_whatever_their_size_and_too_small_ones_not_at_all(tmp_path):
    save_ramp(tmp_path / "large.npy", 0.01, (200, 200))
    save_ramp(tmp_path / "deep/small.npy", 0.02, (4, 4))
    save_ramp(tmp_path / "icon.npy", 0.03, (3, 50))
    found = slopes(Corpus(tmp_path, dequantise=False).patches(4, 4000))
    assert set(found) == {0.01, 0.02}
    # In any stretch too, since callers take the first so many.
    assert np.mean(found[:1000] == 0.01) == pytest.approx(0.5, abs=0.06)
    with pytest.raises(InputError, match="room for a 201×201"):
        Corpus(tmp_path).patches(201, 1)


def test_every_place_is_as_likely_and_patches_are_upright(tmp_path):
    logs = np.random.default_rng(0).normal(size=(4, 6))
    np.save(tmp_path / "image.npy", np.exp(logs))
    windows = np.lib.stride_tricks.sliding_window_view(logs, (3, 3)).reshape(8, 3, 3)
    windows = windows - windows.mean(axis=(1, 2), keepdims=True)
    patches = Corpus(tmp_path, dequantise=False).patches(3, 4000)
    matches = np.isclose(patches[:, None], windows).all(axis=(2, 3))
    assert matches.any(axis=1).all()
    assert stats.chisquare(matches.sum(axis=0)).pvalue > 0.001


def test_each_pixel_is_spread_evenly_over_its_own_levels_bin(tmp_path):
    codes = np.repeat([[1000], [1010], [1030], [1070]], 5000, axis=1).astype(np.uint16)
    np.save(tmp_path / "image.npy", codes)
    [logs] = Corpus(tmp_path).images()
    edges = [995, 1005, 1020, 1050, 1090]
    for row, low, high in zip(np.exp(logs) * 65535, edges, edges[1:], strict=False):
        assert low <= row.min() < row.max() <= high
        assert stats.kstest(row, stats.uniform(low, high - low).cdf).pvalue > 0.001


@given(
    st.sampled_from([np.uint8, np.uint16, np.int32, np.float32]).flatmap(
        lambda kind: arrays(kind, (5, 6), elements=st.sampled_from([0, 0, 1, 2, 200, 255]))
    ),
    st.booleans(),
)
def test_black_blank_and_saturated_images_give_tame_logs(tmp_path_factory, values, dequantise):
    np.save(path := tmp_path_factory.mktemp("images") / "image.npy", values)
    [logs] = Corpus(path, dequantise=dequantise).images()
    assert np.ptp(logs) < 14
    brighter = values.ravel()[:, None] > values.ravel()
    assert (logs.ravel()[:, None] > logs.ravel())[brighter].all()


def test_transparent_pixels_are_in_no_patch(tmp_path):
    pixels = np.zeros((30, 30, 2), dtype=np.uint8)
    pixels[10:20, 5:15] = 200, 255
    Image.fromarray(pixels).save(tmp_path / "cut-out.png")
    assert_allclose(Corpus(tmp_path, dequantise=False).patches(8, 200), 0, atol=1e-12)


def test_stray_files_are_passed_over_and_links_are_followed_once(tmp_path):
    save_ramp(tmp_path / "photos/b.npy", 0.01)
    save_ramp(tmp_path / "elsewhere/a.npy", 0.02)
    (photos := tmp_path / "photos").joinpath("__MACOSX").mkdir()
    for name in "notes.txt", "Thumbs.db", "._b.npy", "__MACOSX/b.npy":
        (photos / name).write_text("stray")
    (photos / "linked").symlink_to(tmp_path / "elsewhere")
    (photos / "loop").symlink_to(photos)
    corpus = Corpus(photos)
    assert [file.name for file in corpus.files] == ["b.npy", "a.npy"]
    assert [file.name for file in corpus.skipped] == ["Thumbs.db", "notes.txt"]


def test_the_digest_follows_content_and_settings_but_not_the_place(tmp_path):
    save_ramp(tmp_path / "here/a.npy", -0.01)
    shutil.copytree(tmp_path / "here", tmp_path / "there")
    digest = Corpus(tmp_path / "here").digest
    assert Corpus(tmp_path / "there").digest == digest
    assert Corpus(tmp_path / "there", transfer="srgb").digest != digest
    assert Corpus(tmp_path / "there", dequantise=False).digest != digest
    save_ramp(tmp_path / "there/a.npy", -0.02)
    assert Corpus(tmp_path / "there").digest != digest


def test_a_file_that_changes_under_an_open_corpus_is_noticed(tmp_path):
    save_ramp(tmp_path / "a.npy", 0.01)
    corpus = Corpus(tmp_path)
    save_ramp(tmp_path / "a.npy", 0.01, (30, 30))
    with pytest.raises(StateError, match=r"a\.npy has changed"):
        corpus.patches(3, 1)


def test_the_folder_can_state_its_transfer(tmp_path):
    Image.fromarray(np.array([[64, 128]] * 2, dtype=np.uint8)).save(tmp_path / "a.png")
    (tmp_path / "corpus.toml").write_text('transfer = "Linear"\ndequantise = false\n')
    assert slopes(Corpus(tmp_path).patches(2, 1)) == pytest.approx(np.log(2), abs=1e-6)
    assert slopes(Corpus(tmp_path, transfer="sRGB").patches(2, 1)) > 1.4
    (tmp_path / "corpus.toml").write_text('transfr = "linear"\n')
    with pytest.raises(InputError, match="Did you mean 'transfer'"):
        Corpus(tmp_path)


def test_settings_in_a_subfolder_are_not_silently_ignored(tmp_path):
    save_ramp(tmp_path / "raw/a.npy", 0.01)
    (tmp_path / "raw/Corpus.toml").write_text("dequantise = false")
    assert not Corpus(tmp_path / "raw").dequantise
    with pytest.raises(InputError, match="would be ignored"):
        Corpus(tmp_path)


def test_bad_folders_and_requests_are_refused(tmp_path):
    corpus = Corpus.builtin()
    for attempt, message in [
        (lambda: Corpus(tmp_path / "absent"), "no folder"),
        (lambda: Corpus(tmp_path), r"no images.*\.iml"),
        (lambda: read_luminance(corpus.files[0], "gamma"), "Allowed: auto, srgb, linear"),
        (lambda: corpus.patches(1, 10), "size must be from 2"),
        (lambda: corpus.patches(5, 0), "count"),
        (lambda: corpus.patches(8, 10**9), "from 1 to 8,388,608"),
        (lambda: corpus.patches(5.5, 10), "whole number"),
        (lambda: corpus.patches(5, 10, seed=None), "seed"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()


@pytest.mark.acceptance
def test_a_corpus_as_large_as_van_haterens_is_sampled_in_under_a_gigabyte(tmp_path):
    np.random.default_rng(0).integers(4096, size=1024 * 1536).astype(">u2").tofile(tmp_path / "one")
    for number in range(4212):
        (tmp_path / f"imk{number:05}.iml").hardlink_to(tmp_path / "one")
    tracemalloc.start()
    try:
        assert Corpus(tmp_path).patches(8, 64_000).shape == (64_000, 8, 8)
        assert tracemalloc.get_traced_memory()[1] < 500_000_000
    finally:
        tracemalloc.stop()


def test_a_corpus_of_arrays_gives_the_patches_of_the_same_arrays_in_files(tmp_path):
    images = np.random.default_rng(0).lognormal(size=(3, 20, 30))
    for number, array in enumerate(images):
        np.save(tmp_path / f"{number}.npy", array)
    corpus = pickle.loads(pickle.dumps(Corpus.from_arrays(images, name="noise")))
    assert (corpus.name, len(corpus)) == ("noise", 3)
    assert_array_equal(corpus.patches(4, 50), Corpus(tmp_path).patches(4, 50))
    assert corpus.digest == Corpus.from_arrays(list(images)).digest
    assert corpus.digest != Corpus.from_arrays(images[::-1]).digest
    for wrong, cause in [([], "at least one"), (images[0], "shape"), (np.log(images), "negative")]:
        with pytest.raises(InputError, match=cause):
            Corpus.from_arrays(wrong)


def test_a_transformed_corpus_changes_each_image_and_has_its_own_digest():
    source = Corpus.from_arrays(
        np.random.default_rng(0).lognormal(size=(3, 9, 9)), dequantise=False
    )
    doubled = source.transformed(lambda logs, number: 2 * logs + number, "doubled")
    assert_allclose(doubled.patches(4, 50), 2 * source.patches(4, 50), atol=1e-5)
    assert_allclose(list(doubled.images())[2], 2 * list(source.images())[2] + 2, atol=1e-5)
    assert len({source.digest, doubled.digest, source.transformed(max, "other").digest}) == 3


def test_a_subset_holds_only_its_images():
    images = np.random.default_rng(0).lognormal(size=(3, 9, 9))
    source = Corpus.from_arrays(images)
    subset = pickle.loads(pickle.dumps(source.subset([2, 0])))
    assert_array_equal(subset.patches(4, 50), Corpus.from_arrays(images[[2, 0]]).patches(4, 50))
    assert len({source.digest, subset.digest, source.subset([0, 1]).digest}) == 3
