"""Sparse coding with more atoms than dimensions."""

from collections.abc import Callable, Sequence
from functools import cached_property
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from natstim.common.arrays import Array, check_whole
from natstim.errors import InputError, check_range
from natstim.models.base import Features, Job
from natstim.models.blocks import all_cores, join_blocks
from natstim.models.catalogue import MODELS
from natstim.models.coordinates import check_patches, to_coordinates
from natstim.models.neural.descent import MAX_ITERATIONS, descend
from natstim.models.neural.lasso import lasso
from natstim.models.neural.reduction import (
    across_rows,
    level_contrast,
    reduce_and_whiten,
    unit_rows,
)

MAX_ATOMS = 4096
LEARNING_STEPS = 8


@MODELS.register("sparse")
class SparseCode(Features):
    """Responses are the s that minimise ½‖z − s·dictionary‖² + penalty·‖s‖₁, for whitened z.

    `basis` holds the atoms. `filters` give each atom's drive before the atoms compete.
    """

    version = 2

    whitener: Array
    dictionary: Array
    """(atoms, components), in whitened space; each atom has length 1."""
    penalty: float

    @classmethod
    def learn(
        cls,
        coordinates: Array,
        job: Job,
        *,
        components: int | None = None,
        atoms: int | None = None,
        penalty: float = 1.2,
        max_iterations: int = MAX_ITERATIONS,
    ) -> Self:
        if not isinstance(penalty, Real):
            raise InputError(f"penalty must be a number, not {penalty!r:.60}.")
        check_range("penalty", penalty, 0.01, 3)
        whitener, whitened = reduce_and_whiten(coordinates, components)
        atoms = check_whole("atoms", 2 * len(whitener) if atoms is None else atoms, 1, MAX_ATOMS)

        def gradient(parameters: Sequence[Array], batch: Array) -> tuple[float, list[Array]]:
            codes = lasso(parameters[0], penalty, max_steps=LEARNING_STEPS)(batch)
            cost, (slopes,) = coding_cost(parameters[0], batch, codes, penalty)
            return cost, [across_rows(slopes, parameters[0])]

        # At their own contrast, a few extreme patches would each capture an atom.
        (dictionary,), converged = descend(
            gradient,
            [job.rng.standard_normal((atoms, len(whitener)))],
            level_contrast(whitened),
            project=lambda rows: [unit_rows(rows)],
            rate=0.25 / len(whitener) ** 0.5,
            batch=384,
            max_iterations=max_iterations,
            rng=job.rng,
            stage="Learning atoms",
            progress=job.progress,
        )
        return cls(
            unmixing=dictionary @ whitener,
            whitener=whitener,
            dictionary=dictionary,
            penalty=float(penalty),
            converged=converged,
        )

    @cached_property
    def mixing(self) -> Array:
        return np.asarray(self.dictionary @ np.linalg.pinv(self.whitener).T)

    def responses(self, patches: ArrayLike) -> Array:
        checked = check_patches(patches, self.patch_size)
        with all_cores():
            return join_blocks(lambda block: self._analyse(to_coordinates(block)), checked)

    @cached_property
    def _solve(self) -> Callable[[Array], Array]:
        return lasso(self.dictionary, self.penalty)

    def _analyse(self, coordinates: Array) -> Array:
        return self._solve(coordinates @ self.whitener.T).astype(np.float64)


def coding_cost(
    dictionary: Array, whitened: Array, codes: Array, penalty: float
) -> tuple[float, list[Array]]:
    """The mean cost and its gradient. At the best codes, their own change adds nothing to it."""
    errors = codes @ dictionary - whitened
    cost = np.sum(errors**2) / 2 + penalty * np.abs(codes).sum()
    return float(cost) / len(codes), [codes.T @ errors / len(codes)]
