"""Means with confidence intervals."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from natstim.common.arrays import Array

CONFIDENCE = 0.99


class Estimate(NamedTuple):
    """A value and its interval, which is infinite where there is too little to judge by."""

    value: float
    low: float
    high: float


def mean_of(values: Array, independent: float | None = None) -> Estimate:
    """Student's interval, over cells or over images.

    Cells that overlap are worth fewer than their number: `independent` says how many.
    """
    count = len(values) if independent is None else independent
    return _student(float(np.mean(values)), [(values, count)])


def mean_over_images_and_cells(values: Array, independent: float | None = None) -> Estimate:
    """For values (images, cells), allowing for other images and for other cells alike."""
    cells = values.shape[1] if independent is None else independent
    samples = [(values.mean(axis=1), float(len(values))), (values.mean(axis=0), cells)]
    return _student(float(np.mean(values)), samples)


def share_of(flags: Array, independent: float | None = None) -> Estimate:
    """Wilson's interval, which keeps a width when every cell gives the same answer."""
    count = len(flags) if independent is None else independent
    share, weight = float(np.mean(flags)), _quantile(np.inf) ** 2 / count
    centre = (share + weight / 2) / (1 + weight)
    reach = (weight * share * (1 - share) + weight**2 / 4) ** 0.5 / (1 + weight)
    return Estimate(share, max(centre - reach, 0.0), min(centre + reach, 1.0))


def mean_over_pairs(values: Array, weights: Array) -> Estimate:
    """Σ weights·values over a symmetric matrix of pairs, less the mean of all pairs.

    Pairs that share a feature are not independent, so the interval is from each feature's
    influence on the result.
    """
    count = len(values)
    others = 1 - np.eye(count)
    if not np.any(weights * others):
        return Estimate(0.0, -np.inf, np.inf)

    def influences(weights: Array) -> Array:
        shares = weights / weights.sum()
        mean = np.sum(shares * values)
        return np.asarray(mean + 2 * count * np.sum(shares * (values - mean), axis=1))

    return mean_of(influences(weights * others) - influences(others))


def independent_cells(overlaps: Array) -> float:
    """How many independent cells these are worth, if their values covary as `overlaps` says."""
    return float(min(np.mean(np.diag(overlaps)) / np.mean(overlaps), len(overlaps)))


def _student(mean: float, samples: list[tuple[Array, float]]) -> Estimate:
    """Each sample's variance of the mean is added, with Satterthwaite's degrees of freedom."""
    counts = np.array([count for _, count in samples])
    if counts.min() < 2 or not np.isfinite(mean):
        return Estimate(mean, -np.inf, np.inf)
    variances = np.array([np.var(values) / (count - 1) for values, count in samples])
    if not variances.any():
        return Estimate(mean, mean, mean)
    freedom = 1 / np.sum((variances / variances.sum()) ** 2 / (counts - 1))
    reach = _quantile(freedom) * float(np.sqrt(variances.sum()))
    return Estimate(mean, mean - reach, mean + reach)


def _quantile(freedom: float) -> float:
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))
