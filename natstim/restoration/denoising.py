"""Removing white Gaussian noise from an image, with a model of natural images as the prior."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.fft import dct

from natstim.common.arrays import Array
from natstim.common.progress import Progress, silent
from natstim.errors import InputError, check_choice
from natstim.images.stored import MAX_PIXELS
from natstim.models import Features, Model
from natstim.models.blocks import all_cores
from natstim.models.coordinates import to_coordinates
from natstim.models.neural.mrf import MarkovField
from natstim.models.whitening import second_moments
from natstim.restoration import epll, feature_priors, similar_patches
from natstim.restoration.scale_mixture import Elliptical, Shapes

METHODS = ("epll", *feature_priors.METHODS)
MIN_NOISE_WINDOWS = 1000


def denoise(
    image: ArrayLike,
    model: Model,
    noise: float | None = None,
    method: str | None = None,
    progress: Progress = silent,
    *,
    missing: ArrayLike | None = None,
) -> Array:
    """Remove white Gaussian noise from an image, and fill in its missing pixels.

    The prior's scale is chosen from the image itself, so the units of neither matter.

    Parameters
    ----------
    image : (rows, columns) or (rows, columns, 3) array
    model : Model
        The prior. `mix64` at a patch size of 8 is the usual one.
    noise : float, optional
        The noise's standard deviation, in the image's units. Estimated if left out.
    method : {"epll", "shrinkage", "mrf", "wiener", "threshold"}, optional
        By default "epll" for a mixture, "mrf" for an `mrf` and "shrinkage" for other features.
        "wiener" and "threshold" are controls that use only the covariance.
    progress : callable, optional
        Called with the stage and the share of it that is done.
    missing : (rows, columns) array of bool, optional
        True where a pixel is unknown. Such pixels may hold anything, NaN too. Needs a mixture.

    Returns
    -------
    array of float, of the image's shape
        With `noise=0`, the known pixels are unchanged.

    Examples
    --------
    >>> prior = natstim.fit("mix4", natstim.Corpus.builtin(), patch_size=4, count=5000)
    >>> rng = np.random.default_rng(0)
    >>> clean = np.tile(np.linspace(0, 255, 32), (32, 1))
    >>> noisy, scratches = rng.normal(clean, 25), rng.random(clean.shape) < 0.1
    >>> estimate = denoise(noisy, prior, noise=25)
    >>> whole = denoise(clean * ~scratches, prior, noise=0, missing=scratches)
    """
    method = check_method(method or _usual_method(model), missing is not None)
    _check_prior(model, method)
    array, mask = _check_image(image, missing, model.patch_size)
    noise = estimate_noise(array, missing) if noise is None else noise
    if not 0 <= noise < np.inf:
        raise InputError(f"The noise must be a standard deviation of 0 or more, not {noise}.")
    channels, turn = _channels(array)
    # Below this, there is nothing to remove at single precision.
    noisy = noise > 1e-5 * np.ptp(channels)
    with all_cores():
        for number, channel in enumerate(channels):
            which = f" channel {number + 1}" if len(channels) > 1 else ""
            if isinstance(model, Elliptical) and mask.any():
                report = partial(progress, f"Filling in{which}")
                channel[:] = epll.fill(channel, mask, noise, Shapes(model), report)
            if noisy:
                report = partial(progress, f"Denoising{which}")
                mean = channel.mean()
                scaled = ((channel - mean) / noise).astype(np.float32)
                if isinstance(model, Elliptical):
                    cleaned = epll.denoise(scaled, Shapes(model), report)
                    # The two estimates err differently, so their mean beats either.
                    cleaned = (cleaned + similar_patches.denoise(scaled, cleaned)) / 2
                elif isinstance(model, Features):
                    cleaned = feature_priors.denoise(scaled, model, method, report)
                channel[:] = mean + noise * cleaned.astype(np.float64)
    result: Array = np.tensordot(channels, turn, (0, 0))
    if not noisy:
        result = np.where(mask[..., None], result, array)
    return result.reshape(np.shape(image))


def check_method(method: str, fills: bool) -> str:
    check_choice("denoising method", method, METHODS)
    if fills and method != "epll":
        raise InputError(f"Only a mixture, such as mix64, fills in pixels; {method} does not.")
    return method


def usual_prior(method: str) -> tuple[str, int]:
    """The model and patch size that suit a method."""
    return {"epll": ("mix64", 8), "mrf": ("mrf", 5)}.get(method, ("ica", 8))


def _usual_method(model: Model) -> str:
    if isinstance(model, Features):
        return "mrf" if isinstance(model, MarkovField) else "shrinkage"
    return "epll"


def _check_prior(model: Model, method: str) -> None:
    if _usual_method(model) != (method if method in ("epll", "mrf") else "shrinkage") or (
        not isinstance(model, Features | Elliptical)
    ):
        wanted = {"epll": "a mixture, such as mix64", "mrf": "an mrf model"}.get(
            method, "a model with features, such as ica"
        )
        raise InputError(f"The method {method} needs {wanted}, not {model.name}.")
    if (
        isinstance(model, Features)
        and method != "mrf"
        and np.linalg.matrix_rank(model.unmixing) < model.dimensions
    ):
        raise InputError(
            f"This {model.name} model is reduced by PCA, and would blur the image. "
            f"Fit it with all {model.dimensions} components."
        )


def estimate_noise(image: ArrayLike, missing: ArrayLike | None = None) -> float:
    """Estimate the noise from the weakest directions of an image's smoothest patches.

    Fine texture passes for noise, so in a clean and busy image this is too high.

    Parameters
    ----------
    image : (rows, columns) or (rows, columns, 3) array
    missing : (rows, columns) array of bool, optional
        True at pixels to leave out.

    Returns
    -------
    float
        A standard deviation, in the image's units.
    """
    array, mask = _check_image(image, missing, 5)
    grey = _channels(array)[0][0]
    stride = max(1, round(np.sqrt(grey.size / 200_000)))
    patches = sliding_window_view(grey, (5, 5))[::stride, ::stride].reshape(-1, 5, 5)
    whole = ~sliding_window_view(mask, (5, 5))[::stride, ::stride].any(axis=(2, 3)).ravel()
    # Clipped highlights and blank margins have lost their noise.
    inside = ((patches > grey.min()) & (patches < grey.max())).all(axis=(1, 2))
    blank = ~(np.ptp(patches, axis=1).all(axis=1) & np.ptp(patches, axis=2).all(axis=1))
    coordinates = to_coordinates(patches[whole & inside & ~blank])
    if len(coordinates) < MIN_NOISE_WINDOWS:
        raise InputError(
            "This image is too small or too flat to estimate its noise. Give the noise."
        )
    parts = coordinates @ np.linalg.eigh(second_moments(coordinates)).eigenvectors
    # Choosing patches by their strong directions leaves the noise in the weak ones unbiased.
    weak, strong = np.mean(parts[:, :8] ** 2, axis=1), np.mean(parts[:, 8:] ** 2, axis=1)
    variance, least = weak.mean(), np.quantile(strong, 0.1)
    for _ in range(5):
        variance = weak[strong <= max(1.5 * variance, least)].mean()
    return float(np.sqrt(variance))


def psnr(clean: ArrayLike, estimate: ArrayLike, peak: float = 255) -> float:
    """Give the peak signal-to-noise ratio of an estimate.

    Parameters
    ----------
    clean, estimate : array_like
        Images of one shape.
    peak : float
        The value of white.

    Returns
    -------
    float
        In dB.

    Examples
    --------
    >>> psnr([0, 0], [1, 1], peak=10)
    20.0
    """
    error = np.asarray(clean, float) - np.asarray(estimate, float)
    return float(10 * np.log10(peak**2 / np.mean(error**2)))


def _check_image(image: ArrayLike, missing: ArrayLike | None, size: int) -> tuple[Array, Array]:
    """The image as (rows, columns, channels), with its mean in each missing pixel; and the mask."""
    array = np.asarray(image)
    if (
        array.dtype.kind not in "fiu"
        or array.ndim not in (2, 3)
        or array.shape[2:] not in ((), (1,), (3,))
    ):
        raise InputError(
            "An image is real numbers, (rows, columns) or (rows, columns, 3), "
            f"not {array.dtype} {array.shape}."
        )
    rows, columns = array.shape[:2]
    if min(rows, columns) < size or rows * columns > MAX_PIXELS:
        raise InputError(
            f"The image is {rows}×{columns}. It must be at least {size} pixels a side, "
            f"and at most {MAX_PIXELS:,} in all."
        )
    array = np.atleast_3d(array)
    mask = np.zeros((rows, columns), bool) if missing is None else np.asarray(missing) != 0
    if mask.shape != (rows, columns):
        raise InputError(f"The mask's shape is {mask.shape}, and the image is {rows}×{columns}.")
    if mask.all():
        raise InputError("The mask marks every pixel as missing.")
    if mask.any():
        array = np.where(mask[..., None], array[~mask].mean(axis=0, dtype=np.float64), array)
    if not np.isfinite(array).all():
        raise InputError("The image holds NaN or infinite pixels.")
    return array, mask


def _channels(array: Array) -> tuple[Array, Array]:
    """(channels, rows, columns): grey and colour differences, in which white noise stays white."""
    if (array == array[..., :1]).all():
        # Grey saved as colour has one noise, not three.
        return array[None, ..., 0].astype(np.float64), np.ones((1, array.shape[2]))
    turn = dct(np.eye(array.shape[2]), axis=0, norm="ortho")
    return np.tensordot(turn, array, (1, 2)), turn
