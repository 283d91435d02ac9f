import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import natstim
from natstim.errors import InputError
from natstim.experiment.protocol import load_protocol
from natstim.models.coordinates import to_coordinates
from natstim.models.neural.isa import IndependentSubspaces
from natstim.stimuli.generator import Generator
from natstim.stimuli.request import Request


@pytest.fixture(scope="module")
def patches():
    return natstim.Corpus.builtin().patches(4, 10_000, seed=0)


@pytest.fixture(scope="module")
def model(patches):
    return natstim.fit("isa", patches)


def test_the_last_group_is_smaller(model):
    assert model.pooling.sum(axis=1).tolist() == [4, 4, 4, 3]


def test_the_density_is_a_gamma_radius_over_each_groups_sphere(model, patches):
    radii = np.sqrt(model.energies(patches[:50]))
    areas = np.array([2 * np.pi**2] * 3 + [4 * np.pi]) * radii ** [3, 3, 3, 2]
    logs = stats.gamma.logpdf(radii, model.gamma_shapes, scale=model.gamma_scales) - np.log(areas)
    expected = logs.sum(axis=1) + np.linalg.slogdet(to_coordinates(model.filters))[1]
    np.testing.assert_allclose(model.log_density(patches[:50]), expected, rtol=1e-6)


def test_samples_have_independent_gamma_radii(model):
    radii = np.sqrt(model.energies(model.sample(5000, seed=1)))
    for group, shape, scale in zip(radii.T, model.gamma_shapes, model.gamma_scales, strict=True):
        assert stats.kstest(group, "gamma", (shape, 0, scale)).pvalue > 1e-3
    assert np.abs(np.corrcoef(radii.T) - np.eye(4)).max() < 0.06


def test_it_fits_photographs_better_than_ica(model, patches):
    unseen = natstim.Corpus.builtin().patches(4, 10_000, seed=1)
    assert model.log_density(unseen).mean() > natstim.fit("ica", patches).log_density(unseen).mean()


@given(seed=st.integers(0, 2**32), count=st.integers(1, 70))
def test_a_shuffle_keeps_each_groups_vectors_and_the_likelihood(model, patches, seed, count):
    natural = patches[:count]
    shuffled = model.shuffle(natural, seed)
    assert model.log_density(shuffled).sum() == pytest.approx(model.log_density(natural).sum())
    for group in model.pooling.astype(bool):
        before, after = (np.sort(model.responses(each)[:, group]) for each in (natural, shuffled))
        np.testing.assert_allclose(
            before[before[:, 0].argsort()], after[after[:, 0].argsort()], atol=1e-9
        )


def test_a_shuffle_parts_the_groups_and_permutes_within_them():
    model = IndependentSubspaces(
        unmixing=np.eye(8),
        patch_size=3,
        group_size=4,
        gamma_shapes=np.ones(2),
        gamma_scales=np.ones(2),
    )
    labels = 10 * np.arange(2400)[:, None] + np.arange(8)
    shuffled = model.responses(model.shuffle(np.tensordot(labels, model.basis, 1), seed=0))
    donor, place = np.divmod(np.rint(shuffled).astype(int), 10)
    assert np.mean(donor[:, 0] == donor[:, 4]) < 0.01
    orders, counts = np.unique(place[:, :4], axis=0, return_counts=True)
    assert len(orders) == 24
    assert stats.chisquare(counts).pvalue > 1e-3


def test_reduced_by_pca_it_makes_no_stimulus(patches):
    with pytest.raises(InputError, match="blur would give it away"):
        natstim.fit("isa", patches, components=8).shuffle(patches[:64])


def test_it_makes_stimuli_for_its_protocol(tmp_path):
    assert "isa" in load_protocol("isa").models
    generator = Generator({"builtin": natstim.Corpus.builtin()}, tmp_path)
    stimulus = generator.generate(Request("isa", 3, seed=1))
    assert stimulus.log_densities[0] == pytest.approx(stimulus.log_densities[1])
    assert not np.allclose(*stimulus.textures)
