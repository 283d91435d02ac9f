"""The one way in which any model is fitted."""

import inspect
import warnings
from annotationlib import Format
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from natstim.common.arrays import Array, check_seed
from natstim.common.progress import Progress, silent
from natstim.errors import InputError, check_choice
from natstim.images import Corpus
from natstim.models.base import Job, Model
from natstim.models.blocks import all_cores
from natstim.models.catalogue import resolve
from natstim.models.coordinates import check_patch_size, to_coordinates
from natstim.models.whitening import second_moments

TRAINING_COUNT = 64_000
MAX_MEAN_PATCH = 0.004
"""Squared length after whitening. At this, the mean of a texture's 64 tiles gives a d′ of 0.5."""
_MEAN_PATCH_VALUES = 2**21


class ConvergenceWarning(UserWarning):
    """A fit stopped at its limit while it was still improving."""


def fit(name: str, data: Any, seed: int = 0, progress: Progress = silent, **options: Any) -> Model:
    """Fit a model to patches, or to a corpus.

    Parameters
    ----------
    name : str
        Such as "ica", "lp" or "mec16".
    data : array_like, (count, size, size), or Corpus
        Log luminance, with a mean patch of zero, as `Corpus.patches` gives it. A model that learns
        from sequences takes (count, steps, size, size).
    seed : int
        The same data and seed give the same model.
    progress : callable, optional
        Called with what is being done, and the share of it that is complete.
    **options
        The model's own, such as `components` or `max_iterations`. A corpus also needs
        `patch_size`, and takes `count`, the number of patches to draw (64,000 by default).

    Returns
    -------
    Model

    Warns
    -----
    ConvergenceWarning
        If the fit stopped at its limit. The model's `converged` is then false.

    Examples
    --------
    >>> natstim.fit("l2", natstim.Corpus.builtin(), patch_size=3, count=5000)
    <l2 model of 3×3 patches>
    """
    kind, number = resolve(name)
    seed = check_seed(seed)
    corpus_digest = ""
    if isinstance(data, Corpus):
        if "patch_size" not in options:
            raise InputError("To fit to a corpus, give the size too: patch_size=8, for instance.")
        size = check_patch_size(options.pop("patch_size"))
        corpus_digest = data.digest
        data = kind.training_data(data, size, options.pop("count", TRAINING_COUNT), seed)
    check_options(name, options)
    with all_cores():
        prepared, size = kind.prepare(data)
        if size > kind.max_patch_size:
            raise InputError(f"{name} takes patch sizes up to {kind.max_patch_size}, not {size}.")
        if isinstance(data, np.ndarray | list) and kind.can_make_stimuli():
            _check_centred(np.asarray(data))
        job = Job(np.random.default_rng(seed), size, number, progress)
        model: Model = kind.learn(prepared, job, **options)
    model = replace(
        model,
        name=name,
        patch_size=model.patch_size or size,
        seed=seed,
        corpus_digest=corpus_digest,
    )
    if not model.converged:
        warnings.warn(
            f"The {name} fit stopped at its limit before it converged, and the model records "
            "that. Raise the limit.",
            ConvergenceWarning,
            stacklevel=2,
        )
    progress(f"Fitted {name}", 1.0)
    return model


def get_option_defaults(model_class: type[Model]) -> dict[str, Any]:
    """Return the keyword-only parameters of `model_class.learn`, with their defaults."""
    # A plug-in's annotations may name imports that exist only under TYPE_CHECKING.
    signature = inspect.signature(model_class.learn, annotation_format=Format.STRING)
    return {
        name: parameter.default
        for name, parameter in signature.parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    }


def check_options(name: str, options: Mapping[str, object]) -> None:
    defaults = get_option_defaults(resolve(name)[0])
    for option, value in options.items():
        check_choice(f"{name} option", option, defaults)
        if isinstance(defaults[option], Real) and not isinstance(value, Real | np.bool_):
            raise InputError(f"The {name} option {option} must be a number, not {value!r:.60}.")


def _check_centred(patches: Array) -> None:
    """Models take the mean patch to be zero. Another would vanish from their textures."""
    patches = patches.reshape(-1, *patches.shape[-2:])
    coordinates = to_coordinates(patches[:: 1 + patches.size // _MEAN_PATCH_VALUES].astype(float))
    count, dimensions = coordinates.shape
    mean = coordinates.mean(axis=0)
    length = mean @ np.linalg.pinv(second_moments(coordinates), hermitian=True) @ mean
    # By chance, count × length is chi-squared. This is six of its standard deviations up.
    by_chance = (dimensions + 6 * np.sqrt(2 * dimensions) + 6) / count
    # Flat patches have nothing but rounding errors, and those are alike.
    is_rounding = np.abs(mean).max() <= 1e-12 * np.abs(patches).max()
    if length > MAX_MEAN_PATCH + by_chance and not is_rounding:
        raise InputError(
            "These patches have a mean patch that is not zero. Models leave it out, so it would "
            "give their textures away. Subtract it first: patches = patches - patches.mean(axis=0)"
        )
