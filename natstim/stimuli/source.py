"""Where the patches of a stimulus come from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from natstim.common.arrays import Patches
from natstim.errors import InputError
from natstim.stimuli.stimulus import SET_SIZE


def norms(patches: Patches) -> NDArray[np.float64]:
    """The Euclidean length of each patch, which is proportional to its RMS contrast."""
    lengths: NDArray[np.float64] = np.sqrt(np.einsum("kij,kij->k", patches, patches))
    return lengths


@dataclass(frozen=True, eq=False)
class Source:
    pool: Patches
    """Every patch on offer: a sample of a corpus, or of a model."""
    admitted: NDArray[np.intp]
    """The indices of those that may be shown as natural."""

    def draw(self, rng: np.random.Generator) -> Patches:
        """One set of 64 admitted patches."""
        return self.pool.take(self.choose(rng).ravel(), axis=0)

    def choose(self, rng: np.random.Generator, sets: int = 1) -> NDArray[np.intp]:
        """(sets, 64) indices of admitted patches, none twice. `sets` does not affect the first."""
        if len(self.admitted) < sets * SET_SIZE:
            raise InputError(
                f"This stimulus needs {sets * SET_SIZE} natural patches, "
                f"and only {len(self.admitted)} of the pool's {len(self.pool):,} qualify."
            )
        chosen = rng.choice(self.admitted, SET_SIZE, replace=False)
        if sets > 1:
            more = rng.choice(self.admitted, sets * SET_SIZE, replace=False)
            chosen = np.append(chosen, more[~np.isin(more, chosen)])[: sets * SET_SIZE]
        return chosen.reshape(sets, SET_SIZE)
