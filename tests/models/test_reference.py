"""Likelihoods on the outside image sets, against figures that others obtained."""

import numpy as np
import pytest

import natstim
from natstim.models.whitening import gain_in_bits

pytestmark = [pytest.mark.acceptance, pytest.mark.filterwarnings("error")]

NAMES = ["rnd", "ica", "l2", "lp", "mec2", "mec4", "mec8", "mec16"]
# Bits per component above a Gaussian, from an independent, plain implementation.
REFERENCE = {
    3: [0.257, 0.306, 0.487, 0.493, 0.503, 0.516, 0.514, 0.506],
    4: [0.240, 0.317, 0.510, 0.527, 0.547, 0.578, 0.591, 0.592],
    5: [0.224, 0.315, 0.514, 0.537, 0.558, 0.598, 0.616, 0.626],
    8: [0.185, 0.314, 0.502, 0.543, 0.555, 0.601, 0.624, 0.642],
}


def gains(names, training, test):
    nats = [natstim.fit(name, training).log_density(test).mean() for name in names]
    return np.array([gain_in_bits(each, training, test) for each in nats])


@pytest.mark.parametrize("size", REFERENCE)
def test_van_hateren_likelihoods(datasets, size):
    corpus = natstim.Corpus(datasets / "vanhateren")
    found = gains(NAMES, *(corpus.patches(size, 64_000, seed) for seed in (0, 1)))
    np.testing.assert_allclose(found, REFERENCE[size], atol=0.015)


def test_the_order_holds_on_the_authors_patches_flat_ones_and_all(datasets):
    training, test = (
        np.loadtxt(datasets / f"patches/hateren4x4_{part}_No1.dat.gz").T.reshape(-1, 4, 4)
        for part in ("train", "test")
    )
    assert (np.diff(gains([*NAMES[:4], "mec16"], training, test)) > 0).all()


@pytest.mark.parametrize("dequantise", [True, False])
@pytest.mark.parametrize("folder", ["vanhateren", "formats", "bsds300", "hyvarinen"])
def test_default_fits_converge_on_every_set(datasets, folder, dequantise):
    corpus = natstim.Corpus(datasets / folder, dequantise=dequantise)
    for size in 3, 8:
        patches = corpus.patches(size, 64_000, seed=0)
        for name in "ica", "mec2", "mec16", "mix4":
            model = natstim.fit(name, patches)
            assert model.converged
            assert np.isfinite(model.log_density(patches)).all()
