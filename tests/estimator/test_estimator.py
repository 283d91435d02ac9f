import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

import natstim
from natstim.errors import InputError
from natstim.estimator import Estimator
from natstim.models.coordinates import to_coordinates, to_patches
from natstim.models.mix.symmetry import symmetry_of

VERBS = ["transform", "inverse_transform", "score_samples", "score", "sample", "predict_proba"]


@pytest.fixture(scope="module")
def rows():
    return natstim.Corpus.builtin().patches(4, 3000).reshape(-1, 16)


class AnyWidth(Estimator):
    """scikit-learn's checks use rows of any width, so here each row is made into a 2×2 patch."""

    def _as_patches(self, rows):
        # High frequencies keep the mean patch near zero, as a fit needs.
        patches = np.sin(30 * rows @ np.random.default_rng(0).normal(size=(rows.shape[1], 4)))
        return patches.reshape(-1, 2, 2)


@pytest.mark.parametrize("estimator", [AnyWidth("pca"), AnyWidth("ica", components=2)], ids=repr)
def test_scikit_learns_own_checks(estimator):
    # The estimator does not claim to take other libraries' arrays.
    checks = [
        each for each in estimator_checks_generator(estimator) if "array_api" not in str(each)
    ]
    assert len(checks) > 40
    for instance, check in checks:
        check(instance)


@pytest.mark.parametrize(
    ("estimator", "verbs"),
    [
        (Estimator("pca", components=5), VERBS[:5]),
        (Estimator("ica"), VERBS[:5]),
        (Estimator("ica", components=5), VERBS[:2]),
        (Estimator("mec2"), VERBS[2:]),
        (Estimator("mix2"), VERBS[2:]),
        (Estimator("ips"), []),
    ],
    ids=repr,
)
def test_it_has_the_methods_that_the_model_allows_and_pickles(rows, estimator, verbs):
    fitted = clone(estimator).fit(rows)
    copy = pickle.loads(pickle.dumps(fitted))
    assert [verb for verb in VERBS if hasattr(fitted, verb)] == verbs
    for verb in set(verbs) - {"inverse_transform"}:
        argument = 5 if verb == "sample" else rows[:5]
        assert_array_equal(getattr(copy, verb)(argument), getattr(fitted, verb)(argument))


def test_rows_come_back_from_their_responses_and_samples_share_their_mean(rows):
    shifted = rows + np.arange(16)
    fitted = Estimator("ica").fit(shifted)
    assert_allclose(fitted.inverse_transform(fitted.transform(shifted)), shifted, atol=1e-9)
    assert_allclose(fitted.transform(shifted), (shifted - fitted.mean_) @ fitted.components_.T)
    assert_allclose(fitted.sample(5000).mean(axis=0), np.arange(16), atol=0.05)


@pytest.mark.parametrize("components", [4, None])
def test_pca_agrees_with_scikit_learns(rows, components):
    coordinates = to_coordinates(rows.reshape(-1, 4, 4))
    peer = PCA(components, whiten=False).fit(coordinates)
    fitted = Estimator("pca", components=components).fit(rows)
    # scikit-learn divides by one less than the count.
    assert_allclose(fitted.score_samples(rows), peer.score_samples(coordinates), 1e-3, 0.02)
    expected = peer.transform(coordinates) / np.sqrt(peer.explained_variance_)
    assert_allclose(np.abs(fitted.transform(rows)), np.abs(expected), rtol=1e-3)


def test_the_gaussians_shuffle_keeps_second_moments_and_nothing_else(rows):
    model = Estimator("pca").fit(rows).model_
    for count in 5, 3000:
        shuffled = model.shuffle(rows[:count].reshape(-1, 4, 4)).reshape(-1, 16)
        assert_allclose(shuffled.T @ shuffled, rows[:count].T @ rows[:count], atol=1e-9)
    assert np.mean(shuffled**4) / np.mean(shuffled**2) ** 2 == pytest.approx(3.2, abs=0.4)


def test_a_search_finds_the_planted_number_of_components_and_the_better_model(rows):
    spreads = np.array([5, 4, 3] + [1] * 12)
    planted = to_patches(np.random.default_rng(0).normal(0, spreads, (600, 15))).reshape(-1, 16)
    search = GridSearchCV(Estimator("pca"), {"components": [1, 3, 12]}, cv=3).fit(planted)
    assert search.best_params_ == {"components": 3}
    search = GridSearchCV(Estimator(), {"model": ["pca", "l2"]}, cv=2).fit(rows)
    assert search.best_params_ == {"model": "l2"}


def test_it_is_a_step_of_a_pipeline(rows):
    pipeline = make_pipeline(Estimator("ica"), LinearRegression()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"estimator__components": [2, 15]}, cv=2).fit(rows, rows[:, 5])
    assert search.best_params_ == {"estimator__components": 15}
    assert search.best_score_ == pytest.approx(1)


@pytest.mark.parametrize("name", ["mec2", "mix2"])
def test_posteriors_find_planted_clusters(name):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=2000)
    spreads = np.array([np.geomspace(1, 100, 8), np.geomspace(100, 1, 8)])[labels]
    waves = symmetry_of(3).waves
    rows = to_patches(rng.normal(0, spreads) @ waves).reshape(-1, 9)
    fitted = Estimator(name).fit(rows)
    assert_allclose(fitted.predict_proba(rows).sum(axis=1), 1)
    assert abs(np.mean(fitted.predict(rows) == labels) - 0.5) > 0.48


def test_a_model_of_sequences_is_fitted_to_a_corpus(rows):
    with pytest.raises(InputError, match=r"learns from sequences.*fit\(corpus\)"):
        Estimator("coherence").fit(rows)
    fitted = Estimator("coherence", patch_size=4, count=1000).fit(natstim.Corpus.builtin())
    assert fitted.transform(rows).shape == (3000, 15)


def test_mistakes_are_named(rows):
    with pytest.raises(InputError, match="square patch"):
        Estimator().fit(rows[:, :15])
    with pytest.raises(InputError, match="Did you mean 'components'"):
        Estimator("ica", n_components=3).fit(rows)
    with pytest.raises(InputError, match="Did you mean 'ica'"):
        Estimator("icaa").fit(rows)


@pytest.mark.parametrize("name", ["mec2", "ips", "ica"])
def test_fitted_estimator_supports_dir_and_notebook_display(rows, name):
    fitted = Estimator(name).fit(rows)
    assert "model_" in dir(fitted)
    assert name in fitted._repr_mimebundle_()["text/html"]
