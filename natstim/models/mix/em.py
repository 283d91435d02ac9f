"""The two steps of EM for the mixture, on one batch of patches."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np
from scipy.special import digamma

from natstim.common.arrays import Array
from natstim.models.blocks import MAX_THREADS, join_blocks, split_rows, spread
from natstim.models.mix.components import BLOCK_ROWS, Components
from natstim.models.mix.supply import Supply
from natstim.models.mix.symmetry import POSES, Symmetry
from natstim.models.mixtures import Grouping, log_sum_exp
from natstim.models.radial import gamma_shape

FIRST_DOF = 4.0
NUDGE = 0.3
# Below 1, since rare shapes are the extreme ones, and gain more from a copy than their weight says.
SPLIT_POWER = 0.6
MIN_DOF, MAX_DOF = 1.0, 200.0
# A responsibility below this is rounded at random to this or to zero, which keeps its mean and
# leaves a handful of components to update for each patch.
LEAST_RESPONSIBILITY = 0.1
# Each shape leans on the one that it was split from, as if that had this many members a dimension.
PRIOR = 0.4
# And more so when there are no fresh patches to come, which would undo its overfitting.
SCARCITY_PRIOR = 4.0
# No direction gets less variance than this, so that flat or repeated patches cannot give a spike.
MIN_VARIANCE = 4e-7


@dataclass(frozen=True)
class Statistics:
    """Sums over patches, weighted by responsibility. u is a patch's hidden inverse variance."""

    counts: Array
    """(8, K)."""
    u: Array
    log_u: Array
    scatters: Array
    """(K, n, n): of u y yᵀ, where y is the patch in the component's pose."""

    def blend(self, own: float, other: Self, others: float) -> Self:
        mine, theirs = vars(self), vars(other)
        return replace(self, **{key: own * mine[key] + others * theirs[key] for key in mine})


@dataclass(frozen=True)
class Parameters:
    symmetry: Symmetry
    covariances: Array
    parents: Array
    dofs: Array
    weights: Array

    @classmethod
    def single(cls, symmetry: Symmetry) -> Self:
        identity = np.eye(len(symmetry.waves))[None]
        return cls(
            symmetry, identity, identity, np.array([FIRST_DOF]), np.full((POSES, 1), 1 / POSES)
        )

    @cached_property
    def components(self) -> Components:
        precisions = join_blocks(np.linalg.inv, self.covariances, 16)
        return Components(self.symmetry, precisions, self.dofs, self.weights, np.float32)

    def score(self, coefficients: Array) -> float:
        components = self.components
        logs = join_blocks(
            lambda block: log_sum_exp(components.log_joint(block)[0], axis=0),
            coefficients,
            BLOCK_ROWS,
        )
        return float(logs.mean(dtype=np.float64))

    def split(self, count: int, rng: np.random.Generator) -> Self:
        """Copy shapes until there are `count`, heavy ones most, and nudge all of them apart."""
        claims = self.weights.sum(axis=0) ** SPLIT_POWER
        copies = np.ones(len(claims), dtype=int)
        for _ in range(count - len(claims)):
            copies[np.argmax(claims / copies)] += 1
        sources = np.repeat(np.arange(len(claims)), copies)
        parents = self.covariances[sources]
        size = parents.shape[1]
        nudges = np.eye(size) + NUDGE / np.sqrt(size) * rng.standard_normal(parents.shape)
        factors = np.linalg.cholesky(parents) @ nudges
        weights = (self.weights / copies)[:, sources]
        return type(self)(self.symmetry, factors @ factors.mT, parents, self.dofs[sources], weights)

    def expect(self, supply: Supply, batch: int, rng: np.random.Generator) -> Statistics:
        """The statistics of the next `batch` patches, per patch."""
        components, mean = self.components, None
        chunks = supply.chunks(batch, max(4096, 32 * len(self.dofs)))
        while group := list(islice(chunks, MAX_THREADS)):
            jobs = list(zip(group, rng.spawn(len(group)), strict=True))
            for sums in spread(lambda job: self._sums(components, *job), jobs):
                mean = (mean or sums).blend(1 if mean else 0, sums, 1 / batch)
        assert mean is not None
        return mean

    def _sums(self, components: Components, chunk: Array, rng: np.random.Generator) -> Statistics:
        count, size = len(self.dofs), chunk.shape[1]
        found = [
            _responsibilities(components, block, number * BLOCK_ROWS, rng)
            for number, block in enumerate(split_rows(chunk, BLOCK_ROWS))
        ]
        component, row, weight, distance = (
            np.concatenate(each) for each in zip(*found, strict=True)
        )
        pose, shape = np.divmod(component, count)
        u = ((self.dofs + size) / self.dofs)[shape] / distance
        half = (self.dofs + size) / 2
        log_u = np.log(u) + (digamma(half) - np.log(half))[shape]
        posed = self.symmetry.in_poses(chunk, row, pose)
        posed *= np.sqrt(weight * u).astype(np.float32)[:, None]
        scatters = np.zeros((count, size, size), dtype=np.float32)
        for label, pairs in Grouping(shape):
            points = posed.take(pairs, axis=0)
            scatters[label] = points.T @ points
        return Statistics(
            np.bincount(component, weight, POSES * count).reshape(POSES, count),
            np.bincount(shape, weight * u, count),
            np.bincount(shape, weight * log_u, count),
            scatters,
        )

    def maximise(self, average: Statistics, evidence: float, distinct: float) -> Self:
        """From statistics per patch that are worth `evidence` of the `distinct` patches."""
        size = self.covariances.shape[1]
        prior = size * (PRIOR / evidence + SCARCITY_PRIOR / distinct)
        shares = average.counts.sum(axis=0)
        # The mean of u is left free (parameter-expanded EM), which converges much sooner.
        total = shares + prior
        mean_u = (average.u + prior) / total
        prior_log_u = digamma(self.dofs / 2) - np.log(self.dofs / 2)
        mean_log_u = (average.log_u + prior * prior_log_u) / total
        dofs = np.clip(2 * gamma_shape(np.log(mean_u) - mean_log_u), MIN_DOF, MAX_DOF)
        # The parent lends its shape, at the child's own scale.
        log_ratios = np.log(
            np.einsum("kii->ki", self.covariances) / np.einsum("kii->ki", self.parents)
        )
        lent = prior * np.exp(log_ratios.mean(axis=1))
        covariances = average.scatters + lent[:, None, None] * self.parents
        covariances /= (total * mean_u)[:, None, None]
        # Single precision leaves errors in proportion to the trace, so the floor follows it.
        floors = MIN_VARIANCE * (1 + np.einsum("kii->k", covariances))
        covariances += floors[:, None, None] * np.eye(size)
        weights = average.counts + 1 / evidence
        return replace(self, covariances=covariances, dofs=dofs, weights=weights / weights.sum())


def _responsibilities(
    components: Components, block: Array, offset: int, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """The pairs of component and row that count, with their weights and distances."""
    odds, distances = components.log_joint(block)
    odds -= odds.max(axis=0)
    # Processors are slow at the subnormal numbers that lower values would give.
    np.maximum(odds, -30, out=odds)
    np.exp(odds, out=odds)
    totals = odds.sum(axis=0)
    thresholds = LEAST_RESPONSIBILITY * totals * (1 - rng.random(len(block), dtype=np.float32))
    kept = np.flatnonzero(odds >= thresholds)
    component, row = np.divmod(kept, len(block))
    responsibilities: Array = odds.take(kept)
    responsibilities /= totals[row]
    weights = np.maximum(responsibilities, LEAST_RESPONSIBILITY)
    return component, row + offset, weights, distances.take(kept)
