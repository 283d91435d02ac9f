"""The review's methods: denoising with linear features or a Markov field as the prior."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from natstim.common.arrays import Array
from natstim.models import Features
from natstim.models.blocks import split_rows, spread
from natstim.models.neural.lasso import lasso
from natstim.models.neural.mrf import MarkovField
from natstim.models.neural.windows import add_windows, windows

TILE, SAMPLE_BANDS, SAMPLE_BAND = 160, 4, 32
CONTRAST_EXPONENT = 0.25
Denoiser = Callable[[Array], Array]
"""From a tile whose noise has variance 1 to its estimate."""


def denoise(image: Array, model: Features, method: str, progress: Callable[[float], None]) -> Array:
    """Estimate an image whose noise has variance 1."""
    denoiser = _least_risky(partial(METHODS[method], model), _sample(image), model)
    return _by_tiles(denoiser, image, 2 * model.patch_size, progress)


def _basis(model: Features, scale: float) -> Array:
    return scale * model.basis.reshape(len(model.unmixing), -1)


def _shrinkage(model: Features, scale: float) -> Denoiser:
    """The joint MAP of each patch's coefficients, under a Laplacian prior."""
    basis = _basis(model, scale).astype(np.float32)
    solve = lasso(basis, np.sqrt(2), tolerance=0.05)

    def clean(rows: Array) -> Array:
        # The prior is wider where contrast is higher. Scaling a patch up does just that.
        widths = np.maximum(np.mean(rows**2, axis=1, keepdims=True), 1) ** CONTRAST_EXPONENT
        return np.asarray(solve(rows * widths) @ basis / widths)

    return _sliding(clean, model.patch_size)


def _wiener(model: Features, scale: float) -> Denoiser:
    _, spreads, axes = np.linalg.svd(_basis(model, scale), full_matrices=False)
    gains = axes.T * (spreads**2 / (spreads**2 + 1)) @ axes
    return _sliding(lambda rows: rows @ gains.astype(np.float32), model.patch_size)


def _threshold(model: Features, scale: float) -> Denoiser:
    """Principal components are kept if above 2.7 times the noise, the usual hard threshold."""
    axes = np.linalg.svd(_basis(model, 1), full_matrices=False).Vh.astype(np.float32)

    def clean(rows: Array) -> Array:
        parts = rows @ axes.T
        return np.asarray(np.where(np.abs(parts) > 2.7, parts, 0) @ axes)

    return _sliding(clean, model.patch_size)


def _field(model: MarkovField, scale: float) -> Denoiser:
    """The MAP of the whole tile."""

    def clean(tile: Array) -> Array:
        # Filters reach an image's edge only with their own rims, and would leave it noisy.
        rim = model.patch_size - 1
        noisy = np.pad(tile, rim, mode="symmetric")

        def cost(flat: Array) -> tuple[float, Array]:
            image = flat.reshape(noisy.shape)
            energy, slopes = model.energy((image / scale).astype(np.float32))
            return np.sum((image - noisy) ** 2) / 2 + energy, (
                image - noisy + slopes / scale
            ).ravel()

        found = minimize(
            cost, noisy.ravel(), jac=True, method="L-BFGS-B", options={"ftol": 1e-5, "maxcor": 4}
        )
        return np.asarray(found.x).reshape(noisy.shape)[rim:-rim, rim:-rim]

    return clean


METHODS: dict[str, Callable[..., Denoiser]] = {
    "shrinkage": _shrinkage,
    "mrf": _field,
    "wiener": _wiener,
    "threshold": _threshold,
}


def _sliding(clean: Callable[[Array], Array], size: int) -> Denoiser:
    """Clean every patch but for its mean, and average where they overlap."""

    def denoiser(tile: Array) -> Array:
        rows = windows(tile, size)
        means = rows.mean(axis=1, keepdims=True)
        cleaned = means + np.concatenate([clean(block) for block in split_rows(rows - means)])
        covers = (np.convolve(np.ones(side - size + 1), np.ones(size)) for side in tile.shape)
        return np.asarray(add_windows(cleaned, size, tile.shape) / np.outer(*covers))

    return denoiser


def _least_risky(make: Callable[[float], Denoiser], sample: Array, model: Features) -> Denoiser:
    """The scale of the prior at which Stein's unbiased estimate of the squared error is least."""
    nudge = 0.2 * np.random.default_rng(0).choice(np.array([-1, 1], np.float32), sample.shape)

    def risk(log_scale: float) -> float:
        estimate, nudged = spread(make(2.0**log_scale), [sample, sample + nudge])
        divergence = np.vdot(nudge, nudged - estimate) / np.mean(nudge**2)
        return float(np.sum((estimate - sample) ** 2) + 2 * divergence)

    # The search is about the scale at which the model's responses have their usual variance of 1.
    filters = model.filters.reshape(len(model.unmixing), -1)
    responses = windows(sample + nudge, model.patch_size) @ filters.T
    middle = np.log2(np.mean(responses**2)) / 2
    found = minimize_scalar(risk, bounds=(middle - 5, middle + 3), options={"xatol": 0.15})
    return make(2.0**found.x)


def _sample(image: Array) -> Array:
    """A small image, made of pieces from all over a large one."""
    kept = []
    for side in image.shape:
        band = min(side, SAMPLE_BAND)
        starts = np.linspace(0, side - band, SAMPLE_BANDS).astype(int)
        kept.append(np.unique(starts[:, None] + np.arange(band)))
    return np.asarray(image[np.ix_(*kept)])


def _by_tiles(
    denoiser: Denoiser, image: Array, margin: int, progress: Callable[[float], None]
) -> Array:
    """Overlapping tiles keep memory small, whatever the image's size."""
    result = np.empty_like(image)

    def clean(corner: tuple[int, int]) -> None:
        row, column = corner
        top, left = max(row - margin, 0), max(column - margin, 0)
        tile = denoiser(image[top : row + TILE + margin, left : column + TILE + margin])
        result[row : row + TILE, column : column + TILE] = tile[row - top :, column - left :][
            :TILE, :TILE
        ]

    for row in range(0, len(image), TILE):
        progress(row / len(image))
        spread(clean, [(row, column) for column in range(0, image.shape[1], TILE)])
    return result
