"""Whitening, with or without a reduction by PCA."""

import numpy as np

from natstim.common.arrays import Array, check_whole
from natstim.errors import InputError
from natstim.models.blocks import join_blocks, sum_blocks
from natstim.models.coordinates import non_dc_basis

# A direction with less than this share of the largest variance holds only rounding error.
RANK_TOLERANCE = 1e-11
# Nor is there more than rounding error in patches whose every direction has less than this.
MIN_VARIANCE = 1e-20


def second_moments(coordinates: Array) -> Array:
    """The covariance about zero, since every model takes the mean patch to be zero."""
    rows = coordinates.reshape(-1, coordinates.shape[-1])
    return sum_blocks(lambda block: block.T @ block, rows, 4096) / len(rows)


def gaussian_nats(training: Array, test: Array) -> float:
    """The mean log density of the test patches under the training patches' Gaussian."""
    basis = non_dc_basis(test.shape[-1])
    covariance, seen = (
        basis.T @ second_moments(each.reshape(len(each), -1)) @ basis for each in (training, test)
    )
    log_determinant = np.linalg.slogdet(2 * np.pi * covariance).logabsdet
    return -float(log_determinant + np.trace(np.linalg.solve(covariance, seen))) / 2


def gain_in_bits(nats: float, training: Array, test: Array) -> float:
    """A mean log density of the test patches, as bits per component above the Gaussian's."""
    return float((nats - gaussian_nats(training, test)) / (test[0].size - 1) / np.log(2))


def symmetric_power(matrices: Array, exponent: float) -> Array:
    """A power of one positive definite matrix, or of each in a stack."""
    values, vectors = np.linalg.eigh(matrices)
    power: Array = (vectors * values[..., None, :] ** exponent) @ vectors.mT
    return power


def whitening_matrix(coordinates: Array, components: int | None = None) -> Array:
    """(components, D-1): symmetric at full size, else the leading principal axes, scaled."""
    dimensions = coordinates.shape[-1]
    covariance = second_moments(coordinates)
    values, vectors = np.linalg.eigh(covariance)
    rank = int(np.sum(values > max(RANK_TOLERANCE * values[-1], MIN_VARIANCE)))
    if components is None:
        if rank < dimensions:
            raise InputError(
                f"These {len(coordinates):,} patches span only {rank} of their {dimensions} "
                "dimensions. Give more patches, from images that are not blank or enlarged."
            )
    elif check_whole("components", components, 1, 2**31) > rank:
        raise InputError(
            f"Cannot find {components} components: with each patch's mean removed, "
            f"the rank is {rank}. Ask for {rank} or fewer."
        )
    if components in (None, dimensions):
        return symmetric_power(covariance, -0.5)
    axes = vectors.T[::-1][:components]
    # LAPACK builds differ in the signs that they give to eigenvectors.
    signs = np.sign(axes @ np.sqrt(np.arange(1, dimensions + 1)))
    whitener: Array = axes * (signs / np.sqrt(values[::-1][:components]))[:, None]
    return whitener


def whiten(coordinates: Array, components: int | None = None) -> tuple[Array, Array]:
    """The whitening matrix, and the whitened data in single precision."""
    whitener = whitening_matrix(coordinates, components)
    return whitener, join_blocks(lambda block: (block @ whitener.T).astype(np.float32), coordinates)
