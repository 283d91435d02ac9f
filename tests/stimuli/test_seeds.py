"""A seed must give the same pixels after an upgrade of NumPy or natstim."""

import numpy as np
import pytest

import natstim
from natstim.stimuli.recipe import Recipe
from natstim.stimuli.request import Request

# With two alternatives, recorded from version 0.1.0, and with four. If these move, stored seeds no
# longer give their stimuli.
FINGERPRINTS = {
    ("rnd", ""): (-2.399621, -2.338728),
    ("rnd", "high-contrast+contrast-match"): (2.966461, -0.549412),
    ("l2", "sample-scramble"): (2.23443, 10.546529),
    ("ips", "global-scramble"): (-9.05345, -4.540078),
    ("gps", "binary"): (0.203887, 5.134234),
    ("mec2", ""): (-1.474565, -1.452502),
}


def fingerprint(model, condition, alternatives):
    """A weighted sum that moves if any pixel does. The pool involves no random numbers."""
    pool = np.sin(np.arange(500 * 16) ** 1.5).reshape(500, 4, 4)
    pool -= pool.mean(axis=(1, 2), keepdims=True)
    recipe = Recipe(natstim.fit(model, pool), pool, filter(None, condition.split("+")))
    pixels = recipe.make(Request(model, 4, seed=1, alternatives=alternatives)).textures.ravel()
    return float(pixels @ np.cos(np.arange(pixels.size)))


@pytest.mark.parametrize(("model", "condition"), FINGERPRINTS)
def test_a_seed_gives_the_recorded_pixels(model, condition):
    found = [fingerprint(model, condition, alternatives) for alternatives in (2, 4)]
    assert found == pytest.approx(FINGERPRINTS[model, condition], abs=1e-4)
