"""Filters and the pooling of their squares, both learnt by score matching."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from natstim.common.arrays import Array
from natstim.models.base import Job
from natstim.models.catalogue import MODELS
from natstim.models.neural.descent import MAX_ITERATIONS, descend
from natstim.models.neural.pooling import Pooled
from natstim.models.neural.reduction import level_contrast, reduce_and_whiten
from natstim.models.neural.score_matching import match_score
from natstim.models.orthogonal import random_rotation

EPSILON = 0.1
# Some units lose all their weights. Those below this share of the largest weight are dropped.
UNUSED = 0.02


@MODELS.register("two-layer")
class TwoLayer(Pooled):
    """log p = −Σ_k √(ε + Σ_i weights_ki s_i²) + a constant that is not known."""

    version = 2

    weights: Array

    @classmethod
    def learn(
        cls,
        coordinates: Array,
        job: Job,
        *,
        components: int | None = None,
        max_iterations: int = MAX_ITERATIONS,
    ) -> Self:
        whitener, whitened = reduce_and_whiten(coordinates, components)
        count = len(whitener)

        def gradient(parameters: Sequence[Array], batch: Array) -> tuple[float, list[Array]]:
            cost, (by_rotation, by_weights) = two_layer_cost(parameters, batch)
            # Only the part along the orthogonal matrices can be followed.
            moments = by_rotation @ parameters[0].T
            return cost, [(moments - moments.T) @ parameters[0], by_weights]

        start = np.eye(count) + job.rng.uniform(0, 1 / count, (count, count))
        (rotation, weights), converged = descend(
            gradient,
            [random_rotation(count, job.rng), start],
            # Otherwise the faintest patches rule the cost, and the filters become gratings.
            level_contrast(whitened),
            project=lambda rotation, weights: [_orthogonal(rotation), weights.clip(0, 1)],
            # The weights drift slowly, and those near 0 settle only at a very low rate.
            rate=0.45 / count**0.5,
            steps_per_round=250,
            final_halvings=9,
            batch=512,
            max_iterations=max_iterations,
            rng=job.rng,
            stage="Matching scores",
            progress=job.progress,
        )
        used = weights.max(axis=1) >= UNUSED * weights.max()
        return cls(unmixing=rotation @ whitener, weights=weights[used], converged=converged)

    @property
    def pooling(self) -> Array:
        return self.weights


def two_layer_cost(parameters: Sequence[Array], whitened: Array) -> tuple[float, list[Array]]:
    """The score-matching cost of an orthogonal first layer, and its gradients."""
    rotation, weights = parameters
    lengths = np.ones(len(rotation), rotation.dtype)
    match = match_score(whitened @ rotation.T, weights, EPSILON, lengths, lambda slopes: slopes)
    return match.cost, [match.by_responses.T @ whitened, match.by_pooling]


def _orthogonal(matrix: Array) -> Array:
    """Newton's iteration for the nearest orthogonal matrix; a small step needs few turns."""
    for _ in range(3):
        matrix = 1.5 * matrix - 0.5 * matrix @ matrix.T @ matrix
    return matrix
