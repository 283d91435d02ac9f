"""Each shuffle keeps what it must, and changes the rest."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import natstim
from natstim.models.coordinates import to_coordinates


@pytest.fixture(scope="module")
def patches(corpus):
    return corpus.patches(5, 64, seed=3)


def moved(before, after):
    return np.mean(~np.isclose(before, after))


@pytest.mark.parametrize(("name", "axis"), [("rnd", 0), ("ica", 0), ("l2", 1), ("lp", 1)])
def test_coefficients_are_permuted_along_one_axis_each_line_separately(fitted, patches, name, axis):
    model = fitted(name, 5)
    shuffled = model.shuffle(patches, seed=1)
    before, after = model.responses(patches), model.responses(shuffled)
    assert_allclose(np.sort(after, axis), np.sort(before, axis), atol=1e-10)
    assert model.log_density(shuffled).sum() == pytest.approx(model.log_density(patches).sum())
    assert moved(before, after) > 0.9
    # One permutation for all lines would keep the norms across them.
    norms = [np.sort(np.linalg.norm(each, axis=1 - axis)) for each in (before, after)]
    assert moved(*norms) > 0.9


@pytest.mark.parametrize(("spherical", "factorial"), [("l2", "rnd"), ("lp", "ica")])
def test_spherical_models_take_the_basis_of_their_factorial_one(fitted, spherical, factorial):
    np.testing.assert_array_equal(fitted(spherical, 5).filters, fitted(factorial, 5).filters)


@pytest.mark.parametrize("name", ["mec2", "mec16"])
def test_mec_permutes_each_patch_within_its_most_likely_cluster(fitted, patches, name):
    model = fitted(name, 5)
    before, after = (
        np.einsum("kij,nj->nki", model.whiteners, to_coordinates(each))
        for each in (patches, model.shuffle(patches, seed=1))
    )
    radii = np.linalg.norm(before, axis=2)
    joint = stats.gamma.logpdf(radii, model.gamma_shapes, scale=model.gamma_scales)
    joint += np.log(model.weights * np.linalg.det(model.whiteners)) - 23 * np.log(radii)
    own = np.arange(64), joint.argmax(axis=1)
    assert_allclose(np.sort(after[own]), np.sort(before[own]), atol=1e-10)
    assert moved(before[own], after[own]) > 0.9


def spectra(name, size, seed):
    patches = np.random.default_rng(seed).standard_normal((40, size, size))
    patches -= patches.mean(axis=(1, 2), keepdims=True)
    shuffled = natstim.fit(name, patches).shuffle(patches, seed)
    before, after = (np.fft.fft2(each).reshape(40, -1) for each in (patches, shuffled))
    assert_allclose(np.abs(after), np.abs(before), atol=1e-10)
    return (each[:, 1:] / np.abs(each[:, 1:]) for each in (before, after))


@given(st.integers(2, 9), st.integers(0, 1000))
def test_ips_keeps_amplitudes_and_draws_every_phase_anew(size, seed):
    before, after = spectra("ips", size, seed)
    assert (np.abs((after / before).mean(axis=0)) < 0.7).all()
    assert (np.abs(after.mean(axis=0)) < 0.7).all()


@given(st.integers(3, 9), st.integers(0, 1000))
def test_gps_keeps_amplitudes_and_deals_out_whole_phase_spectra(size, seed):
    before, after = spectra("gps", size, seed)
    donors = np.abs(after[:, None] - before).sum(axis=2).argmin(axis=1)
    assert_allclose(after, before[donors], atol=1e-8)
    assert sorted(donors) == list(range(40))
    assert moved(donors, np.arange(40)) > 0.8
