"""Tuning curves, measured as a physiologist would: find the best Gabor, then vary one thing."""

from typing import NamedTuple

import numpy as np

from natstim.common.arrays import Array
from natstim.cortex.receptive_fields import best_gabors
from natstim.models.neural.gabor import Gabors

PHASES = np.linspace(-np.pi / 2, np.pi / 2, 37)
TURNS = np.linspace(-np.pi / 2, np.pi / 2, 25)
SHIFTS = np.linspace(-2, 2, 33)


class Curve(NamedTuple):
    """Responses (cells, steps), each as a share of the cell's response to its best Gabor."""

    steps: Array
    responses: Array

    def percentiles(self) -> Array:
        """The 10%, median and 90% curves over cells."""
        return np.asarray(np.percentile(self.responses, [10, 50, 90], axis=0))

    def at_ends(self) -> Array:
        """Each cell's mean response at the first and last steps."""
        return np.asarray(self.responses[:, [0, -1]].mean(axis=1))


class Tuning(NamedTuple):
    """Phase and orientation steps are radians; place steps are cycles across the stripes."""

    phase: Curve
    place: Curve
    orientation: Curve


def tuning(filters: Array, pooling: Array | None = None) -> Tuning:
    """Find each cell's best Gabor, then vary its phase, place and orientation.

    Parameters
    ----------
    filters : (features, size, size) array
    pooling : (cells, features) array, optional
        Complex cells respond with Σ pooling·s². Without it, each filter is a simple cell, which
        responds with the absolute value of s.

    Returns
    -------
    Tuning
        `phase`, `place` and `orientation`, each with `steps` and `responses` (cells, steps).

    Examples
    --------
    >>> patches = natstim.Corpus.builtin().patches(size=4, count=5000)
    >>> isa = natstim.fit("isa", patches, components=12)
    >>> low, median, high = tuning(isa.filters, isa.pooling).phase.percentiles()
    """
    size = filters.shape[-1]
    flat = filters.reshape(len(filters), -1)
    weights, power = (np.eye(len(flat)), 0.5) if pooling is None else (pooling, 1.0)

    def respond(patches: Array) -> Array:
        responses = patches.reshape(len(weights), -1) @ flat.T
        return np.asarray(np.vecdot(weights, responses**2) ** power)

    best = best_gabors(without_gains(filters), weights)
    phase = PHASES[np.argmax([respond(best.patches(size, each)) for each in PHASES], axis=0)]
    peak = respond(best.patches(size, phase))

    # The amplitude stays as it is. Scaled to length 1, the last sliver of a Gabor that is leaving
    # the patch would become a fine, strong line.
    def at_best_phase(gabors: Gabors) -> Array:
        return respond((gabors.waves(size) * np.exp(1j * phase)[:, None, None]).real)

    x, y, orientation, frequency, _, _ = np.array(best)
    right, up = -np.sin(orientation) / frequency, np.cos(orientation) / frequency
    moved = [best._replace(x=x + shift * right, y=y + shift * up) for shift in SHIFTS]
    turned = [best._replace(orientation=orientation + turn) for turn in TURNS]
    by_phase = [respond(best.patches(size, phase + step)) for step in PHASES]
    return Tuning(
        Curve(PHASES, np.transpose(by_phase / peak)),
        Curve(SHIFTS, np.transpose([at_best_phase(each) for each in moved] / at_best_phase(best))),
        Curve(TURNS, np.transpose([at_best_phase(each) for each in turned] / at_best_phase(best))),
    )


def without_gains(filters: Array) -> Array:
    """Take whitening's gains, which favour the finest detail, out of filters.

    Parameters
    ----------
    filters : (count, size, size) array

    Returns
    -------
    (count, size, size) array
        The nearest orthonormal filters.
    """
    left, gains, right = np.linalg.svd(filters.reshape(len(filters), -1), full_matrices=False)
    kept = gains > 1e-8 * gains[0]
    return np.asarray(left[:, kept] @ right[kept]).reshape(filters.shape)
