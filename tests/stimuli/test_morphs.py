"""References, morphs, contrast, and textures that have natural sets of their own."""

from dataclasses import replace

import numpy as np
import pytest

from natstim.errors import InputError
from natstim.stimuli.recipe import Recipe
from natstim.stimuli.request import Request

ODDITY = ("model", "reference", "model")


def tiles(textures):
    return textures.reshape(-1, 8, 5, 8, 5).swapaxes(2, 3).reshape(len(textures), 64, 25)


@pytest.mark.parametrize("name", ["rnd", "mec2"])
@pytest.mark.parametrize("fields", [{}, {"alternatives": 4}, {"kinds": ODDITY}])
def test_a_higher_morph_only_swaps_further_tiles(fitted, pool, name, fields):
    recipe, request = Recipe(fitted[name], pool), Request(name, 5, 3, **fields)
    natural, full = (tiles(recipe.textures(replace(request, morph=end))) for end in (0, 1))
    is_model = np.array(recipe.make(request).sources) != "natural"
    before = np.zeros(natural.shape[:2], bool)
    for morph in (1 / 64, 0.25, 0.5, 0.9, 1):
        shown = tiles(recipe.textures(replace(request, morph=morph)))
        swapped = (shown != natural).any(axis=2)
        # Equal to the last bit, so the scaling is the same at every level.
        assert np.array_equal(shown, np.where(swapped[..., None], full, natural))
        assert np.array_equal(swapped.sum(axis=1), is_model * round(64 * morph))
        assert swapped[before].all()
        before = swapped


def test_contrast_scales_each_texture_about_its_mean(fitted, pool):
    recipe = Recipe(fitted["rnd"], pool)
    full, faint = (recipe.textures(Request("rnd", 5, 1, contrast=c)) for c in (1, 0.25))
    mean = full.mean(axis=(1, 2), keepdims=True)
    np.testing.assert_allclose(faint - mean, (full - mean) / 4, atol=1e-6)


def test_a_reference_model_takes_the_natural_textures_place(fitted, pool):
    request = Request("l2", 5, 1, natural=1, reference="gps")
    recipe = Recipe(fitted["l2"], pool, reference=fitted["gps"])
    stimulus = recipe.make(request)
    assert stimulus.sources == ("shuffle:l2", "shuffle:gps")
    assert stimulus.reference_digest == fitted["gps"].digest
    natural, same = tiles(recipe.textures(replace(request, morph=0)))
    assert np.array_equal(natural, same)
    # Only gps keeps each patch's variance.
    l2, gps = tiles(stimulus.textures)
    np.testing.assert_allclose(gps.std(axis=1), natural.std(axis=1), atol=1e-6)
    assert not np.allclose(gps, natural, atol=1e-3)
    assert not np.allclose(l2.std(axis=1), natural.std(axis=1), atol=1e-3)


def test_with_kinds_no_two_textures_share_a_patch(fitted, pool):
    stimulus = Recipe(fitted["l2"], pool).make(Request("l2", 5, 1, kinds=ODDITY, morph=0))
    assert len(np.unique(tiles(stimulus.textures).reshape(-1, 25), axis=0)) == 3 * 64
    assert (stimulus.natural, stimulus.sources) == (1, ("shuffle:l2", "natural", "shuffle:l2"))


def test_a_lone_textures_range_does_not_depend_on_its_kind(fitted, pool):
    recipe = Recipe(fitted["l2"], pool)
    lone = [recipe.textures(Request("l2", 5, 1, kinds=[kind])) for kind in ("reference", "model")]
    assert (np.min(lone), np.max(lone)) == (0, 1)
    assert lone[0].mean() == pytest.approx(lone[1].mean(), abs=1e-6)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"morph": 1.5}, "morph must be from 0 to 1"),
        ({"contrast": float("nan")}, "contrast must be from 0 to 1"),
        ({"kinds": ["natural"]}, "Allowed: reference, model"),
        ({"kinds": ODDITY, "alternatives": 4}, "3 kinds for 4"),
        ({"kinds": ODDITY, "natural": 0}, "Leave out natural"),
    ],
)
def test_a_wrong_value_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        Request("l2", 5, 1, **fields)
