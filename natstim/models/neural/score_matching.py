"""Score matching for log p = −Σ_k √(ε + Σ_i v_ki s_i²) + constant, where s is linear in the data.

The cost is the mean of ½‖∇E‖² − ΔE, with E = −log p. It needs no normalising constant.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from natstim.common.arrays import Array


class Match(NamedTuple):
    """The cost, and its gradients with respect to what was passed in."""

    cost: float
    by_responses: Array
    by_pooling: Array
    by_squared_lengths: Array


def match_score(
    responses: Array,
    pooling: Array,
    epsilon: float,
    squared_lengths: Array,
    overlap: Callable[[Array], Array],
) -> Match:
    """The cost for responses (count, filters) and pooling weights (units, filters).

    `overlap` multiplies by the matrix of inner products between the filters, whose diagonal is
    `squared_lengths`. Filters that share a unit must be orthogonal, or ΔE would have cross terms.
    """
    count = len(responses)
    energies = responses**2
    inverse = 1 / np.sqrt(epsilon + energies @ pooling.T)
    cubed = inverse**2 * inverse
    gains, bends = inverse @ pooling, cubed @ pooling**2
    slopes = responses * gains
    curvature = (gains - energies * bends).mean(axis=0)
    by_slopes = overlap(slopes)
    cost = np.vecdot(slopes, by_slopes).mean() / 2 - curvature @ squared_lengths

    by_gains = by_slopes * responses - squared_lengths
    by_bends = energies * squared_lengths
    by_sums = -0.5 * cubed * (by_gains @ pooling.T + 3 * inverse**2 * (by_bends @ pooling.T**2))
    by_responses = by_slopes * gains + 2 * responses * (bends * squared_lengths + by_sums @ pooling)
    by_pooling = inverse.T @ by_gains + 2 * pooling * (cubed.T @ by_bends) + by_sums.T @ energies
    return Match(float(cost), by_responses / count, by_pooling / count, -curvature)
