"""Intervals and tests for counts of correct answers."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

CONFIDENCE = 0.95
STAR_LEVELS = (0.05, 0.01, 0.001)

Floats = NDArray[np.float64]


def binomial_interval(correct: ArrayLike, trials: ArrayLike) -> tuple[Floats, Floats]:
    """Clopper and Pearson's exact interval, as shares."""
    right = np.asarray(correct, float)
    wrong = np.asarray(trials) - right
    tail = (1 - CONFIDENCE) / 2
    low = np.where(right > 0, special.betaincinv(right, wrong + 1, tail), 0.0)
    high = np.where(wrong > 0, special.betaincinv(right + 1, wrong, 1 - tail), 1.0)
    return low, high


@lru_cache(maxsize=10_000)
def p_against_chance(correct: int, trials: int, chance: float) -> float:
    """Exact and two-sided: observers who prefer the model's texture also tell it apart.

    The sum over all counts that are no likelier than this one. scipy.stats has the same test,
    but takes longer to import than a report takes to do its statistics.
    """
    counts = np.arange(trials + 1)
    log_p = special.xlogy(counts, chance) + special.xlog1py(trials - counts, -chance)
    log_p -= np.log(trials + 1) + special.betaln(counts + 1, trials - counts + 1)
    return min(1.0, float(np.exp(log_p[log_p <= log_p[correct] + 1e-7]).sum()))


def p_above(correct: ArrayLike, trials: ArrayLike, level: Floats) -> Floats:
    """Exact and one-sided: how often a share of `level` gives at least this many."""
    return np.asarray(special.bdtrc(np.asarray(correct) - 1, np.asarray(trials), level))


def stars(p_value: float) -> str:
    return "*" * sum(p_value < level for level in STAR_LEVELS)


def influences(correct: Floats, trials: Floats) -> Floats:
    """How far each observer (a row) pulls the pooled share of each column."""
    total = trials.sum(axis=0)
    return np.asarray((correct - trials * correct.sum(axis=0) / total) / total)


def observer_test(estimate: float, influence: Floats, observers: int) -> tuple[float, float]:
    """The half-width of an estimate's interval over observers, and its p-value against 0.

    The standard error is the cluster-robust one. With equally many trials from each observer,
    this is Student's t-test on their scores, or on the differences within each.
    """
    if observers < 2:
        return np.nan, np.nan
    error = float(np.sqrt(np.sum(influence**2) * observers / (observers - 1)))
    if error < 1e-10:
        # Observers who all scored the same say nothing about how observers vary.
        return np.nan, np.nan
    quantile = special.stdtrit(observers - 1, (1 + CONFIDENCE) / 2)
    return float(quantile * error), float(2 * special.stdtr(observers - 1, -abs(estimate) / error))


def holm(p_values: ArrayLike) -> Floats:
    """Holm's correction for testing them all. NaN stays NaN and does not count."""
    raw = np.asarray(p_values, float)
    order = np.argsort(raw)[: np.isfinite(raw).sum()]
    adjusted = np.full_like(raw, np.nan)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
