import numpy as np
import pytest
from scipy import stats

import natstim
from natstim.stimuli.manipulations import MANIPULATIONS
from natstim.stimuli.source import Source, norms


def sets(name, manipulation):
    """100 natural sets that the model itself made, and the model sets that go with them."""
    model = natstim.fit(name, natstim.Corpus.builtin().patches(3, 4000, seed=0))
    pool, kind, rng = model.sample(60_000, 1), MANIPULATIONS[manipulation], np.random.default_rng(0)
    source = Source(pool, np.flatnonzero(kind.admits(pool)))
    adjust = kind(model, source).adjust
    natural = [source.draw(rng) for _ in range(100)]
    shuffled = [adjust(model.shuffle(each, rng), each, rng) for each in natural]
    return norms(np.concatenate(natural)), norms(np.concatenate(shuffled)), np.median(norms(pool))


@pytest.mark.parametrize("name", ["rnd", "ica", "l2", "lp"])
def test_a_perfect_model_gives_the_natural_contrasts(name):
    natural, shuffled, median = sets(name, "high-contrast-corrected")
    assert min(natural.min(), shuffled.min()) > median
    assert stats.ks_2samp(natural, shuffled).pvalue > 0.001


def test_the_papers_cut_does_not():
    natural, shuffled, median = sets("l2", "high-contrast")
    assert np.mean(shuffled < median) > 0.05
    assert stats.ks_2samp(natural, shuffled).pvalue < 1e-6
