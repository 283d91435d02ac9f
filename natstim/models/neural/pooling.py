"""What the models of complex cells share: sums of squared responses, and how sparse those are."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from natstim.common.arrays import Array
from natstim.models.base import Features, Job
from natstim.models.ica import log_cosh
from natstim.models.orthogonal import Objective, explore

EPSILON = 0.001
START_EFFORT, START_ROWS = 0.5, 10_000


class Pooled(Features):
    """Linear features whose squares are summed into complex cells."""

    @property
    @abstractmethod
    def pooling(self) -> Array:
        """(cells, features): the weight of each feature's square in each cell."""

    def energies(self, patches: ArrayLike) -> Array:
        """(patches, cells)."""
        return np.asarray(self.responses(patches) ** 2 @ self.pooling.T)


def pooled_energy(pooling: Array, windows: Array | None = None) -> Objective:
    """Σ √(ε + pooled squares). `windows` (windows, steps) pools sequences over time as well."""
    weights = pooling.astype(np.float32)
    spans = None if windows is None else windows.astype(np.float32)

    def objective(responses: Array) -> tuple[float, Array]:
        sums = np.square(responses).reshape(-1, weights.shape[1]) @ weights.T
        if spans is not None:
            sums = spans @ sums.reshape(*responses.shape[:-1], -1)
        sums += EPSILON
        roots = np.sqrt(sums, out=sums)
        cost = float(roots.sum())
        inverses = np.reciprocal(roots, out=roots)
        if spans is not None:
            inverses = (spans.T @ inverses).reshape(-1, len(weights))
        slopes = (inverses @ weights).reshape(responses.shape)
        slopes *= responses
        return cost, slopes

    return objective


def arranged_start(whitened: Array, pooling: Array, job: Job) -> Array:
    """A rotation to start from: rough ICA features, with dependent ones pooled together.

    From a random start, a feature that settles in the wrong pool stays there: to change places
    with another, both would have to pass through mixtures that cost more.
    """
    rows = whitened.reshape(-1, whitened.shape[-1])
    rotation = explore(log_cosh, rows, job.rng, effort=START_EFFORT)
    sizes = np.abs(
        rows[job.rng.permutation(len(rows))[:START_ROWS]] @ rotation.T.astype(rows.dtype)
    )
    # Contrast drives all features alike, and says nothing about which belong together.
    sizes /= sizes.mean(axis=1, keepdims=True) + 1e-9
    sizes -= sizes.mean(axis=0)
    return rotation[_arrange(sizes.T @ sizes, pooling.T @ pooling)]


def _arrange(dependence: Array, together: Array) -> Array:
    """An order that makes Σ dependence·together large, by the best swap of two at a time."""
    count = len(together)
    others, order = 1 - np.eye(count), np.arange(count)
    dependence, together = dependence * others, together * others
    for _ in range(4 * count):
        placed = dependence[np.ix_(order, order)]
        fits = together @ placed
        gains = fits - np.diag(fits)[:, None] + together * placed
        gains += gains.T
        pair = list(np.unravel_index(gains.argmax(), gains.shape))
        if gains.max() <= 0:
            break
        order[pair] = order[pair[::-1]]
    return order
