"""How many observers it takes to tell a cell from chance."""

from math import ceil, sqrt
from statistics import NormalDist

SIGNIFICANCE = 0.05
POWER = 0.8


def observers_needed(share_correct: float, chance: float, trials_each: int) -> int | None:
    """For a two-sided test of the pooled trials, by the normal approximation to the binomial.

    None if the share is not above chance.
    """
    if share_correct <= chance:
        return None
    quantile = NormalDist().inv_cdf
    margin = quantile(1 - SIGNIFICANCE / 2) * sqrt(chance * (1 - chance))
    margin += quantile(POWER) * sqrt(share_correct * (1 - share_correct))
    return ceil((margin / (share_correct - chance)) ** 2 / trials_each)
