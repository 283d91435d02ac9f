"""A density with no shuffle, and arrays whose mean patch is not zero."""

import numpy as np
import pytest

import natstim
from natstim.errors import InputError
from natstim.evaluation.null_control import null_control
from natstim.models import Density
from natstim.models.matching import TOLERANCE
from natstim.stimuli.recipe import Recipe
from natstim.stimuli.request import Request


class Laplace(Density):
    def _log_density(self, coordinates):
        return -np.abs(coordinates).sum(axis=1) - self.dimensions * np.log(2)

    def _sample(self, count, rng):
        return rng.laplace(size=(count, self.dimensions))


@pytest.fixture(scope="module")
def model():
    return Laplace(name="laplace", patch_size=3)


@pytest.mark.parametrize("scale", [1, 0.01, 30])
def test_each_patch_gets_a_sample_of_its_own_density_however_untypical_it_is(model, scale):
    patches = scale * model.sample(3000, seed=1)
    matched = model.shuffle(patches, seed=2)
    gaps = np.abs(model.log_density(matched) - model.log_density(patches))
    assert gaps.max() <= TOLERANCE
    assert np.median(gaps) < 0.01
    assert abs(np.corrcoef(patches.ravel(), matched.ravel())[0, 1]) < 0.03
    patterns = matched / np.linalg.norm(matched, axis=(1, 2), keepdims=True)
    assert len(np.unique(patterns.round(5), axis=0)) > 2000


def test_the_textures_of_a_trial_share_no_sample(model):
    sets = model.shuffles(model.sample(640, seed=1), 7, seed=2)
    assert all(len(np.unique(each, axis=0)) == 7 for each in np.swapaxes(sets, 0, 1))


def test_it_makes_stimuli_in_which_the_critic_finds_nothing(model):
    request = Request("laplace", 3, 0, alternatives=4, natural=0)
    stimulus = Recipe(model, model.sample(1000, seed=1)).make(request)
    assert stimulus.sources == ("natural", *["samples:laplace"] * 3)
    assert np.ptp(stimulus.log_densities) < 0.5
    assert not null_control(model, request, trials=300).above_chance


@pytest.mark.parametrize("name", ["l2", "mix2", "gps"])
def test_a_mean_patch_that_would_give_the_model_away_is_refused(model, name):
    patches = model.sample(5000) + 0.4 * np.arange(3)
    with pytest.raises(InputError, match=r"patches - patches.mean\(axis=0\)"):
        natstim.fit(name, patches)
    assert natstim.fit(name, patches - patches.mean(axis=0) + 5).patch_size == 3
