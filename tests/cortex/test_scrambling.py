import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import natstim
from natstim import cortex
from natstim.cortex.scrambling import scramble
from tests.cortex.noise import eight_bit, pink_noise


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def peakedness(image):
    return cortex.kurtosis(np.diff(image).ravel())


@given(rows=st.integers(8, 40), columns=st.integers(8, 40), seed=st.integers(0, 99))
def test_an_image_with_even_borders_keeps_its_amplitudes(rows, columns, seed):
    image = np.zeros((rows, columns))
    image[2:4, 3:5] = 5
    result = scramble(image, seed)
    np.testing.assert_allclose(abs(np.fft.fft2(result)), abs(np.fft.fft2(image)), atol=1e-3)
    assert np.abs(result - image).max() > 1


def test_photographs_keep_their_local_contrast_and_lose_their_edges():
    corpus = natstim.Corpus.builtin()
    for image, result in zip(corpus.images(), cortex.scrambled(corpus).images(), strict=True):
        assert np.diff(result).std() == pytest.approx(np.diff(image).std(), rel=0.05)
        assert abs(peakedness(result)) < 0.2 < peakedness(image)


def test_unlike_borders_leave_no_streaks(rng):
    image = 0.1 * rng.standard_normal((128, 128)) + np.linspace(0, 20, 128)[:, None]
    steps = np.diff(scramble(image), axis=0)
    assert steps.std() == pytest.approx(np.diff(image, axis=0).std(), rel=0.1)


def test_noise_in_grey_levels_stays_as_far_from_gaussian_as_it_was(rng):
    image = np.log(eight_bit(rng, 256) + 1e-5)
    result = scramble(image)
    np.testing.assert_array_equal(np.sort(result, axis=None), np.sort(image, axis=None))
    assert peakedness(result) > peakedness(image) / 2 > 1
    assert abs(np.corrcoef(np.diff(result).ravel(), np.diff(image).ravel())[0, 1]) < 0.05


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (2, 2)])
def test_an_image_that_is_too_small_to_use_does_not_stop_the_rest(shape, rng):
    assert np.isfinite(scramble(rng.normal(size=shape))).all()


def test_a_blank_image_stays_blank():
    np.testing.assert_allclose(scramble(np.full((9, 9), 2.0)), 2, atol=1e-5)


@pytest.mark.parametrize(("frames", "lowest", "highest"), [(True, 0.95, 1), (False, -0.1, 0.1)])
def test_only_a_video_keeps_its_motion(frames, lowest, highest, rng):
    scene = np.exp(pink_noise(rng, 130))
    clip = natstim.Corpus.from_arrays([scene[:128, :128], scene[:128, 1:129]])
    first, second = (np.diff(frame) for frame in cortex.scrambled(clip, frames).images())
    assert lowest < np.corrcoef(first[:, 1:].ravel(), second[:, :-1].ravel())[0, 1] < highest
