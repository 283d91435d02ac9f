"""Every hand-written gradient, against finite differences in double precision."""

import numpy as np
import pytest

from natstim.cortex.gain_control import gain_control_cost
from natstim.models.coordinates import to_coordinates
from natstim.models.neural import mrf, two_layer
from natstim.models.neural.coherence import incoherence
from natstim.models.neural.isa import groups
from natstim.models.neural.lasso import lasso
from natstim.models.neural.pooling import EPSILON, pooled_energy
from natstim.models.neural.sparse import coding_cost
from natstim.models.neural.tica import torus
from natstim.models.orthogonal import random_rotation

STEP = 1e-5


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def differences(cost, at, step=STEP):
    slopes = np.empty_like(at)
    for index in np.ndindex(at.shape):
        nudge = np.zeros_like(at)
        nudge[index] = step
        slopes[index] = (cost(at + nudge) - cost(at - nudge)) / (2 * step)
    return slopes


def check_parameters(function, parameters, data):
    for number, slopes in enumerate(function(parameters, data)[1]):

        def cost(part, number=number):
            return function([*parameters[:number], part, *parameters[number + 1 :]], data)[0]

        np.testing.assert_allclose(slopes, differences(cost, parameters[number]), 1e-5, 1e-7)


def score_matching_terms(energy, at):
    """½(∂E/∂x)² − ∂²E/∂x² for each element of x, from the energy alone."""
    slopes = differences(energy, at)
    terms = slopes**2 / 2
    for index in np.ndindex(at.shape):
        nudge = np.zeros_like(at)
        nudge[index] = 1e-4
        terms[index] -= (energy(at + nudge) - 2 * energy(at) + energy(at - nudge)) / 1e-8
    return terms


@pytest.mark.parametrize(
    ("objective", "shape"),
    [
        (pooled_energy(groups(7, 4)), (5, 7)),
        (pooled_energy(torus(20, 3)), (3, 20)),
        (pooled_energy(torus(16, 3), np.array([[1, 1, 1, 0], [0, 1, 1, 1]])), (2, 4, 16)),
        (incoherence, (6, 3, 4)),
    ],
    ids=["isa", "tica", "bubbles", "coherence"],
)
def test_objectives_of_the_orthogonal_optimiser(objective, shape, rng):
    responses = rng.normal(size=shape)
    before = responses.copy()
    slopes = objective(responses)[1]
    np.testing.assert_array_equal(responses, before)
    np.testing.assert_allclose(
        slopes, differences(lambda s: objective(s)[0], responses), 1e-5, 1e-7
    )


def test_objectives_are_the_reviews(rng):
    s = rng.normal(size=(50, 2, 16))
    sheet = s[:, 0].reshape(-1, 4, 4) ** 2
    around = sum(np.roll(sheet, np.subtract(at, 1), (1, 2)) for at in np.ndindex(3, 3))
    assert pooled_energy(torus(16, 3))(s[:, 0])[0] == pytest.approx(np.sqrt(EPSILON + around).sum())
    logs = np.log(np.cosh(s))
    covariance = sum(np.cov(logs[:, :, at].T, bias=True)[0, 1] for at in range(16))
    assert incoherence(s)[0] == pytest.approx(-len(s) * covariance)


def test_two_layer(rng):
    rotation, weights, data = random_rotation(4, rng), rng.random((3, 4)), rng.normal(size=(6, 4))
    check_parameters(two_layer.two_layer_cost, [rotation, weights], data)

    def energy(z):
        return np.sqrt(two_layer.EPSILON + weights @ (rotation @ z) ** 2).sum()

    expected = np.mean([score_matching_terms(energy, z).sum() for z in data])
    cost, _ = two_layer.two_layer_cost([rotation, weights], data)
    assert cost == pytest.approx(expected, rel=1e-4)


def test_markov_field(rng):
    filters, strengths = rng.normal(0, 0.3, (2, 3, 3)), rng.uniform(0.5, 1, 2)
    filters -= filters.mean(axis=(1, 2), keepdims=True)
    parameters = [filters.reshape(2, 9), strengths]
    check_parameters(mrf.field_cost, parameters, rng.normal(size=(2, 7, 8)))

    field = mrf.MarkovField(unmixing=to_coordinates(filters), strengths=strengths, patch_size=3)
    image = rng.normal(size=(8, 9))
    np.testing.assert_allclose(
        field.energy(image)[1], differences(lambda x: field.energy(x)[0], image), 1e-5, 1e-7
    )


def test_the_fields_cost_is_that_of_its_energy(rng):
    """On a tile that repeats, every place is alike, and the two must agree exactly."""
    filters = rng.normal(0, 0.3, (2, 3, 3))
    filters -= filters.mean(axis=(1, 2), keepdims=True)
    strengths, tile = np.array([0.5, 2.0]), np.tile(rng.normal(size=(2, 2)), (4, 4))
    field = mrf.MarkovField(unmixing=to_coordinates(filters), strengths=strengths, patch_size=3)
    expected = score_matching_terms(lambda x: field.energy(x)[0], tile)[2:-2, 2:-2].mean()
    cost, _ = mrf.field_cost([filters.reshape(2, 9), strengths], tile[None])
    assert cost == pytest.approx(expected, rel=1e-4)


def test_sparse_dictionary_with_the_codes_inferred_anew(rng):
    dictionary, data = rng.normal(0, 0.5, (6, 4)), rng.normal(size=(20, 4))

    def cost(atoms):
        return coding_cost(atoms, data, lasso(atoms, 0.5, 1e-7)(data).astype(float), 0.5)

    expected = differences(lambda atoms: cost(atoms)[0], dictionary, 1e-3)
    np.testing.assert_allclose(cost(dictionary)[1][0], expected, atol=2e-3)


def test_gain_control(rng):
    parameters = [rng.uniform(0.1, 1, 4), rng.random((4, 4))]
    check_parameters(gain_control_cost, parameters, rng.normal(size=(9, 4)) ** 2)
