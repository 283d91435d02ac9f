"""The basis of independent component analysis, which `ica` and `lp` share."""

import numpy as np

from natstim.common.arrays import Array
from natstim.models.base import Job
from natstim.models.marginals import fit_marginals
from natstim.models.orthogonal import Objective, Solution, explore, minimise

# Rounds the marginals' cusp at zero, where the slope would be infinite.
SMOOTHING = 0.04
LIKELIHOOD_EFFORT = 0.3
# Enough for the marginals that guide the search; the model's own are fitted to all the data.
MARGINAL_SAMPLE = 20_000


def log_cosh(responses: Array) -> tuple[float, Array]:
    """The objective that FastICA minimises."""
    slopes = np.tanh(responses)
    # log cosh s = |s| - log(1 + |tanh s|), which cannot overflow.
    factors = np.abs(slopes).ravel()
    factors += 1
    # Logs are slow, so they are taken of products of 32.
    rest = len(factors) % 32
    logs = np.log(factors[rest:].reshape(32, -1).prod(axis=0)).sum() + np.log(factors[:rest]).sum()
    return float(np.abs(responses).sum()) - float(logs), slopes


def marginal_cost(exponents: Array, scales: Array) -> Objective:
    """Minus the log likelihood under exponential-power marginals, but for a constant."""
    powers = (exponents / 2 - 1).astype(np.float32)
    weights = (scales**-exponents).astype(np.float32)
    slope_weights = (exponents * weights).astype(np.float32)

    def objective(responses: Array) -> tuple[float, Array]:
        squares = np.square(responses)
        squares += SMOOTHING
        work = np.log(squares)
        work *= powers
        np.exp(work, out=work)
        squares *= work
        work *= responses
        work *= slope_weights
        return float((squares @ weights).sum()), work

    return objective


def most_likely_rotation(whitened: Array, job: Job, max_iterations: int) -> Solution:
    """Sparse directions by log cosh, then maximum likelihood under the marginals found there."""
    sparse = explore(
        log_cosh, whitened, job.rng, progress=lambda stage, share: job.progress(stage, share / 2)
    )
    return minimise(
        marginal_cost(*fit_marginals(whitened[:: len(whitened) // MARGINAL_SAMPLE + 1], sparse)),
        whitened,
        job.rng,
        start=sparse,
        effort=LIKELIHOOD_EFFORT,
        max_iterations=max_iterations,
        progress=lambda _, share: job.progress("Maximising the likelihood", (1 + share) / 2),
    )
