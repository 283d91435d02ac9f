import numpy as np
import pytest

import natstim
from natstim import cortex
from natstim.errors import InputError
from tests.models.neural.planted import mixed, shares


@pytest.fixture(scope="module")
def sources():
    return np.random.default_rng(0).laplace(size=(20_000, 8)) / np.sqrt(2)


@pytest.fixture(scope="module")
def model(sources):
    return natstim.fit("ica", mixed(sources)[0])


def test_online_learning_follows_the_latest_input(model, sources):
    (old, old_basis), (new, new_basis) = mixed(sources), mixed(sources, seed=1)
    learner = cortex.OnlineLearner(model, memory=1000)
    assert shares(learner, new_basis).max(axis=0).min() < 0.85
    for patches, basis in (new, new_basis), (old, old_basis):
        learner.update(patches)
        assert shares(learner, basis).max(axis=0).min() > 0.95


def test_an_extreme_patch_does_not_wreck_the_features(model, sources):
    patches, basis = mixed(sources)
    learner = cortex.OnlineLearner(model)
    learner.update(np.concatenate([1e6 * patches[:1], patches]))
    assert shares(learner, basis).max(axis=0).min() > 0.95


def test_adaptation_lowers_the_gain_of_the_driven_feature_only(model, sources):
    patches, basis = mixed(sources)
    adapted = cortex.adapt(model, mixed(sources * [3, 1, 1, 1, 1, 1, 1, 1])[0])
    expected = np.where(shares(model, basis).argmax(axis=1) == 0, 1 / 3, 1)
    np.testing.assert_array_equal(adapted.filters, model.filters)
    np.testing.assert_allclose(
        cortex.standard_responses(adapted, patches).std(axis=0), expected, rtol=0.04
    )


def test_a_running_variance_forgets_exponentially_and_never_looks_ahead():
    responses = np.full((30, 1), 3.0)
    divided = cortex.divide_by_running_variance(responses, memory=10)
    np.testing.assert_allclose(divided[:, 0], 3 / np.sqrt(9 - 8 * 0.9 ** np.arange(1, 31)))


def test_perceptual_learning_mixes_in_its_share():
    stimuli = cortex.oriented_stimuli(12, 20, np.pi / 3, contrast=0.5)
    diet = cortex.with_stimuli(np.zeros((100, 12, 12)), stimuli, share=0.3)
    assert np.sum(np.isclose(diet.std(axis=(1, 2)), 0.5)) == 30
    assert np.median(cortex.orientations(stimuli)[0]) == pytest.approx(np.pi / 3, abs=0.05)


def test_models_that_lack_the_means_say_so(sources):
    patches = mixed(sources[:500])[0]
    with pytest.raises(InputError, match="no marginals"):
        cortex.adapt(natstim.fit("l2", patches), patches)
    with pytest.raises(InputError, match="linearly independent features"):
        cortex.OnlineLearner(natstim.fit("ips", patches))
