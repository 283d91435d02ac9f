import numpy as np
import pytest
from scipy.interpolate import griddata

import natstim
from benchmarks.denoising import review_scores
from natstim.cortex import denoise, estimate_noise, psnr
from natstim.errors import InputError
from natstim.images import read_luminance
from natstim.restoration import epll, feature_priors, similar_patches


@pytest.fixture(scope="module")
def ica():
    return natstim.fit("ica", natstim.Corpus.builtin(), patch_size=6, count=15_000)


@pytest.fixture(scope="module")
def clean():
    file = next(file for file in natstim.Corpus.builtin().files if file.stem == "picosdeeuropa")
    light = read_luminance(file)[90:170, 200:301] ** (1 / 2.2)
    return 255 * light / light.max()


@pytest.fixture(scope="module")
def noisy(clean):
    return clean + np.random.default_rng(0).normal(0, 20, clean.shape)


@pytest.fixture(scope="module")
def mixture():
    return natstim.fit("mix8", natstim.Corpus.builtin().patches(6, 20_000), tolerance=0.01)


def test_a_mixture_beats_shrinkage(mixture, ica, clean, noisy):
    shrunk = psnr(clean, denoise(noisy, ica, 20))
    elliptical = natstim.fit("mec8", natstim.Corpus.builtin(), patch_size=6, count=20_000)
    for prior in mixture, elliptical:
        assert psnr(clean, denoise(noisy, prior, 20)) > shrunk + 0.1


def test_a_mixture_minds_neither_units_nor_bands_nor_an_images_shape(mixture, noisy, monkeypatch):
    expected = denoise(noisy, mixture, 20)
    monkeypatch.setattr(epll, "BAND_PATCHES", 300)
    assert psnr(expected, 255 * (denoise(noisy / 255 + 7, mixture, 20 / 255) - 7)) > 60
    for piece in noisy[:6, :6], noisy[:7], noisy[:, :25]:
        assert np.abs(denoise(piece, mixture, 20) - piece).max() < 100
    np.testing.assert_allclose(denoise(np.full((9, 9), 5), mixture, 3), 5)


@pytest.mark.parametrize("noise", [0.01, 1, 200])
def test_a_mixture_does_no_harm_at_any_noise(mixture, clean, noise):
    noisy = clean + np.random.default_rng(0).normal(0, noise, clean.shape)
    assert psnr(clean, denoise(noisy, mixture, noise)) > psnr(clean, noisy) - 0.02


def test_similar_patches_improve_an_estimate_of_a_repeating_texture():
    rng = np.random.default_rng(0)
    clean = np.tile(rng.normal(0, 3, (4, 4)), (12, 50))[:47, :199]
    noisy, first = clean + rng.normal(size=clean.shape), clean + rng.normal(0, 0.4, clean.shape)
    assert np.std(similar_patches.denoise(noisy, first) - clean) < 0.25


def test_a_rare_bright_point_survives(mixture):
    sky = np.zeros((200, 200))
    sky[77, 120] = 1000
    noisy = sky + np.random.default_rng(0).normal(size=sky.shape)
    assert denoise(noisy, mixture, 1)[77, 120] == pytest.approx(1000, abs=10)


@pytest.mark.parametrize("share", [0.02, 0.7])
def test_missing_pixels_are_filled_better_than_by_interpolation(mixture, clean, share):
    missing = np.random.default_rng(0).random(clean.shape) < share
    missing[[0, -1]] = missing[:, [0, -1]] = False
    filled = denoise(np.where(missing, np.nan, clean), mixture, 0, missing=missing)
    cubic = griddata(np.argwhere(~missing), clean[~missing], np.argwhere(missing), "cubic")
    assert psnr(clean[missing], filled[missing]) > psnr(clean[missing], cubic) + 0.3
    np.testing.assert_array_equal(filled[~missing], clean[~missing])


def test_noise_is_estimated_and_removed_around_missing_pixels(mixture, clean, noisy):
    missing = np.zeros(clean.shape, bool)
    missing[30:32] = missing[0, 0] = missing[-1, -1] = True
    restored = denoise(np.where(missing, 1e6, noisy), mixture, missing=missing)
    unharmed = denoise(noisy, mixture)[~missing]
    assert psnr(clean[~missing], restored[~missing]) > psnr(clean[~missing], unharmed) - 0.15
    interpolated = np.linspace(noisy[29], noisy[32], 4)[1:3]
    assert psnr(clean[30:32], restored[30:32]) > psnr(clean[30:32], interpolated) + 2


def test_a_wrong_mask_is_refused(mixture, noisy):
    for missing, cause in (np.ones((3, 3)), "shape"), (np.ones_like(noisy), "every pixel"):
        with pytest.raises(InputError, match=cause):
            denoise(noisy, mixture, 20, missing=missing)


def test_shrinkage_beats_the_wiener_filter(ica, clean, noisy):
    wiener = psnr(clean, denoise(noisy, ica, 20, "wiener"))
    assert psnr(clean, denoise(noisy, ica, 20)) > wiener > psnr(clean, noisy) + 3


@pytest.mark.acceptance
def test_shrinkage_beats_the_wiener_filter_by_half_a_decibel(datasets):
    scores = review_scores(["shrinkage", "wiener"])
    assert len(scores["wiener"]) == 13
    assert (scores["shrinkage"] - scores["wiener"]).mean() >= 0.5


def test_the_field_denoises_up_to_the_edges(clean, noisy):
    field = natstim.fit("mrf", natstim.Corpus.builtin(), patch_size=3, filters=8)
    estimate, edge = (
        denoise(noisy, field, 20),
        np.pad(np.zeros((78, 99), bool), 1, constant_values=True),
    )
    assert psnr(clean, estimate) > psnr(clean, noisy) + 3
    assert psnr(clean[edge], estimate[edge]) > psnr(clean[edge], noisy[edge]) + 3


def test_units_do_not_matter(ica, noisy):
    expected = denoise(noisy, ica, 20, "wiener")
    np.testing.assert_allclose(
        denoise(noisy / 255 + 7, ica, 20 / 255, "wiener"), expected / 255 + 7, atol=1e-4
    )


def test_tiles_leave_no_seams(ica, noisy, monkeypatch):
    whole = denoise(noisy, ica, 20, "wiener")
    monkeypatch.setattr(feature_priors, "TILE", 25)
    np.testing.assert_allclose(denoise(noisy, ica, 20, "wiener"), whole, atol=1e-3)


def test_grey_saved_as_colour_is_still_grey(ica, noisy):
    as_colour = denoise(np.dstack([noisy] * 3), ica, method="wiener")
    np.testing.assert_allclose(as_colour, np.dstack([denoise(noisy, ica, method="wiener")] * 3))


def test_colours_are_kept(ica, clean):
    colour = clean[..., None] * [1, 0.6, 0.2]
    noisy = colour + np.random.default_rng(0).normal(0, 20, colour.shape)
    assert psnr(colour, denoise(noisy, ica, method="threshold")) > psnr(colour, noisy) + 5


@pytest.mark.parametrize("noise", [10, 30])
def test_noise_is_estimated_despite_a_blank_margin(clean, noise):
    image = clean + np.random.default_rng(1).normal(0, noise, clean.shape)
    assert estimate_noise(np.pad(image, 40, constant_values=128)) == pytest.approx(noise, rel=0.12)


def test_with_nothing_to_remove_the_image_comes_back(ica, clean):
    np.testing.assert_array_equal(denoise(clean, ica, 0), clean)
    np.testing.assert_allclose(denoise(np.full((9, 9), 5), ica, 3), 5)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.ones((5, 50)), {}, "at least 6 pixels"),
        (np.ones((9, 9, 2)), {}, "real numbers"),
        (np.full((9, 9), np.nan), {}, "NaN"),
        (np.ones((90, 90)), {}, "too flat"),
        (np.eye(9), {"noise": -1}, "0 or more"),
        (np.eye(9), {"method": "mrf"}, "needs an mrf model"),
        (np.eye(9), {"method": "epll"}, "needs a mixture"),
        (np.eye(9), {"missing": np.eye(9)}, "Only a mixture"),
        (np.eye(9), {"method": "weiner"}, "Did you mean 'wiener'"),
    ],
)
def test_bad_input_is_refused(ica, image, options, message):
    with pytest.raises(InputError, match=message):
        denoise(image, ica, **options)


def test_a_prior_that_would_blur_is_refused(noisy):
    reduced = natstim.fit("rnd", natstim.Corpus.builtin(), patch_size=4, count=500, components=9)
    with pytest.raises(InputError, match="reduced by PCA"):
        denoise(noisy, reduced, 20)
