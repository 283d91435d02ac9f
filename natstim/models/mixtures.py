"""What `mec` and `mix` share."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from natstim.common.arrays import Array
from natstim.models.base import Density
from natstim.models.blocks import join_blocks


class Mixture(Density):
    """A density that is a weighted sum of components."""

    def posteriors(self, patches: ArrayLike) -> Array:
        """Give the probability that each patch came from each component.

        Parameters
        ----------
        patches : array_like, (count, size, size)

        Returns
        -------
        ndarray, (count, components)
            Each row sums to 1. A component of `mixK` is here a shape, in any of its poses.
        """

        def normalised(block: Array) -> Array:
            logs = self._log_components(block)
            shares: Array = np.exp(logs - log_sum_exp(logs, axis=1)[:, None])
            return shares

        return join_blocks(normalised, self._coordinates(patches), 256)

    @abstractmethod
    def _log_components(self, coordinates: Array) -> Array:
        """(rows, components): log p(row, component)."""


class Grouping:
    """Rows sorted by their labels, so that each label's rows take one matrix product."""

    def __init__(self, labels: Array) -> None:
        # NumPy sorts 16-bit keys by radix.
        self._order = labels.astype(np.uint16).argsort(kind="stable")
        ends = np.bincount(labels).cumsum().tolist()
        self._runs = [
            (label, slice(start, end))
            for label, (start, end) in enumerate(zip([0, *ends], ends, strict=False))
            if end > start
        ]

    def __iter__(self) -> Iterator[tuple[int, Array]]:
        """Each label that occurs, with the rows that bear it."""
        return ((label, self._order[run]) for label, run in self._runs)

    def transform(self, points: Array, matrices: Array) -> Array:
        """Each row times the matrix that its label picks."""
        return self._unsorted(self._products(points.take(self._order, axis=0), matrices))

    def permute_within(
        self, points: Array, whiteners: Array, colourings: Array, rng: np.random.Generator
    ) -> Array:
        """Each row's coefficients permuted, in the basis that its label picks."""
        whitened = self._products(points.take(self._order, axis=0), whiteners)
        rng.permuted(whitened, axis=1, out=whitened)
        return self._unsorted(self._products(whitened, colourings))

    def _products(self, points: Array, matrices: Array) -> Array:
        products = np.empty_like(points)
        for label, run in self._runs:
            points[run].dot(matrices[label], products[run])
        return products

    def _unsorted(self, points: Array) -> Array:
        result = np.empty_like(points)
        result[self._order] = points
        return result


def log_sum_exp(logs: Array, axis: int) -> Array:
    """SciPy's own spends longer on its checks than a whole stimulus may take."""
    peak = logs.max(axis=axis, keepdims=True)
    total: Array = np.log(np.exp(logs - peak).sum(axis=axis)) + peak.squeeze(axis)
    return total


def draw_components(log_joint: Array, uniforms: Array) -> Array:
    """Each row's component, from its posterior. `log_joint` is (components, rows)."""
    totals = np.cumsum(np.exp(log_joint - log_joint.max(axis=0)), axis=0)
    components: Array = np.sum(totals < uniforms * totals[-1], axis=0)
    return components
