"""Mini-batches without end, from an array of patches or fresh from a stream."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf

import numpy as np

from natstim.common.arrays import Array
from natstim.models.blocks import join_blocks, spread
from natstim.models.coordinates import to_coordinates, to_patches
from natstim.models.mix.symmetry import symmetry_of
from natstim.models.whitening import second_moments, whitening_matrix

# Each draw reads the whole corpus, so draws are as large as memory comfortably allows.
DRAW_VALUES = 2**24
MAX_DRAW = 500_000
DRAWS_AT_ONCE = 2
MAX_HELD_BACK = 20_000


@dataclass(frozen=True)
class PatchStream:
    """Training data too many to hold: `draw(count, rng)` gives fresh (count, size, size)."""

    draw: Callable[[int, np.random.Generator], Array]
    size: int


class Supply:
    """Cosine coefficients in single precision, scaled to about unit variance."""

    def __init__(self, data: Array | PatchStream, rng: np.random.Generator) -> None:
        self._data, self._rng = data, rng
        patches = self._draw(rng)
        symmetry = symmetry_of(patches.shape[-1])
        # A tenth, chosen at random, is held back to say when to stop.
        order = rng.permutation(len(patches))
        held_back, kept = np.split(order, [min(len(order) // 10, MAX_HELD_BACK)])
        sample = to_coordinates(patches[order[: 2 * MAX_HELD_BACK]])
        whitening_matrix(sample)  # Refuses patches that leave a dimension empty.
        variances = np.diag(second_moments(sample @ symmetry.waves.T))
        # Transposed waves share a scale, or a pose would no longer be a signed permutation.
        self.scales = np.sqrt((variances + variances[symmetry.transposed]) / 2)
        self._analysis = to_patches(symmetry.waves).reshape(len(self.scales), -1).T / self.scales
        coefficients = self._coefficients(patches)
        self.held_back = coefficients[held_back]
        self.distinct = inf if isinstance(data, PatchStream) else len(kept)
        self._pool, self._unused = coefficients, kept
        self._kept = kept

    def chunks(self, count: int, rows: int) -> Iterator[Array]:
        """The next `count` patches, in pieces of at most `rows`."""
        while count:
            if not len(self._unused):
                if isinstance(self._data, PatchStream):
                    draws = spread(
                        lambda rng: self._coefficients(self._draw(rng)),
                        self._rng.spawn(DRAWS_AT_ONCE),
                    )
                    self._pool = np.concatenate(draws)
                    self._kept = np.arange(len(self._pool))
                self.rewind()
            taken, self._unused = np.split(self._unused, [min(count, rows)])
            count -= len(taken)
            yield self._pool.take(taken, axis=0)

    def rewind(self) -> None:
        """Serve the patches in hand again before drawing more."""
        self._unused = self._rng.permutation(self._kept)

    def _draw(self, rng: np.random.Generator) -> Array:
        if isinstance(self._data, PatchStream):
            return self._data.draw(min(DRAW_VALUES // self._data.size**2, MAX_DRAW), rng)
        return self._data

    def _coefficients(self, patches: Array) -> Array:
        return join_blocks(
            lambda block: (block.reshape(len(block), -1) @ self._analysis).astype(np.float32),
            patches,
        )
