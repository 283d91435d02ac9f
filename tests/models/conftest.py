from functools import cache

import pytest

import natstim


@pytest.fixture(scope="session")
def corpus():
    return natstim.Corpus.builtin()


@pytest.fixture(scope="session")
def fitted(corpus):
    """`fitted(name, size)`: a model of the built-in corpus, fitted once for all tests."""

    @cache
    def fit(name, size):
        return natstim.fit(name, corpus.patches(size, 12_000, seed=0))

    return fit
