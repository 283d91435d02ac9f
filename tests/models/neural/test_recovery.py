"""Each model finds the structure that was planted for it."""

import numpy as np
import pytest
from scipy.ndimage import convolve

import natstim
from natstim.errors import InputError
from natstim.models import ConvergenceWarning
from natstim.models.coordinates import to_patches
from natstim.models.neural.isa import groups
from natstim.models.neural.reduction import unit_rows
from natstim.models.neural.tica import torus
from tests.models.neural.planted import gaussians, mixed, shares


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_isa_finds_planted_subspaces(rng):
    planted = groups(24, 4)
    patches, basis = mixed(gaussians(rng, rng.exponential(size=(8000, 6)) ** 2 @ planted))
    model = natstim.fit("isa", patches)
    overlap = model.pooling @ shares(model, basis) @ planted.T / 4
    assert sorted(overlap.argmax(axis=1)) == list(range(6))
    assert overlap.max(axis=1).min() > 0.95


@pytest.mark.parametrize("name", ["tica", "bubbles"])
def test_neighbours_on_a_planted_sheet_end_up_neighbours(name, rng):
    sheet = torus(48, 3)
    variances = rng.exponential(size=(6000, 48)) ** 3 @ sheet
    patches, basis = mixed(
        gaussians(rng, np.stack([variances] * 2, 1) if name == "bubbles" else variances)
    )
    model = natstim.fit(name, patches, components=48)
    found, others = shares(model, basis), 1 - np.eye(48)
    kept = np.sum(found @ sheet @ found.T * model.pooling * others) / np.sum(sheet * others)
    assert model.grid == (6, 8)
    assert np.median(found.max(axis=1)) > 0.9
    assert kept > 0.5, "chance is 8/47, and a map may fold or twist"


def test_coherence_finds_sources_whose_variance_lasts(rng):
    variances = rng.exponential(size=(8000, 1, 8)).repeat(2, axis=1)
    sequences, basis = mixed(gaussians(rng, variances))
    assert shares(natstim.fit("coherence", sequences), basis).max(axis=0).min() > 0.95


def test_sparse_finds_more_atoms_than_dimensions(rng):
    atoms = unit_rows(rng.normal(size=(24, 15)))
    codes = rng.laplace(size=(8000, 24)) * (rng.random((8000, 24)) < 0.08)
    model = natstim.fit("sparse", to_patches(codes @ atoms), atoms=30, penalty=0.5)
    cosines = np.abs(unit_rows(model.mixing) @ atoms.T)
    assert np.sum(cosines.max(axis=0) > 0.95) >= 22
    assert np.mean(model.responses(to_patches(codes @ atoms)) == 0) > 0.8


def test_two_layer_learns_planted_groups(rng):
    planted = groups(24, 3)
    patches, basis = mixed(gaussians(rng, rng.exponential(size=(10_000, 8)) @ planted))
    model = natstim.fit("two-layer", patches)
    by_group = model.weights @ shares(model, basis) @ planted.T
    assert 0 <= model.weights.min() < model.weights.max() <= 1
    assert by_group.max(axis=1).sum() / by_group.sum() > 0.85
    assert np.median(np.sum(model.weights > model.weights.max(1, keepdims=True) / 4, axis=1)) == 3


def test_the_field_penalises_change_along_the_direction_in_which_images_are_smooth(rng):
    images = convolve(rng.laplace(size=(300, 8, 24)), np.ones((1, 1, 9)))[..., 8:16]
    model = natstim.fit("mrf", images, patch_size=2, filters=3)
    effective = model.filters[np.argmax(model.strengths * np.linalg.norm(model.unmixing, axis=1))]
    assert np.abs(effective.sum(axis=1)).max() < 0.1 * np.abs(effective).max()
    assert model.energy(images[0])[0] < model.energy(images[0].T)[0] / 1.5
    assert model.patch_size == 2


@pytest.mark.parametrize(
    ("name", "size", "options", "message"),
    [
        ("tica", 3, {}, "too small or narrow"),
        ("tica", 8, {"components": 37}, "1×37 sheet"),
        ("tica", 8, {"neighbourhood": 4}, "must be odd"),
        ("isa", 4, {"group_size": 0}, "group_size must be from 1"),
        ("sparse", 4, {"penalty": 0}, "penalty must be from"),
        ("sparse", 4, {"penalty": "high"}, "penalty must be a number"),
        ("v2", 5, {}, "v2 must be from 8"),
        ("mrf", 8, {"patch_size": 5}, "need images of 9 pixels"),
        ("coherence", 4, {}, r"\(count, steps, size, size\)"),
    ],
)
def test_what_cannot_be_fitted_is_refused(name, size, options, message, rng):
    with pytest.raises(InputError, match=message):
        natstim.fit(name, rng.normal(size=(500, size, size)), **options)


def test_descent_that_is_cut_short_says_so(rng):
    with pytest.warns(ConvergenceWarning):
        model = natstim.fit("two-layer", rng.laplace(size=(500, 3, 3)), max_iterations=2)
    assert not model.converged
