"""The fitted mixture: its density, its samples and its shuffle."""

from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from natstim.common.arrays import Array, check_whole
from natstim.errors import InputError, check_range
from natstim.images import Corpus
from natstim.models.base import Job, Shuffle
from natstim.models.blocks import join_blocks
from natstim.models.catalogue import MODELS
from natstim.models.coordinates import check_patches
from natstim.models.mix.components import BLOCK_ROWS, Components
from natstim.models.mix.supply import PatchStream, Supply
from natstim.models.mix.symmetry import POSES, Symmetry, symmetry_of
from natstim.models.mix.training import train
from natstim.models.mixtures import Grouping, Mixture, draw_components, log_sum_exp
from natstim.models.whitening import symmetric_power

MIN_PATCHES = 100
# In all the shapes' matrices together. A fit holds a dozen copies of them.
MAX_ENTRIES = 2**24


@MODELS.register("mixK")
class StudentMixture(Mixture, Shuffle):
    """A soft mixture of up to K Student-t shapes, each in the eight poses of a square."""

    numbers = range(1, 1025)
    usual_numbers = (64, 256)
    max_patch_size = 16
    version = 3
    exact_shuffle = True

    whiteners: Array
    """(K, D-1, D-1), each the symmetric inverse square root of its shape's scale matrix."""
    dofs: Array
    weights: Array
    """(8, K). Poses have weights of their own, since the world is not the same upside down."""

    @classmethod
    def training_data(cls, corpus: Corpus, size: int, count: int, seed: int) -> PatchStream:
        """As many patches as the fit can use, whatever `count` is."""
        return PatchStream(partial(corpus.patches, size), size)

    @classmethod
    def prepare(cls, data: Any) -> tuple[Any, int]:
        if isinstance(data, PatchStream):
            return data, data.size
        patches = check_patches(data)
        if len(patches) < MIN_PATCHES:
            raise InputError(f"A mixture needs {MIN_PATCHES} patches or more, not {len(patches)}.")
        return patches, patches.shape[-1]

    @classmethod
    def learn(
        cls,
        data: Array | PatchStream,
        job: Job,
        *,
        max_iterations: int = 20,
        tolerance: float = 2e-3,
    ) -> Self:
        check_whole("max_iterations", max_iterations, 1, 1000)
        check_range("tolerance", tolerance, 1e-5, 1)
        if job.number > (most := MAX_ENTRIES // (job.patch_size**2 - 1) ** 2):
            raise InputError(f"At patch size {job.patch_size}, the largest mixture is mix{most}.")
        supply = Supply(data, job.rng)
        mixture, converged = train(supply, job, max_iterations, tolerance)
        synthesis = mixture.symmetry.waves.T * supply.scales
        return cls(
            whiteners=symmetric_power(synthesis @ mixture.covariances @ synthesis.T, -0.5),
            dofs=mixture.dofs,
            weights=mixture.weights,
            converged=converged,
        )

    @property
    def _symmetry(self) -> Symmetry:
        return symmetry_of(self.patch_size)

    @cached_property
    def _components(self) -> Components:
        halves = self._symmetry.waves @ self.whiteners
        return Components(self._symmetry, halves @ halves.mT, self.dofs, self.weights, np.float64)

    @cached_property
    def _colourings(self) -> Array:
        return np.linalg.inv(self.whiteners)

    @cached_property
    def _poses(self) -> Array:
        """(8, D-1, D-1): orthogonal matrices that put rows of coordinates in each pose."""
        poses: Array = self._symmetry.posed(self._symmetry.waves.T) @ self._symmetry.waves
        return poses

    def _log_joint(self, coordinates: Array) -> Array:
        return self._components.log_joint(coordinates @ self._symmetry.waves.T)[0]

    def _log_components(self, coordinates: Array) -> Array:
        logs = self._log_joint(coordinates).reshape(POSES, len(self.dofs), len(coordinates))
        return log_sum_exp(logs, axis=0).T

    def _log_density(self, coordinates: Array) -> Array:
        return join_blocks(
            lambda block: log_sum_exp(self._log_joint(block), axis=0), coordinates, BLOCK_ROWS
        )

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        components = rng.choice(self.weights.size, count, p=self.weights.ravel())
        poses, shapes = np.divmod(components, len(self.dofs))
        dofs = self.dofs[shapes, None]
        whitened = rng.standard_normal((count, self.dimensions)) * np.sqrt(
            dofs / rng.chisquare(dofs)
        )
        posed = Grouping(shapes).transform(whitened, self._colourings)
        return Grouping(poses).transform(posed, self._poses.mT)

    def _shuffle(self, coordinates: Array, rng: np.random.Generator) -> Array:
        return self._shuffles(coordinates, 1, rng)[0]

    def _shuffles(self, coordinates: Array, count: int, rng: np.random.Generator) -> list[Array]:
        components = join_blocks(
            lambda block: draw_components(self._log_joint(block[:, :-1]), block[:, -1]),
            np.column_stack([coordinates, rng.random(len(coordinates))]),
            BLOCK_ROWS,
        )
        poses, shapes = map(Grouping, np.divmod(components, len(self.dofs)))
        posed = poses.transform(coordinates, self._poses)
        return [
            poses.transform(
                shapes.permute_within(posed, self.whiteners, self._colourings, rng), self._poses.mT
            )
            for _ in range(count)
        ]
