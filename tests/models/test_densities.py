"""Densities against quadrature, closed forms and planted models."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import natstim
from natstim.models.coordinates import non_dc_basis, to_coordinates, to_patches
from natstim.models.marginals import fit_marginals
from natstim.models.radial import GammaRadial, fit_gamma
from natstim.models.whitening import gain_in_bits, gaussian_nats

DENSITIES = ["rnd", "ica", "l2", "lp", "mec2", "mec4", "mec8", "mec16", "mix3", "isa"]


def quadrature(directions, shells=120):
    """Points and volumes that fill three dimensions: a Fibonacci sphere on log-spaced shells."""
    height = 1 - (2 * np.arange(directions) + 1) / directions
    around = np.sqrt(1 - height**2) * np.exp(1j * np.pi * (1 + 5**0.5) * np.arange(directions))
    logs, step = np.linspace(-16, 9, shells, retstep=True)
    points = np.exp(logs)[:, None, None] * np.column_stack([around.real, around.imag, height])
    volumes = np.repeat(np.exp(3 * logs) * step * 4 * np.pi / directions, directions)
    return points.reshape(-1, 3), volumes


@pytest.mark.parametrize("name", DENSITIES)
def test_a_density_integrates_to_one_and_its_samples_follow_it(fitted, name):
    model = fitted(name, 2)
    # Factorial densities have sharp ridges, which take more directions to resolve.
    points, volumes = quadrature(20_000 if name in ("rnd", "ica") else 1200)
    logs = model.log_density(to_patches(points))
    masses = np.exp(logs) * volumes
    assert masses.sum() == pytest.approx(1, abs=0.005)

    def summaries(points, logs):
        radii = np.linalg.norm(points, axis=1, keepdims=True)
        return np.column_stack([logs, np.log(radii), (points / radii) ** 2])

    samples = model.sample(20_000, seed=0)
    seen = summaries(to_coordinates(samples), model.log_density(samples))
    errors = np.abs(seen.mean(axis=0) - masses @ summaries(points, logs) / masses.sum())
    assert (errors < 5 * stats.sem(seen)).all()


@pytest.mark.parametrize("p", [1.0, 2.0])
def test_the_core_keeps_the_total_at_one_where_it_holds_much_of_the_mass(p):
    points, volumes = quadrature(shells=1500, directions=300)
    radial = GammaRadial(0.2, 1.0, 3, p)
    logs = radial.log_density(np.linalg.norm(points, p, axis=1))
    assert np.exp(logs) @ volumes == pytest.approx(1, abs=0.005)


@given(st.integers(1, 300), st.floats(0.1, 10))
def test_an_l1_sphere_with_a_gamma_radius_of_shape_n_is_n_laplacians(size, scale):
    point = np.random.default_rng(size).laplace(scale=scale, size=size)
    log = GammaRadial(size, scale, size, p=1).log_density(np.abs(point).sum())
    assert log == pytest.approx(stats.laplace(scale=scale).logpdf(point).sum())


@given(st.floats(1.5, 300), st.floats(0.01, 100))
def test_the_gamma_fit_is_scipys(shape, scale):
    radii = np.random.default_rng(0).gamma(shape, scale, 200)
    expected = stats.gamma.fit(radii, floc=0)
    assert fit_gamma(radii) == pytest.approx((expected[0], expected[2]), rel=1e-5)


@pytest.mark.parametrize("exponent", [0.5, 1, 2, 4])
def test_the_marginal_fit_is_scipys(exponent):
    values = stats.gennorm.rvs(exponent, size=5000, random_state=0)
    values /= values.std()
    expected = stats.gennorm.fit(values, floc=0)
    found = fit_marginals(values[:, None], np.eye(1))
    assert np.ravel(found) == pytest.approx([expected[0], expected[2]], rel=0.02)


def test_lp_recovers_a_planted_p():
    rng = np.random.default_rng(0)
    directions = stats.gennorm.rvs(1.3, size=(20_000, 8), random_state=rng)
    sources = directions / np.linalg.norm(directions, 1.3, axis=1, keepdims=True)
    mixed = rng.gamma(2, size=(20_000, 1)) * sources @ rng.standard_normal((8, 8))
    model = natstim.fit("lp", to_patches(mixed))
    assert (model.p, model.gamma_shape) == pytest.approx((1.3, 2), rel=0.03)


def test_mec_recovers_planted_shapes_whatever_their_contrast():
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((2, 15, 15))
    labels = (rng.random(8000) < 0.3).astype(int)
    points = np.einsum("nij,nj->ni", factors[labels], rng.standard_normal((8000, 15)))
    model = natstim.fit("mec2", to_patches(points * rng.lognormal(size=(8000, 1))))
    order = np.argsort(-model.weights)
    assert model.weights[order] == pytest.approx([0.7, 0.3], abs=0.02)
    for whitener, factor in zip(model.whiteners[order], factors, strict=True):
        np.testing.assert_allclose(whitener, whitener.T, atol=1e-10)
        gains = np.linalg.svd(whitener @ factor, compute_uv=False)
        assert gains[0] / np.median(gains) < 1.15


def test_the_gaussian_baseline_is_scipys(corpus):
    training, test = corpus.patches(3, 500, 0), corpus.patches(3, 500, 1)
    rows = to_coordinates(training)
    expected = stats.multivariate_normal(cov=rows.T @ rows / 500).logpdf(to_coordinates(test))
    assert gaussian_nats(training, test) == pytest.approx(expected.mean())
    assert gain_in_bits(expected.mean() + 8 * np.log(2), training, test) == pytest.approx(1)


def test_the_non_dc_basis_is_the_fixed_one():
    expected = np.array([[-1, 3, -1, -1], [-1, 0, 2, -1], [-1, 0, 0, 1]]).T / np.sqrt([12, 6, 2])
    np.testing.assert_allclose(non_dc_basis(2), expected, atol=1e-12)


def test_held_out_likelihoods_rise_in_the_papers_order(corpus, fitted):
    test = corpus.patches(5, 12_000, seed=1)
    names = ["rnd", "ica", "l2", "lp", "mec4", "mix3"]
    assert (np.diff([fitted(name, 5).log_density(test).mean() for name in names]) > 0).all()


@pytest.mark.parametrize("name", ["rnd", "ica", "l2", "lp", "mec16", "mix4"])
def test_fits_survive_flat_and_tied_patches(corpus, name):
    coarse = np.round(4 * corpus.patches(3, 8000, seed=0)) / 4
    coarse[:200] = coarse[-1]
    assert np.mean(np.ptp(coarse, axis=(1, 2)) == 0) > 0.2
    model = natstim.fit(name, coarse)
    assert np.isfinite(model.log_density(coarse)).all()
    assert np.isfinite(model.shuffle(coarse[-64:])).all()
    assert np.isfinite(model.sample(64)).all()


@pytest.mark.parametrize("name", ["mec16", "mix8"])
def test_mixtures_survive_one_patch_repeated_many_times(corpus, name):
    patches = corpus.patches(3, 20_000, seed=0)
    patches[:5000], patches[5000:10_000] = patches[-1], patches[-2] / 1000
    patches -= patches.mean(axis=0)
    assert np.isfinite(natstim.fit(name, patches).log_density(patches)).all()


@pytest.mark.parametrize("name", ["ica", "lp", "mec2", "mix2"])
@pytest.mark.parametrize("unit", [2.0**-16, 2.0**16])
def test_the_unit_of_the_patches_only_shifts_the_log_density(corpus, name, unit):
    patches = corpus.patches(3, 3000, seed=0)
    plain = natstim.fit(name, patches).log_density(patches).mean()
    scaled = natstim.fit(name, unit * patches).log_density(unit * patches).mean()
    assert scaled + 8 * np.log(unit) == pytest.approx(plain, abs=0.02)
