import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, chisquare

from natstim.common.arrays import MAX_SEED
from natstim.errors import InputError
from natstim.stimuli.recipe import Recipe
from natstim.stimuli.request import Request
from tests.stimuli.tiles import centred, indices_in, lengths, patches_of


def make(model, pool, seed=1, **fields):
    return Recipe(model, pool).make(Request("any", 5, seed, **fields))


@given(seed=st.integers(0, MAX_SEED), alternatives=st.integers(2, 8))
def test_only_the_natural_texture_is_64_different_patches_of_the_pool(
    fitted, pool, seed, alternatives
):
    stimulus = make(fitted["l2"], pool, seed, alternatives=alternatives)
    assert stimulus.textures.shape == (alternatives, 40, 40)
    for place, texture in enumerate(stimulus.textures):
        found = set(indices_in(pool, texture)) - {-1}
        assert len(found) == (64 if place == stimulus.natural else 0)


def test_textures_share_one_linear_map_from_log_values(fitted, pool):
    stimulus = make(fitted["rnd"], pool, alternatives=4)
    assert (stimulus.textures.min(), stimulus.textures.max()) == (0, 1)
    natural = stimulus.textures[stimulus.natural]
    logs, shown = pool[indices_in(pool, natural)].ravel(), patches_of(natural).ravel()
    slope, grey = np.polyfit(logs, shown, 1)
    assert slope > 0
    np.testing.assert_allclose(shown, slope * logs + grey, atol=1e-6)
    # Every patch has mean 0, which separate scaling would map to different greys.
    for texture in stimulus.textures:
        np.testing.assert_allclose(patches_of(texture).mean(axis=(1, 2)), grey, atol=1e-6)


def test_the_natural_set_follows_set_seed_alone_in_a_new_order_each_trial(fitted, pool):
    orders = []
    for seed, model in enumerate([*fitted.values(), None]):
        stimulus = make(model, pool, seed, set_seed=7, alternatives=2 + seed)
        orders.append(tuple(indices_in(pool, stimulus.textures[stimulus.natural])))
    assert len({frozenset(order) for order in orders}) == 1
    assert len(set(orders)) == len(orders)
    other = make(fitted["l2"], pool, 0, set_seed=8)
    assert len(set(indices_in(pool, other.textures[other.natural])) & set(orders[0])) < 10


def test_all_textures_have_the_same_tile_order(fitted, pool):
    first, second = make(fitted["gps"], pool).textures
    np.testing.assert_allclose(lengths(centred(first)), lengths(centred(second)), atol=1e-5)


def test_four_alternatives_are_three_different_shuffles_of_one_set(fitted, pool):
    stimulus = make(fitted["ica"], pool, alternatives=4)
    assert len({texture.tobytes() for texture in stimulus.textures}) == 4
    np.testing.assert_allclose(stimulus.log_densities, stimulus.log_densities[0])


def test_the_natural_place_is_uniform_and_independent_of_the_last(fitted, pool):
    recipe = Recipe(fitted["gps"], pool)
    places = np.array([recipe.make(Request("gps", 5, seed, 4)).natural for seed in range(800)])
    assert chisquare(np.bincount(places)).pvalue > 0.01
    assert binomtest(int((places[1:] == places[:-1]).sum()), 799, 0.25).pvalue > 0.01


def test_giving_the_place_moves_the_textures_and_their_densities(fitted, pool):
    left, right = (make(fitted["mec2"], pool, natural=place) for place in (0, 1))
    assert (left.natural, right.natural) == (0, 1)
    np.testing.assert_array_equal(left.textures, right.textures[::-1])
    assert left.log_densities == right.log_densities[::-1]
    natural = pool[indices_in(pool, left.textures[0])]
    assert left.log_densities[0] == pytest.approx(fitted["mec2"].log_density(natural).sum())
    assert left.log_densities[1] != pytest.approx(left.log_densities[0])


def test_a_model_with_no_density_reports_none(fitted, pool):
    assert make(fitted["gps"], pool).log_densities == ()


def test_a_catch_trial_shows_no_patch_twice(pool):
    stimulus = make(None, pool[:260], alternatives=4)
    found = np.concatenate([indices_in(pool, texture) for texture in stimulus.textures])
    assert len(set(found) - {-1}) == 256


def test_a_pool_that_is_too_small_or_flat_is_refused(fitted, pool):
    with pytest.raises(InputError, match="needs 64 natural patches"):
        make(fitted["l2"], pool[:63])
    with pytest.raises(InputError, match="not all flat"):
        make(fitted["l2"], np.zeros((64, 5, 5)))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"seed": -1}, "seed must be from 0"),
        ({"seed": 2**53}, "9,007,199,254,740,991"),
        ({"seed": 1.5}, "whole number"),
        ({"patch_size": 33}, "from 2 to 32"),
        ({"alternatives": 1}, "from 2 to 8"),
        ({"natural": 2}, "from 0 to 1"),
        ({"binary_white": float("nan")}, "binary_white"),
        ({"manipulations": "binary"}, r"\['binary'\]"),
    ],
)
def test_a_bad_request_names_what_is_allowed(fields, message):
    with pytest.raises(InputError, match=message):
        Request(**{"model": "ica", "patch_size": 5, "seed": 0} | fields)
