from itertools import combinations

import numpy as np
import pytest
from scipy.stats import chisquare

from natstim.errors import InputError, NotFoundError
from natstim.stimuli.manipulations import MANIPULATIONS
from natstim.stimuli.manipulations.binary import Binary
from natstim.stimuli.manipulations.contrast_match import ContrastMatch, match_norms
from natstim.stimuli.recipe import Recipe
from natstim.stimuli.request import Request
from natstim.stimuli.source import Source
from tests.stimuli.tiles import centred, indices_in, lengths, patches_of


def make(model, pool, *names, seed=3, **fields):
    return Recipe(model, pool, names).make(Request("any", pool.shape[-1], seed, **fields))


@pytest.mark.parametrize("model", ["ica", "gps", "natural"])
@pytest.mark.parametrize("name", MANIPULATIONS.names())
def test_contract(fitted, pool, name, model):
    recipe, request = Recipe(fitted.get(model), pool, [name]), Request(model, 5, 3, 4)
    first, other, again = map(recipe.make, [request, Request(model, 5, 4, 4), request])
    assert (first.textures.shape, first.textures.dtype) == ((4, 40, 40), np.float32)
    assert 0 <= first.textures.min() < first.textures.max() <= 1
    assert first.pixel_hash == again.pixel_hash != other.pixel_hash
    plain = make(fitted.get(model), pool, alternatives=4)
    assert first.natural == plain.natural
    assert model == "natural" or first.pixel_hash != plain.pixel_hash
    assert MANIPULATIONS[name].__doc__


@pytest.mark.parametrize("pair", list(combinations(MANIPULATIONS.names(), 2)), ids="+".join)
def test_any_two_compose_in_either_order(fitted, pool, pair):
    both = make(fitted["l2"], pool, *pair).pixel_hash
    assert both == make(fitted["l2"], pool, *reversed(pair)).pixel_hash


def test_unknown_and_repeated_names_are_refused(fitted, pool):
    with pytest.raises(NotFoundError, match="Did you mean 'binary'"):
        make(fitted["l2"], pool, "binry")
    with pytest.raises(InputError, match="twice"):
        make(fitted["l2"], pool, "binary", "high-contrast", "binary")


def sorted_tiles(texture):
    return np.sort(patches_of(texture).reshape(64, -1))


def test_global_scramble_keeps_each_textures_histogram_and_not_its_patches(fitted, pool):
    plain, scrambled = (make(fitted["ica"], pool, *n).textures for n in ([], ["global-scramble"]))
    for before, after in zip(plain, scrambled, strict=True):
        np.testing.assert_array_equal(np.sort(before, None), np.sort(after, None))
        assert not (sorted_tiles(before) == sorted_tiles(after)).all(axis=1).any()


def test_sample_scramble_keeps_each_patchs_histogram_with_a_permutation_of_its_own(fitted, pool):
    plain, scrambled = (make(fitted["ica"], pool, *n).textures for n in ([], ["sample-scramble"]))
    permutations = set()
    for before, after in zip(plain, scrambled, strict=True):
        np.testing.assert_array_equal(sorted_tiles(before), sorted_tiles(after))
        for old, new in zip(patches_of(before), patches_of(after), strict=True):
            permutations.add(tuple(new.argsort(None)[old.argsort(None).argsort()]))
    assert len(permutations) == 128


def test_high_contrast_takes_natural_patches_from_the_whole_upper_half(fitted, pool):
    recipe = Recipe(fitted["gps"], pool, ["high-contrast"])
    naturals = [recipe.make(Request("gps", 5, seed, natural=0)).textures[0] for seed in range(20)]
    ranks = lengths(pool).argsort().argsort()[[indices_in(pool, each) for each in naturals]]
    assert len(pool) / 2 <= ranks.min() < 0.51 * len(pool)
    assert ranks.max() > 0.99 * len(pool)


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_binary_whitens_the_brightest_half_of_each_patch(corpus, size):
    pool = corpus.patches(size, 200, seed=0)
    grey, binary = make(None, pool).textures, make(None, pool, "binary", binary_white=0.5).textures
    assert set(binary.ravel()) == {0, 0.5}
    for greys, bits in zip(map(patches_of, grey), map(patches_of, binary), strict=True):
        for patch, white in zip(greys, bits > 0, strict=True):
            assert white.sum() == {2: 2, 3: 4, 4: 8, 5: 12}[size]
            assert patch[white].min() >= patch[~white].max()


def test_binary_breaks_ties_at_random():
    flat = np.full((8, 64, 3, 3), 0.5)
    binary = Binary(None, None).finish(flat, Request("any", 3, 0), np.random.default_rng(0))
    assert ((binary == 0.25).sum(axis=(2, 3)) == 4).all()
    assert chisquare((binary > 0).sum(axis=(0, 1)).ravel()).pvalue > 0.01


@pytest.mark.parametrize("model", ["rnd", "ica", "l2", "mec2"])
def test_contrast_match_gives_the_shuffled_patches_the_natural_norms(fitted, pool, model):
    before = centred(make(fitted[model], pool, natural=0).textures[1])
    natural, matched = make(fitted[model], pool, "contrast-match", natural=0).textures
    norms = lengths(centred(matched))
    np.testing.assert_allclose(np.sort(norms), np.sort(lengths(centred(natural))), atol=1e-5)
    origins = indices_in(before, matched)
    assert sorted(origins) == list(range(64))
    for tell_tale in (np.arange(64), lengths(centred(natural)).argsort().argsort()):
        assert abs(np.corrcoef(norms.argsort().argsort(), tell_tale)[0, 1]) < 0.5
    keeps_ranks = (np.diff(lengths(before)[origins][norms.argsort()]) > -1e-6).all()
    assert keeps_ranks == (model not in ("rnd", "ica"))


def test_contrast_matchs_gamma_disturbs_the_covariance_less_than_none(fitted, pool):
    source, rng = Source(pool, np.arange(len(pool))), np.random.default_rng(5)
    naturals = [source.draw(rng) for _ in range(400)]

    def disturbance(shape):
        matched = [match_norms(fitted["ica"].shuffle(x, rng), x, shape, rng) for x in naturals]
        ours, theirs = (np.cov(np.reshape(sets, (-1, 25)).T) for sets in (matched, naturals))
        return np.linalg.norm(ours - theirs)

    assert disturbance(ContrastMatch(fitted["ica"], source).gamma_shape) < disturbance(None)


def test_contrast_match_survives_flat_patches(fitted, pool):
    tied = pool.copy()
    tied[::2] = 0
    assert np.isfinite(make(fitted["l2"], tied, "contrast-match").textures).all()


def test_scrambles_come_after_binary(fitted, pool):
    binary = make(fitted["l2"], pool, "binary").textures
    scrambled = make(fitted["l2"], pool, "global-scramble", "binary").textures
    assert (scrambled > 0).sum() == (binary > 0).sum() == 2 * 64 * 12
    assert len(set((patches_of(scrambled[0]) > 0).sum(axis=(1, 2)))) > 1


@pytest.mark.parametrize(
    "slip", [lambda x: None, lambda x: x[1:], lambda x: x * np.nan, lambda x: x + 2e12]
)
@pytest.mark.parametrize("step", ["adjust", "finish"])
def test_a_step_that_returns_nonsense_is_named(fitted, pool, monkeypatch, step, slip):
    monkeypatch.setattr(Binary, step, lambda self, values, *_: slip(values))
    with pytest.raises(InputError, match="manipulation Binary must return"):
        make(fitted["l2"], pool, "binary")
