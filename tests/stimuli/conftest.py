import pytest

import natstim


@pytest.fixture(scope="session")
def corpus():
    return natstim.Corpus.builtin()


@pytest.fixture(scope="session")
def pool(corpus):
    patches = corpus.patches(5, 4000, seed=0)
    patches.flags.writeable = False
    return patches


@pytest.fixture(scope="session")
def fitted(pool):
    return {name: natstim.fit(name, pool) for name in ("rnd", "ica", "l2", "mec2", "gps")}
