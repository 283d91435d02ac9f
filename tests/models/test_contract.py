"""What every registered model must do. A new model is covered as soon as it is registered."""

import pickle

import numpy as np
import pytest

import natstim
from natstim.errors import InputError
from natstim.models import MODELS, Features, Model, model_class

NAMES = [key.replace("K", "3") for key in MODELS.names()]
COUNT = 2000
# v2 needs room for several octaves of Gabors.
SIZES = dict.fromkeys(NAMES, 4) | {"v2": 16}
OPTIONS = {"v2": {"components": 8}, "mrf": {"filters": 4}}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def fit(name, seed=0, **keywords):
    data = model_class(name).training_data(natstim.Corpus.builtin(), SIZES[name], COUNT, 0)
    if name.startswith("mix"):
        data = data.draw(COUNT, 0)
    return natstim.fit(name, data, seed=seed, **OPTIONS.get(name, {}), **keywords)


@pytest.fixture(params=NAMES, scope="module")
def model(request):
    return fit(request.param)


@pytest.fixture
def patches(corpus, model):
    return corpus.patches(model.patch_size, 64, seed=5)


def verbs(model):
    """Each verb that takes patches, and whether the model has it."""
    return {
        model.log_density: model.has_density,
        model.shuffle: model.has_shuffle,
        model.responses: type(model).responses is not Model.responses,
    }


def test_the_same_seed_gives_the_same_fit_and_progress_runs_to_the_end(model):
    shares = []
    again = fit(model.name, progress=lambda stage, share: shares.append(share))
    assert again.digest == model.digest
    assert again.patch_size == SIZES[model.name]
    assert min(shares) >= 0
    assert max(shares) == shares[-1] == 1


def test_a_saved_or_pickled_model_behaves_the_same(model, patches, tmp_path):
    model.save(tmp_path / "model.npz")
    for copy in natstim.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)):
        assert (type(copy), copy.name, copy.digest) == (type(model), model.name, model.digest)
        for verb, present in verbs(model).items():
            if present:
                np.testing.assert_array_equal(getattr(copy, verb.__name__)(patches), verb(patches))


def test_a_missing_verb_says_so_and_the_others_refuse_bad_patches(model, patches):
    spoilt = patches.copy()
    spoilt[7, 1, 1] = np.nan
    for verb, present in verbs(model).items():
        if not present:
            with pytest.raises(InputError, match=f"{model.name} model has no"):
                verb(patches)
            continue
        with pytest.raises(InputError, match="Patch 7 holds nan"):
            verb(spoilt)
        for misshapen in patches[0], patches[:, 1:, 1:], "patches":
            with pytest.raises(InputError, match="shape"):
                verb(misshapen)


def test_verbs_leave_their_input_alone_and_ignore_each_patchs_mean(model, patches):
    patches.flags.writeable = False
    brighter = patches + np.arange(64)[:, None, None]
    for verb, present in verbs(model).items():
        if present:
            np.testing.assert_allclose(verb(brighter), verb(patches), atol=1e-3)


def test_densities_are_finite_and_samples_follow_the_seed(model, patches):
    if not model.has_density:
        with pytest.raises(InputError, match="no normalised density"):
            model.sample(1)
        return
    extremes = np.concatenate([patches, 0 * patches[:1], 1e4 * patches[:1]])
    assert np.isfinite(model.log_density(extremes)).sum() == 66
    assert model.log_density(patches[:0]).shape == (0,)
    samples = model.sample(64, seed=1)
    assert samples.shape == patches.shape
    np.testing.assert_allclose(samples.mean(axis=(1, 2)), 0, atol=1e-10)
    np.testing.assert_array_equal(samples, model.sample(64, seed=np.random.default_rng(1)))
    assert not np.allclose(samples, model.sample(64, seed=2))


def test_shuffles_follow_the_seed_and_features_agree_with_their_filters(model, patches):
    if model.has_shuffle:
        patches[0] = 0
        shuffled = model.shuffle(patches, seed=1)
        assert shuffled.shape == patches.shape
        np.testing.assert_allclose(shuffled.mean(axis=(1, 2)), 0, atol=1e-10)
        np.testing.assert_array_equal(shuffled, model.shuffle(patches, np.random.default_rng(1)))
        assert not np.allclose(shuffled, model.shuffle(patches, seed=2))
    if isinstance(model, Features):
        count = model.responses(patches).shape[1]
        assert model.filters.shape == model.basis.shape == (count, *patches.shape[1:])
    assert model.has_shuffle or isinstance(model, Features) or model.responses(patches).size


@pytest.mark.parametrize("name", NAMES)
def test_fit_refuses_bad_data_seeds_and_options(name):
    for data in np.full((500, 4, 4), np.nan), np.zeros((0, 4, 4)), np.ones((500, 16)), None:
        with pytest.raises(InputError):
            natstim.fit(name, data)
    with pytest.raises(InputError, match="seed"):
        natstim.fit(name, np.ones((500, 4, 4)), seed=-1)
    with pytest.raises(InputError, match="option 'colour'"):
        natstim.fit(name, np.ones((500, 4, 4)), colour="red")
