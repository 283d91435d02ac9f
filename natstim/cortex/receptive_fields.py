"""Describing features, each (size, size), by Gabor functions and by their spectra."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from natstim.common.arrays import Array
from natstim.common.progress import Progress, silent
from natstim.models.neural.gabor import Gabors, unit_length

SEARCH_ORIENTATIONS = np.arange(16) * np.pi / 16
SEARCH_FREQUENCIES = np.geomspace(0.06, 0.45, 10)
# Envelopes, across and along the stripes, in cycles.
SEARCH_ENVELOPES = ((0.4, 0.4), (0.4, 1.0), (0.7, 0.7), (0.7, 1.4))
MAX_IMBALANCE = 0.2


class GaborFits(NamedTuple):
    """For each feature its nearest Gabor function, and the share of its variance explained."""

    gabors: Gabors
    phase: Array
    explained: Array


def best_gabors(features: Array, pooling: Array) -> Gabors:
    """For each row of `pooling`, the Gabor of most pooled energy, averaged over phase."""
    size = features.shape[-1]
    flat = features.reshape(len(features), -1).astype(np.float32)
    places = np.linspace(-1, 1, min(size, 12)) * (size - 1) / 2
    x, y = (grid.ravel() for grid in np.meshgrid(places, places))
    weights = pooling.astype(np.float32)
    most, best = np.full(len(pooling), -1.0), np.empty((len(Gabors._fields), len(pooling)))
    for frequency, envelope in product(SEARCH_FREQUENCIES, SEARCH_ENVELOPES):
        width, length = np.minimum(np.divide(envelope, frequency), size / 3)
        for orientation in SEARCH_ORIENTATIONS:
            bank = Gabors(x, y, orientation, frequency, width, length)
            pairs = bank.pairs(size).reshape(len(x), -1)
            even, odd = np.array([pairs.real, pairs.imag], np.float32)
            energy = weights @ ((flat @ even.T) ** 2 + (flat @ odd.T) ** 2)
            # Near the edge or the finest frequency one phase fades, and the other would always win.
            energy *= np.abs(np.sum(pairs**2, axis=1)) < MAX_IMBALANCE
            better = energy.max(axis=1) > most
            most[better] = energy[better].max(axis=1)
            best[:, better] = np.array(np.broadcast_arrays(*bank))[:, energy[better].argmax(axis=1)]
    return Gabors(*best)


def fit_gabors(features: Array, progress: Progress = silent) -> GaborFits:
    """Fit a Gabor function to each feature, by least squares.

    Parameters
    ----------
    features : (count, size, size) array

    Returns
    -------
    GaborFits
        `gabors`, `phase` in radians, and the share of variance `explained`, each of length count.

    Examples
    --------
    >>> patches = natstim.Corpus.builtin().patches(size=4, count=5000)
    >>> ica = natstim.fit("ica", patches)
    >>> fit_gabors(without_gains(ica.filters)).gabors.orientation.shape
    (15,)
    """
    size = features.shape[-1]
    targets = unit_length(features - features.mean(axis=(1, 2), keepdims=True))
    starts = np.transpose(np.array(best_gabors(targets, np.eye(len(targets)))))
    # The search is over widths in cycles. With under a fifth, a frequency would mean nothing.
    starts[:, 4] *= starts[:, 3]
    lowest = np.array([-size / 2, -size / 2, -np.inf, 0.02, 0.2, 0.3])
    highest = np.array([size / 2, size / 2, np.inf, 0.71, size, 2 * size])
    rows = []
    for index, (target, start) in enumerate(zip(targets, starts, strict=True)):
        progress("Fitting Gabors", index / len(targets))
        found = least_squares(
            _misfit,
            start.clip(lowest, highest),
            bounds=(lowest, highest),
            args=(target,),
            ftol=1e-4,
            max_nfev=30,
        )
        found.x[2] %= np.pi
        (even, odd), _ = _regress(found.x, target)
        rows.append([*_gabor(found.x), np.arctan2(-odd, even), 1 - 2 * found.cost])
    *fields, phase, explained = np.array(rows, np.float64).T
    return GaborFits(Gabors(*fields), phase, explained)


def _gabor(fields: Array) -> Gabors:
    x, y, orientation, frequency, cycles, length = fields
    return Gabors(x, y, orientation, frequency, cycles / frequency, length)


def _regress(fields: Array, target: Array) -> tuple[Array, Array]:
    """Amplitude and phase are linear, so they are solved for instead of searched."""
    pair = _gabor(fields).pairs(len(target)).ravel()
    design = np.stack([pair.real, pair.imag], axis=1)
    weights = np.linalg.lstsq(design, target.ravel(), rcond=1e-6)[0]
    return weights, design @ weights


def _misfit(fields: Array, target: Array) -> Array:
    return target.ravel() - _regress(fields, target)[1]


def spectra(features: Array) -> tuple[Array, Array, Array]:
    """Power (count, components), with each component's frequency and orientation."""
    side = 4 * features.shape[-1]
    down, right = np.meshgrid(np.fft.fftfreq(side), np.fft.fftfreq(side), indexing="ij")
    frequency = np.hypot(down, right)
    # The spectrum's corners would favour the diagonals.
    kept = (frequency > 0) & (frequency < 0.5)
    power = np.abs(np.fft.fft2(features, (side, side))[:, kept]) ** 2
    return power, frequency[kept], np.arctan2(right, down)[kept]


def orientations(features: Array) -> tuple[Array, Array]:
    """Find each feature's orientation from its power spectrum.

    Parameters
    ----------
    features : (count, size, size) array

    Returns
    -------
    orientation : (count,) array
        Of the stripes, in radians anticlockwise from horizontal.
    concentration : (count,) array
        From 0, for power that is even over orientations, to 1.

    Examples
    --------
    >>> patches = natstim.Corpus.builtin().patches(size=4, count=5000)
    >>> ica = natstim.fit("ica", patches)
    >>> orientation, concentration = orientations(ica.basis)
    """
    power, _, orientation = spectra(features)
    doubled = power @ np.exp(2j * orientation)
    return np.angle(doubled) / 2 % np.pi, np.abs(doubled) / power.sum(axis=1)


def area(features: Array) -> Array:
    """The smallest share of each feature's pixels that holds 80% of its energy."""
    energy = np.sort(features.reshape(len(features), -1) ** 2)[:, ::-1].cumsum(axis=1)
    return np.asarray((np.sum(energy < 0.8 * energy[:, -1:], axis=1) + 1) / energy.shape[1])


def bandwidths(features: Array) -> Array:
    """The octaves that hold the middle half of each feature's power."""
    power, frequency, _ = spectra(features)
    radii = np.broadcast_to(frequency, power.shape)
    low, high = np.quantile(radii, [0.25, 0.75], axis=1, weights=power, method="inverted_cdf")
    return np.asarray(np.log2(high / low))


def angle_between(first: Array, second: Array | float) -> Array:
    """The difference of two orientations, from 0 to π/2."""
    return np.asarray(np.abs((first - second + np.pi / 2) % np.pi - np.pi / 2))
