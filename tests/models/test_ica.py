import numpy as np
import pytest
from scipy.linalg import expm
from sklearn.decomposition import FastICA
from threadpoolctl import threadpool_limits

import natstim
from natstim.errors import InputError
from natstim.models import ConvergenceWarning
from natstim.models.coordinates import to_coordinates, to_patches
from natstim.models.ica import log_cosh, marginal_cost
from natstim.models.orthogonal import evaluate, minimise, random_rotation


@pytest.fixture(scope="module")
def patches(corpus):
    return corpus.patches(8, 6000, seed=0)


@pytest.mark.parametrize("shape", [(301, 5), (101, 3, 5)])
@pytest.mark.parametrize("objective", [log_cosh, marginal_cost(np.linspace(0.5, 3, 5), np.ones(5))])
def test_gradients_match_finite_differences(objective, shape):
    rng = np.random.default_rng(0)
    data, rotation = rng.laplace(size=shape), random_rotation(5, rng)
    skew = np.triu(rng.standard_normal((5, 5)), 1)
    skew -= skew.T
    up, down = (
        evaluate(objective, data, expm(step * skew) @ rotation)[0] for step in (1e-5, -1e-5)
    )
    slope = np.vdot(evaluate(objective, data, rotation)[1], skew)
    assert (up - down) / 2e-5 == pytest.approx(slope, rel=1e-4)


def test_log_cosh_is_log_cosh_and_does_not_overflow():
    values = np.linspace(-200, 200, 1001, dtype=np.float32)[:, None]
    assert log_cosh(values)[0] == pytest.approx(np.log(np.cosh(values.astype(float))).sum())


def test_the_optimiser_finds_the_known_minimum_of_another_objective():
    """Weighted variances are least along the principal axes, the largest on the least weight."""
    rng = np.random.default_rng(0)
    data = rng.standard_normal((4000, 6)) * np.arange(1, 7) @ random_rotation(6, rng)
    weights = np.arange(6.0, 0, -1)
    found = minimise(lambda s: ((weights * s**2).sum(), 2 * weights * s), data, rng, tolerance=1e-9)
    assert found.converged
    assert found.cost == pytest.approx(weights @ np.linalg.eigvalsh(data.T @ data / 4000))
    np.testing.assert_allclose(found.rotation @ found.rotation.T, np.eye(6), atol=1e-12)


def test_ica_recovers_a_planted_basis_and_its_marginals():
    rng = np.random.default_rng(0)
    mixing = rng.standard_normal((24, 24))
    model = natstim.fit("ica", to_patches(rng.laplace(size=(20_000, 24)) @ mixing))
    gains = np.abs(model.responses(to_patches(mixing)))
    assert sorted(gains.argmax(axis=1)) == list(range(24))
    assert (gains.max(axis=1) / np.linalg.norm(gains, axis=1)).min() > 0.995
    assert model.exponents == pytest.approx(1, abs=0.06)


def test_reduced_ica_is_as_sparse_as_fastica(patches):
    responses = natstim.fit("ica", patches, components=30).responses(patches)
    peer = FastICA(30, random_state=0, max_iter=1000).fit_transform(to_coordinates(patches))
    np.testing.assert_allclose(responses.T @ responses / len(patches), np.eye(30), atol=1e-8)
    assert np.log(np.cosh(responses)).mean() < np.log(np.cosh(peer)).mean() + 0.0005


def test_a_reduced_model_is_refused_as_a_stimulus(patches):
    model = natstim.fit("ica", patches, components=10)
    assert model.filters.shape == model.basis.shape == (10, 8, 8)
    assert not model.has_shuffle
    assert not model.has_density
    for verb in model.shuffle, model.log_density:
        with pytest.raises(InputError, match="reduced by PCA"):
            verb(patches)


def test_more_components_than_the_rank_are_refused_and_all_of_them_lose_nothing(patches):
    with pytest.raises(InputError, match="rank is 63"):
        natstim.fit("ica", patches, components=64)
    model = natstim.fit("ica", patches, components=63)
    rebuilt = np.tensordot(model.responses(patches), model.basis, axes=1)
    np.testing.assert_allclose(rebuilt, patches, atol=1e-8)
    assert model.has_shuffle


@pytest.mark.parametrize("name", ["rnd", "ica", "lp", "mec2", "mix2"])
def test_patches_that_leave_dimensions_empty_are_refused(patches, name):
    enlarged = patches[:, :2, :2].repeat(2, axis=1).repeat(2, axis=2)
    with pytest.raises(InputError, match="only 3 of their 15"):
        natstim.fit(name, enlarged)
    with pytest.raises(InputError, match="only 0 of their 15"):
        natstim.fit(name, np.full((500, 4, 4), 7.3))


@pytest.mark.parametrize("name", ["ica", "lp", "mec4"])
def test_a_fit_cut_short_says_so_and_the_file_remembers(patches, name, tmp_path):
    with pytest.warns(ConvergenceWarning, match="before it converged"):
        natstim.fit(name, patches, max_iterations=2).save(tmp_path / "model.npz")
    assert natstim.load(tmp_path / "model.npz").converged is False
    assert natstim.fit(name, patches).converged is True


@pytest.mark.parametrize("name", ["ica", "mec4", "mix2"])
def test_the_number_of_threads_does_not_change_a_fit(patches, name):
    digests = set()
    for threads in 1, 3:
        with threadpool_limits(threads):
            digests.add(natstim.fit(name, patches[:, :6, :6]).digest)
    assert len(digests) == 1
