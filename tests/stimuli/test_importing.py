from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import natstim
from natstim.errors import InputError
from natstim.stimuli.generator import Generator
from natstim.stimuli.importing import import_samples
from natstim.stimuli.numbering import SampleCounter
from natstim.stimuli.request import Request
from natstim.stimuli.sample_files import read_samples
from natstim.stimuli.saved import load_saved_models

SAMPLES = np.random.default_rng(0).normal(size=(640, 4, 4)).astype(np.float32)
ROWS = SAMPLES.reshape(-1, 16)
CLEAN = import_samples(SAMPLES, "mine")


@pytest.mark.parametrize(
    "given",
    [
        ROWS,
        ROWS.T,
        SAMPLES[:, None],
        SAMPLES[..., None],
        SAMPLES.transpose(1, 2, 0),
        SAMPLES.transpose(1, 2, 0)[:, :, None],
        SAMPLES.astype(">f8"),
        np.asfortranarray(SAMPLES),
        SAMPLES.tolist(),
        CLEAN.patches,
    ],
)
def test_each_layout_gives_the_same_model(given):
    assert import_samples(given, "Mine").digest == CLEAN.digest


def test_each_kind_of_file_gives_the_same_model(tmp_path):
    np.save(tmp_path / "a.npy", SAMPLES)
    np.savez_compressed(tmp_path / "b.npz", x=ROWS, seed=1, log_density=np.zeros(640))
    savemat(tmp_path / "c.mat", {"x": ROWS, "note": "from SciPy"})
    # As MATLAB saves reshape(samples, [], 16).
    savemat(tmp_path / "d.mat", {"x": SAMPLES.reshape(-1, 16, order="F")})
    header = b"MATLAB 5.0 MAT-file, Platform: GLNXA64".ljust(116)
    (tmp_path / "d.mat").write_bytes(header + (tmp_path / "d.mat").read_bytes()[116:])
    for path in tmp_path.iterdir():
        assert import_samples(read_samples(path), "mine").digest == CLEAN.digest, path.name


def test_a_file_that_is_unclear_or_damaged_is_refused(tmp_path):
    np.savez(tmp_path / "two.npz", train=SAMPLES, drawn=-SAMPLES)
    with pytest.raises(InputError, match=r"--variable.*train, drawn"):
        read_samples(tmp_path / "two.npz")
    assert np.array_equal(read_samples(tmp_path / "two.npz", "drawn"), -SAMPLES)
    (tmp_path / "new.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(500))
    with pytest.raises(InputError, match="-v7"):
        read_samples(tmp_path / "new.mat")
    np.save(tmp_path / "objects.npy", np.array([{}]))
    with pytest.raises(InputError, match="not a plain array"):
        read_samples(tmp_path / "objects.npy")


def test_brightness_and_the_mean_patch_are_removed_as_in_a_corpus():
    rng = np.random.default_rng(1)
    logs = rng.normal(size=(10_000, 3, 3))
    lit = np.exp(logs + np.arange(3) + rng.normal(size=(10_000, 1, 1)))
    np.testing.assert_allclose(
        import_samples(lit, "a", "linear").patches, import_samples(logs, "a").patches, atol=1e-4
    )


@pytest.mark.parametrize("convert", [np.uint8, np.int64, np.float32, lambda codes: codes / 255])
def test_srgb_samples_are_read_as_the_photograph_that_they_are_cut_from(tmp_path, convert):
    codes = np.random.default_rng(2).integers(20, 23, (200, 200), np.uint8)
    Image.fromarray(codes).save(tmp_path / "photo.png")
    cut = codes.reshape(50, 4, 50, 4).swapaxes(1, 2).reshape(-1, 4, 4)
    patches = import_samples(convert(cut), "a", "srgb").patches
    # Three levels are few enough for the spread within each to add 6%.
    natural = natstim.Corpus(tmp_path).patches(4, 5000)
    assert patches.std() == pytest.approx(natural.std(), rel=0.015)


@pytest.mark.parametrize(
    ("given", "name", "message"),
    [
        (SAMPLES, "mec7", "already has a model"),
        (SAMPLES, "natural", "already has a model"),
        (SAMPLES, "../up", "letters, digits"),
        (ROWS[:, :15], "a", r"shape \(640, 15\)"),
        (SAMPLES[:10], "a", "takes 64 samples"),
        (np.where(SAMPLES > 3, np.nan, SAMPLES), "a", "NaN"),
        (np.tile(SAMPLES, (2, 1, 1)), "a", "Only 640 of the 1,280"),
        (np.abs(SAMPLES) / 10, "a", "--transfer"),
        (np.uint8(np.abs(SAMPLES) * 50), "a", "--transfer"),
    ],
)
def test_bad_samples_are_refused(given, name, message):
    with pytest.raises(InputError, match=message):
        import_samples(given, name)


@pytest.fixture(scope="module")
def generator(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    import_samples(corpus.patches(4, 1920, seed=5), "mine").save(folder / "mine-4x4.npz")
    return Generator({"builtin": corpus}, folder / "cache", load_saved_models(folder))


def check_distinct(textures, count):
    tiles = np.reshape(textures, (-1, 8, 4, 8, 4)).swapaxes(2, 3).reshape(-1, 16)
    assert len(tiles) == count
    # Each trial has its own scaling, which correlation does not see.
    assert np.triu(np.corrcoef(tiles), 1).max() < 0.99999


def session(trials, **fields):
    counter = SampleCounter(seed=7)
    return [counter.number(Request("mine", 4, seed, **fields)) for seed in range(trials)]


@pytest.mark.parametrize(
    ("trials", "fields"),
    [
        (30, {}),
        (10, {"alternatives": 4}),
        (15, {"kinds": ["model", "reference", "model"]}),
        (15, {"reference": "mine"}),
    ],
)
def test_a_session_shows_every_sample_once_before_it_is_refused(generator, trials, fields):
    generator.check_samples(requests := session(trials, **fields))
    shown = np.array(
        [
            texture
            for stimulus in map(generator.generate, requests)
            for texture, source in zip(stimulus.textures, stimulus.sources, strict=True)
            if source == "samples:mine"
        ]
    )
    check_distinct(shown, 1920)
    with pytest.raises(InputError, match=f"1,920 samples.* {3840:,} are needed"):
        generator.check_samples(session(2 * trials, **fields))


def test_under_high_contrast_samples_pass_the_same_cut(generator):
    (request,) = session(1, manipulations=["high-contrast"], natural=0)
    tiles = generator.generate(request).textures.reshape(2, 8, 4, 8, 4).std(axis=(2, 4))
    assert tiles[1].min() == pytest.approx(tiles[0].min(), rel=0.15)
    with pytest.raises(InputError, match=r"pass the cut in contrast, so about 2,\d{3} are needed"):
        generator.check_samples(session(20, manipulations=request.manipulations))


def test_trials_with_and_without_the_cut_share_no_sample(generator):
    def mixed(trials):
        return [
            replace(each, manipulations=["high-contrast"] * (each.seed % 2), natural=0)
            for each in session(trials)
        ]

    generator.check_samples(mixed(8))
    check_distinct([generator.generate(each).textures[1] for each in mixed(8)], 8 * 64)
    with pytest.raises(InputError, match="are needed"):
        generator.check_samples(mixed(12))
