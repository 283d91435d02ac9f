"""A mixture model as a prior for noisy patches.

An elliptical component is a Gaussian of one shape whose variance is itself random. With that
variance on a grid of levels, the model is a mixture of Gaussians, and so is the model plus noise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import softmax

from natstim.common.arrays import Array
from natstim.models.blocks import join_blocks
from natstim.models.coordinates import to_patches
from natstim.models.mec import EllipticalMixture
from natstim.models.mix.components import BLOCK_ROWS
from natstim.models.mix.model import StudentMixture
from natstim.models.mix.symmetry import POSES, symmetry_of
from natstim.models.mixtures import Grouping

Elliptical = StudentMixture | EllipticalMixture

# The ratio of neighbouring levels, and the lowest as a share of the noise's variance.
LEVEL_STEP = 3.0
LOWEST_LEVEL = 0.004
# Weights are fitted to the image by this many steps of EM, and keep this share of the model's own.
ADAPTATION_STEPS = 10
MODEL_SHARE = 0.2
SAMPLE_PATCHES = 1024
# The pairs of shape and level that compete for a patch. More gain under 0.01 dB.
CANDIDATES = 96
# Processors are slow at the subnormal numbers that lower logs would give.
_LEAST_LOG = -40


class Shapes:
    """Each component's covariance at a mean variance of 1, by its principal axes."""

    def __init__(self, model: Elliptical) -> None:
        self._model = model
        self.size = model.patch_size
        self.symmetry = symmetry_of(self.size)
        waves = to_patches(self.symmetry.waves).reshape(model.dimensions, -1)
        halves = self.symmetry.waves @ model.whiteners
        precisions, self.axes = np.linalg.eigh(halves @ halves.mT)
        self._own_levels = np.mean(1 / precisions, axis=1, keepdims=True)
        self.variances = 1 / precisions / self._own_levels
        self.cosines = waves.T.astype(np.float32)
        """From pixels to cosine coefficients."""
        self.patterns = (waves.T @ self.axes).astype(np.float32)
        """(K, D, D-1): each shape's axes, over pixels."""
        self.pixel_orders = (self.symmetry.posed(waves.T) @ waves).argmax(axis=1)
        """(8, D): the order of a patch's pixels that puts it in each pose."""
        weights = np.broadcast_to(model.weights, (POSES, len(precisions)))
        self.pose_weights = weights / weights.sum(axis=0)
        self._weights = weights.sum(axis=0)[:, None] / weights.sum()

    def weights(self, levels: Array) -> Array:
        """(K, levels): the model's own, for levels of variance that are evenly spaced in log."""
        model, ratios = self._model, levels / self._own_levels
        if isinstance(model, StudentMixture):
            logs = -model.dofs[:, None] / 2 * (np.log(ratios) + 1 / ratios)
        else:
            radii = np.sqrt(model.dimensions * ratios) / model.gamma_scales[:, None]
            logs = model.gamma_shapes[:, None] * np.log(radii) - radii
        # No level is ruled out, since an image may be unlike the corpus.
        shares = softmax(logs, axis=1) + 1e-3
        weights: Array = self._weights * shares / shares.sum(axis=1, keepdims=True)
        return weights


class _Gaussians:
    """Pairs of shape and level, plus noise, each in eight poses."""

    def __init__(
        self, shapes: Shapes, numbers: Array, levels: Array, log_weights: Array, noise: float
    ) -> None:
        variances = levels[:, None] * shapes.variances[numbers] + noise
        axes = shapes.axes.astype(np.float32)[numbers]
        self._shapes = shapes
        self._forms = shapes.symmetry.pack(
            axes * (-0.5 / variances[:, None]).astype(np.float32) @ axes.mT
        )
        constants = log_weights - np.log(variances).sum(axis=1) / 2
        self._constants = (np.log(shapes.pose_weights[:, numbers]) + constants).astype(np.float32)

    def log_joint(self, rows: Array) -> Array:
        """(8, pairs, rows), up to a constant."""
        logs = self._shapes.symmetry.quadratic_forms(self._forms, rows @ self._shapes.cosines)
        logs += self._constants[..., None]
        return logs


@dataclass(frozen=True)
class ImagePrior:
    """The shapes, with weights that suit one image."""

    shapes: Shapes
    levels: Array
    weights: Array
    """(K, levels)."""
    candidates: tuple[Array, ...]
    """The shape and the level of each pair that is worth trying."""

    @classmethod
    def fitted(cls, shapes: Shapes, image: Array, noise: float) -> Self:
        """Fit the weights to an image whose noise has this variance."""
        rows = sample_patches(image, shapes.size)
        lowest = LOWEST_LEVEL * noise
        span = max(float(np.ptp(image)) ** 2, noise) / lowest
        levels = lowest * LEVEL_STEP ** np.arange(np.log(span) / np.log(LEVEL_STEP) + 1)
        grid = len(shapes.axes), len(levels)
        numbers, steps = np.indices(grid).reshape(2, -1)
        everything = _Gaussians(shapes, numbers, levels[steps], np.zeros(len(steps)), noise)

        def likelihoods_of(block: Array) -> Array:
            odds: Array = _odds(everything.log_joint(block), (0, 1)).sum(axis=0).T
            return odds

        likelihoods = join_blocks(likelihoods_of, rows, BLOCK_ROWS).astype(np.float64)
        # The image's unit is the one under which the model finds it most likely.
        units = np.geomspace(levels[0], 1000 * levels[-1], 2 * len(levels) + 12)
        own = np.array([shapes.weights(levels / unit).ravel() for unit in units])
        weights = start = own[np.log(likelihoods @ own.T).sum(axis=0).argmax()]
        for _ in range(ADAPTATION_STEPS):
            shares = weights * (1 / (likelihoods @ weights) @ likelihoods) / len(rows)
            weights = (1 - MODEL_SHARE) * shares + MODEL_SHARE * start
        best = np.argsort(-weights, kind="stable")[:CANDIDATES]
        # Strong contrast is rare, and would be lost without a candidate at its level.
        table = weights.reshape(grid)
        tops = np.ravel_multi_index((table.argmax(axis=0), np.arange(len(levels))), grid)
        return cls(shapes, levels, table, np.unravel_index(np.union1d(best, tops), grid))


@dataclass(frozen=True)
class PatchEstimator:
    """Estimates patches whose noise has the variance `noise`."""

    prior: ImagePrior
    noise: float

    def choose(self, rows: Array) -> tuple[Array, Array]:
        """Each patch's most probable pose and shape."""

        def best(block: Array) -> Array:
            chosen: Array = self._candidates.log_joint(block).reshape(-1, len(block)).argmax(axis=0)
            return chosen

        numbers = self.prior.candidates[0]
        poses, pairs = np.divmod(join_blocks(best, rows, BLOCK_ROWS), len(numbers))
        return poses, numbers[pairs]

    def estimate(self, posed: Array, numbers: Array) -> tuple[Array, Array]:
        """Each pixel's posterior mean given its patch's shape, and about how precise that is."""
        gains, forms, constants = self._by_level
        means, variances = np.empty_like(posed), np.empty_like(posed)
        for number, members in Grouping(numbers):
            patterns = self.prior.shapes.patterns[number]
            parts = posed[members] @ patterns
            odds = _odds(parts**2 @ forms[number].T + constants[number], 1)
            gain = odds / odds.sum(axis=1, keepdims=True) @ gains[number]
            means[members] = (gain * parts) @ patterns.T
            variances[members] = gain @ (patterns**2).T
        # The model says nothing of a patch's own mean, which keeps its noise.
        return means + posed.mean(axis=1, keepdims=True), 1 / (variances + 1 / posed.shape[1])

    @cached_property
    def _candidates(self) -> _Gaussians:
        prior = self.prior
        numbers, steps = prior.candidates
        log_weights = np.log(prior.weights[numbers, steps])
        return _Gaussians(prior.shapes, numbers, prior.levels[steps], log_weights, self.noise)

    @cached_property
    def _by_level(self) -> list[Array]:
        """Wiener gains, and the terms of each level's log posterior, on a grid twice as fine."""
        coarse = np.log(self.prior.levels)
        fine = np.linspace(coarse[0], coarse[-1], 2 * len(coarse) - 1)
        log_weights = [np.interp(fine, coarse, np.log(row)) for row in self.prior.weights]
        variances = np.exp(fine)[:, None] * self.prior.shapes.variances[:, None] + self.noise
        constants = log_weights - np.log(variances).sum(axis=2) / 2
        tables = 1 - self.noise / variances, -0.5 / variances, constants
        return [table.astype(np.float32) for table in tables]


def sample_patches(image: Array, size: int) -> Array:
    """(count, D), from the same random places at every call."""
    patches = sliding_window_view(image, (size, size))
    places = np.random.default_rng(0).integers(patches.shape[:2], size=(SAMPLE_PATCHES, 2))
    return np.asarray(patches[*places.T]).reshape(SAMPLE_PATCHES, -1)


def _odds(logs: Array, axis: int | tuple[int, ...]) -> Array:
    odds: Array = np.exp(np.maximum(logs - logs.max(axis=axis, keepdims=True), _LEAST_LOG))
    return odds
