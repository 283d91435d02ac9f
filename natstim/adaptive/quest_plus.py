"""QUEST+ (Watson 2017): the level whose answer is expected to say most about the observer."""

import copy
import math
from typing import Self

import numpy as np

from natstim.common.arrays import Array

THRESHOLDS = 61
MARGIN = 0.25
"""How far beyond the levels the threshold may lie, as a share of their range."""
SPREADS = np.geomspace(0.03, 0.6, 11)
"""Standard deviations of the psychometric function, as shares of that range."""
LAPSE_RATES = np.array([0.005, 0.02, 0.04, 0.06])
_NEGLIGIBLE = -600.0
"""Smaller log probabilities would become subnormal numbers, which are slow."""


class QuestPlus:
    """A posterior over a grid of observers, with a flat prior.

    Parameters
    ----------
    p_correct : array of shape (levels, observers)
        Each observer's probability of a correct answer at each level, between 0 and 1 exclusive.
    thresholds : array of shape (observers,)
        Each observer's threshold.
    """

    def __init__(self, p_correct: Array, thresholds: Array) -> None:
        self._thresholds = thresholds
        self._log_likelihoods = np.log([1 - p_correct, p_correct])
        self._tables = np.concatenate([p_correct, _entropy(p_correct)])
        self._log_posterior = np.zeros(len(thresholds))

    @classmethod
    def over(cls, positions: Array, chance: float) -> Self:
        """Cumulative Gaussians along an axis on which higher is easier."""
        low, span = positions.min(), np.ptp(positions)
        means = low + span * np.linspace(-MARGIN, 1 + MARGIN, THRESHOLDS)
        z = (positions[:, None, None] - means[:, None]) / (span * SPREADS)
        # Not SciPy's, which would double the logger's memory and start-up time.
        rise = np.vectorize(math.erfc)(-z / math.sqrt(2)) / 2
        p_correct = chance + (1 - chance - LAPSE_RATES) * rise[..., None]
        thresholds = means.repeat(len(SPREADS) * len(LAPSE_RATES))
        return cls(p_correct.reshape(len(positions), -1), thresholds)

    def fresh(self) -> Self:
        """One with no answers yet, which shares this one's tables."""
        other = copy.copy(self)
        other._log_posterior = np.zeros_like(self._log_posterior)
        return other

    def next_level(self) -> int:
        """The least expected entropy is the most mutual information, which is one product."""
        p_correct, noise = (self._tables @ self._posterior()).reshape(2, -1)
        return int(np.argmax(_entropy(p_correct) - noise))

    def record(self, level: int, correct: bool) -> None:
        self._log_posterior += self._log_likelihoods[int(correct), level]

    def estimate(self) -> float | None:
        """The threshold's posterior mean; None before the first answer."""
        return float(self._posterior() @ self._thresholds) if self._log_posterior.any() else None

    def _posterior(self) -> Array:
        weights = np.exp(np.maximum(self._log_posterior - self._log_posterior.max(), _NEGLIGIBLE))
        posterior: Array = weights / weights.sum()
        return posterior


def _entropy(p: Array) -> Array:
    entropy: Array = -p * np.log(p) - (1 - p) * np.log1p(-p)
    return entropy
