import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import natstim
from natstim.errors import InputError
from natstim.models.coordinates import to_coordinates, to_patches
from natstim.models.mix.model import StudentMixture
from natstim.models.mix.supply import PatchStream
from natstim.models.whitening import symmetric_power


def planted(size, spread=1.0):
    rng = np.random.default_rng(size)
    n = size * size - 1
    factors = np.eye(n) + spread * rng.standard_normal((2, n, n)) / np.sqrt(n)
    return StudentMixture(
        name="mix2",
        patch_size=size,
        whiteners=symmetric_power(factors @ factors.mT + 0.05 * np.eye(n), -0.5),
        dofs=np.array([3.0, 9.0]),
        weights=rng.dirichlet(np.full(16, 3)).reshape(8, 2),
    )


@pytest.mark.parametrize("size", [2, 3, 4, 7])
def test_the_density_is_a_sum_of_scipys_over_mirrored_and_transposed_patches(size):
    model = planted(size)
    patches = model.sample(50, seed=0)
    mirrored = [patches, patches[:, :, ::-1], patches[:, ::-1], patches[:, ::-1, ::-1]]
    poses = [to_coordinates(pose) for each in mirrored for pose in (each, each.mT)]
    logs = [
        np.log(weight) + stats.multivariate_t(shape=np.linalg.inv(w @ w), df=dof).logpdf(pose)
        for pose, weights in zip(poses, model.weights, strict=True)
        for weight, w, dof in zip(weights, model.whiteners, model.dofs, strict=True)
    ]
    np.testing.assert_allclose(model.log_density(patches), logsumexp(logs, axis=0), rtol=1e-9)


def test_the_models_own_samples_stay_distributed_as_they_were_after_a_shuffle():
    """The components overlap, so that always taking the most likely one would show."""
    model = planted(3, spread=0.6)
    samples = model.sample(100_000, seed=0)
    shuffled = model.shuffle(samples, seed=1)

    def summaries(patches):
        points = to_coordinates(patches)
        radii = np.linalg.norm(points, axis=1, keepdims=True)
        first, second = np.triu_indices(8)
        products = points[:, first] * points[:, second] / radii**2
        return np.column_stack([model.log_density(patches), np.log(radii), products])

    changes = summaries(shuffled) - summaries(samples)
    assert np.abs(stats.ttest_1samp(changes, 0).statistic).max() < 4
    assert np.mean(np.isclose(shuffled, samples)) < 0.01


def test_a_planted_mixture_is_recovered_from_a_stream():
    truth = planted(4)
    model = natstim.fit("mix2", PatchStream(lambda _, rng: truth.sample(50_000, rng), 4))
    test = truth.sample(20_000, seed=1)
    assert (truth.log_density(test) - model.log_density(test)).mean() < 0.02
    assert np.sort(model.dofs) == pytest.approx([3, 9], rel=0.15)


def test_data_without_the_squares_symmetries_are_fitted_too():
    source = stats.multivariate_t(shape=np.diag(np.geomspace(0.1, 10, 8)), df=5, seed=0)
    training, test = source.rvs(20_000), source.rvs(20_000)
    model = natstim.fit("mix1", to_patches(training))
    assert (source.logpdf(test) - model.log_density(to_patches(test))).mean() < 0.02


def test_with_few_patches_it_stops_growing_and_still_beats_mec(corpus):
    training, test = corpus.patches(5, 3000, seed=0), corpus.patches(5, 5000, seed=1)
    model = natstim.fit("mix256", training)
    assert model.converged
    assert 1 < len(model.dofs) < 64
    best_mec = max(natstim.fit(f"mec{k}", training).log_density(test).mean() for k in (2, 4, 8))
    assert model.log_density(test).mean() > best_mec


def test_a_corpus_is_streamed(corpus):
    test = corpus.patches(3, 20_000, seed=9)
    streamed = natstim.fit("mix4", corpus, patch_size=3, count=200)
    held = natstim.fit("mix4", corpus.patches(3, 200, seed=0))
    assert streamed.log_density(test).mean() > held.log_density(test).mean() + 0.1


def test_limits_are_refused_at_once(corpus):
    with pytest.raises(InputError, match="up to 16, not 17"):
        natstim.fit("mix2", corpus, patch_size=17)
    with pytest.raises(InputError, match="largest mixture is mix258"):
        natstim.fit("mix512", corpus, patch_size=16)
    with pytest.raises(InputError, match="tolerance must be a number"):
        natstim.fit("mix2", corpus, patch_size=3, tolerance="low")
    with pytest.raises(InputError, match="100 patches or more"):
        natstim.fit("mix2", corpus.patches(3, 99))
