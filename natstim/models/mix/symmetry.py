"""The eight poses of a square patch, and all eight poses' quadratic forms at the price of 1.5.

In the cosine basis a mirror image only changes signs, by each wave's parity. So the products of
pairs of coefficients fall in four classes, and the four mirror images of a quadratic form are sums
and differences of its four class totals. Transposing maps two of the classes to themselves, so
those split again, into a half that it leaves alone and a half whose sign it changes.
"""

from functools import cache

import numpy as np
from scipy.fft import dct
from scipy.linalg import hadamard

from natstim.common.arrays import Array
from natstim.models.coordinates import to_coordinates

POSES = 8
_SIGNS = hadamard(4).astype(np.float32)
_SELF_TRANSPOSED = (0, 3)
# From each class's two totals to the eight poses' forms.
_PAIR_FORMS: list[Array] = [
    hadamard(2) if index in _SELF_TRANSPOSED else np.eye(2) for index in range(4)
]
_BLOCKS: list[Array] = [np.kron(_SIGNS[:, [index]], _PAIR_FORMS[index]) for index in range(4)]
_COMBINATIONS = np.hstack(_BLOCKS)


class Symmetry:
    """Pose 2m + t is mirror image m, then transposed if t."""

    def __init__(self, size: int) -> None:
        cosines = dct(np.eye(size), axis=0, norm="ortho")
        down, across = np.divmod(np.arange(1, size * size), size)
        self.waves = to_coordinates(cosines[down, :, None] * cosines[across, None, :])
        """Rows over non-DC coordinates."""
        self.transposed = across * size + down - 1
        parity = 2 * (down % 2) + across % 2
        self._mirrors = _SIGNS[:, [parity, parity[self.transposed]]]
        pairs = np.array(np.triu_indices(len(parity)))
        twins = self.transposed[pairs]
        classes = parity[pairs[0]] ^ parity[pairs[1]]
        # Of a pair and its transposed twin in one class, only the earlier is listed.
        places = np.array([len(parity), 1])
        earlier = places @ pairs <= places @ np.sort(twins, axis=0)
        listed = earlier | ~np.isin(classes, _SELF_TRANSPOSED)
        members = [listed & (classes == each) for each in range(4)]
        self._pairs = [(pairs[:, chosen], twins[:, chosen]) for chosen in members]

    def posed(self, coefficients: Array) -> Array:
        """(8, rows, n): cosine coefficients in every pose."""
        both = np.stack([coefficients, coefficients.take(self.transposed, axis=1)])
        posed: Array = both * self._mirrors[:, :, None]
        return posed.reshape(POSES, *coefficients.shape)

    def in_poses(self, coefficients: Array, rows: Array, poses: Array) -> Array:
        """`posed(coefficients)[poses, rows]`, without the work for the others."""
        both = np.concatenate([coefficients, coefficients.take(self.transposed, axis=1)])
        posed: Array = both.take(poses % 2 * len(coefficients) + rows, axis=0)
        posed *= self._mirrors.reshape(POSES, -1).take(poses, axis=0)
        return posed

    def pack(self, forms: Array) -> list[Array]:
        """Symmetric matrices (K, n, n), as each class's weights on products of pairs."""
        packed = []
        flat = forms.reshape(len(forms), -1)
        for each, (pairs, twins) in enumerate(self._pairs):
            own, swapped = (
                flat.take(np.ravel_multi_index(tuple(at), forms.shape[1:]), axis=1)
                for at in (pairs, twins)
            )
            weights = np.stack([own, swapped])
            if each in _SELF_TRANSPOSED:
                weights = np.stack([own + swapped, own - swapped]) / 2
                weights[..., (np.sort(twins, axis=0) == pairs).all(axis=0)] /= 2
            weights[..., pairs[0] != pairs[1]] *= 2
            packed.append(weights)
        return packed

    def quadratic_forms(self, packed: list[Array], coefficients: Array) -> Array:
        """(8, K, rows): each form, of each row in each pose."""
        columns = np.ascontiguousarray(coefficients.T)

        def products_of(pairs: Array) -> Array:
            products: Array = columns.take(pairs[0], axis=0)
            products *= columns.take(pairs[1], axis=0)
            return products

        count, rows = packed[0].shape[1], len(coefficients)
        totals = np.empty((4, 2, count, rows), dtype=columns.dtype)
        for each, (total, weights) in enumerate(zip(totals, packed, strict=True)):
            pairs, twins = self._pairs[each]
            products = products_of(pairs)
            if each in _SELF_TRANSPOSED:
                swapped = products_of(twins)
                np.matmul(weights[0], products + swapped, out=total[0])
                products -= swapped
                np.matmul(weights[1], products, out=total[1])
            else:
                np.matmul(
                    weights.reshape(2 * count, -1), products, out=total.reshape(2 * count, rows)
                )
        forms: Array = _COMBINATIONS.astype(totals.dtype) @ totals.reshape(POSES, -1)
        return forms.reshape(POSES, count, rows)


@cache
def symmetry_of(size: int) -> Symmetry:
    return Symmetry(size)
