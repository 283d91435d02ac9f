"""A fit that says it has converged leaves little for another optimiser to gain."""

import pytest

import natstim
from benchmarks.cortex_convergence import held_out_costs
from benchmarks.cortex_findings import MODELS
from natstim.models import ConvergenceWarning

MOST_FALL = 0.003


def fall(name, size, count, passes, **options):
    corpus = natstim.Corpus.builtin()
    model = natstim.fit(name, corpus, patch_size=size, count=count, **options)
    before, after = held_out_costs(model, corpus, count, passes)
    return (before - after) / abs(before)


def test_sparse_reaches_its_minimum():
    assert fall("sparse", 8, 10_000, 8) < MOST_FALL


def test_a_fit_that_was_cut_short_is_found_out():
    with pytest.warns(ConvergenceWarning):
        assert fall("sparse", 8, 10_000, 8, max_iterations=1) > MOST_FALL


@pytest.mark.acceptance
@pytest.mark.parametrize("name", MODELS)
def test_every_model_reaches_its_minimum(name):
    size, count = (4, 2000) if name == "mrf" else (8, 20_000)
    options = {"components": 36} if name in ("ica", "isa") else {}
    # docs/cortex.md says that mrf stops further from its minimum than the others.
    assert fall(name, size, count, 20, **options) < (0.01 if name == "mrf" else MOST_FALL)
