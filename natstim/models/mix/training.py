"""The schedule of a fit: double the shapes while that pays, then settle on ever larger batches."""

from collections.abc import Iterator
from itertools import count
from math import ceil, inf, log2

import numpy as np

from natstim.models.base import Job
from natstim.models.mix.em import Parameters
from natstim.models.mix.supply import Supply
from natstim.models.mix.symmetry import symmetry_of

# The first batch, in patches for each shape and dimension.
BATCH = 3.5
MIN_BATCH = 4096
BATCH_GROWTH = 1.04
ROUND_STEPS = 8
GROWING_ROUNDS = 2
# A batch's weight in the average is this many times its share of all patches so far.
RECENCY = 2.0
# From about this many dimensions on, most patches belong to a single component.
WELL_SEPARATED = 48


def train(supply: Supply, job: Job, max_rounds: int, tolerance: float) -> tuple[Parameters, bool]:
    """The mixture that did best on the held-back patches, and whether it had stopped gaining."""
    best, best_score = Parameters.single(symmetry_of(job.patch_size)), -inf
    for halvings in range(ceil(log2(job.number)), -1, -1):
        shapes = ceil(job.number / 2**halvings)
        job.progress(f"Growing {shapes} shapes", 0.2 * shapes / job.number)
        supply.rewind()
        grown = _rounds(best.split(shapes, job.rng), supply, job.rng, GROWING_ROUNDS)
        mixture = next(grown)
        if (score := mixture.score(supply.held_back)) <= best_score:
            break
        best, best_score, rounds = mixture, score, grown
    # In small patches the components overlap, so a round gains little even when much is left.
    size = job.patch_size**2 - 1
    least_gain = tolerance * size * min(1, size / WELL_SEPARATED)
    for number in range(max_rounds):
        job.progress(f"Settling {len(best.dofs)} shapes", 1 - 0.7 ** (number + 1))
        mixture = next(rounds)
        gain = mixture.score(supply.held_back) - best_score
        if gain > 0:
            best, best_score = mixture, best_score + gain
        if gain < least_gain:
            return best, True
    return best, False


def _rounds(
    mixture: Parameters, supply: Supply, rng: np.random.Generator, first: int
) -> Iterator[Parameters]:
    """The estimate after each round of EM, from round `first` on.

    Each step forgets the batches before it, which moves the shapes fastest but leaves them noisy.
    The estimate is made from the steps' average statistics, in which that noise cancels.
    """
    first_batch = max(BATCH * mixture.covariances[..., 0].size, MIN_BATCH)
    seen, average = 0, None
    for step in count(1):
        batch = int(min(first_batch * BATCH_GROWTH ** (step - 1), supply.distinct))
        statistics = mixture.expect(supply, batch, rng)
        mixture = mixture.maximise(statistics, batch, supply.distinct)
        seen += batch
        weight = min(RECENCY * batch / seen, 1) if batch < supply.distinct else 1
        average = (average or statistics).blend(1 - weight, statistics, weight)
        if step % ROUND_STEPS == 0 and step >= first * ROUND_STEPS:
            yield mixture.maximise(average, min(seen / 2, supply.distinct), supply.distinct)
