"""The densities of K Student-t shapes, each in eight poses, over cosine coefficients."""

import numpy as np
from numpy.typing import DTypeLike
from scipy.special import gammaln

from natstim.common.arrays import Array
from natstim.models.mix.symmetry import Symmetry

BLOCK_ROWS = 256


class Components:
    def __init__(
        self, symmetry: Symmetry, precisions: Array, dofs: Array, weights: Array, dtype: DTypeLike
    ) -> None:
        """`precisions` is (K, n, n), `dofs` (degrees of freedom) is (K,), `weights` is (8, K)."""
        size = precisions.shape[1]
        self._symmetry = symmetry
        self._packed = symmetry.pack((precisions / dofs[:, None, None]).astype(dtype))
        constants = (
            gammaln((dofs + size) / 2)
            - gammaln(dofs / 2)
            - size / 2 * np.log(np.pi * dofs)
            + np.linalg.slogdet(precisions).logabsdet / 2
        )
        self._constants = (np.log(weights) + constants).astype(dtype)[..., None]
        self._powers = (-(dofs + size) / 2).astype(dtype)[:, None]

    def log_joint(self, coefficients: Array) -> tuple[Array, Array]:
        """Both (8K, rows): log p(row, component), and 1 + squared radius / degrees of freedom."""
        distances = self._symmetry.quadratic_forms(self._packed, coefficients)
        # Rounding can take a form just below zero.
        np.abs(distances, out=distances)
        distances += 1
        logs = np.log(distances)
        logs *= self._powers
        logs += self._constants
        shape = (self._constants.size, len(coefficients))
        return logs.reshape(shape), distances.reshape(shape)
