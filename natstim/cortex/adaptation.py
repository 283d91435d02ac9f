"""Changes of gain, with the features held fixed."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import lfilter
from scipy.special import gammaln

from natstim.common.arrays import Array
from natstim.errors import InputError, check_range
from natstim.models import Model
from natstim.models.factorial import Factorial
from natstim.models.marginals import fit_marginals

MIN_PATCHES = 100


def adapt(model: Model, patches: ArrayLike) -> Factorial:
    """Refit a model's marginals, and keep its features.

    Parameters
    ----------
    model : Model
        An `ica` or `rnd` model, which is left as it was.
    patches : (count, size, size) array
        The adapter: 100 patches or more.

    Returns
    -------
    Model

    Examples
    --------
    >>> patches = natstim.Corpus.builtin().patches(size=4, count=5000)
    >>> ica = natstim.fit("ica", patches)
    >>> standard_responses(adapt(ica, 2 * patches), patches).shape
    (5000, 15)
    """
    model = _with_marginals(model)
    responses = model.responses(patches).astype(np.float32)
    if len(responses) < MIN_PATCHES or not responses.any(axis=0).all():
        raise InputError(f"Adapting takes {MIN_PATCHES} patches or more, that are not all blank.")
    spreads = np.sqrt(np.mean(responses**2, axis=0))
    exponents, scales = fit_marginals(responses / spreads, np.eye(len(spreads)))
    return replace(model, exponents=exponents, scales=scales * spreads)


def standard_responses(model: Model, patches: ArrayLike) -> Array:
    """Give responses in units of their marginals' standard deviations, which `adapt` changes.

    Parameters
    ----------
    model : Model
        An `ica` or `rnd` model.
    patches : (count, size, size) array

    Returns
    -------
    (count, features) array
    """
    model = _with_marginals(model)
    ratios = np.exp((gammaln(3 / model.exponents) - gammaln(1 / model.exponents)) / 2)
    return np.asarray(model.responses(patches) / (model.scales * ratios))


def divide_by_running_variance(responses: Array, memory: float = 10.0) -> Array:
    """Divide responses by the root of their mean square so far.

    Parameters
    ----------
    responses : (..., steps, features) array
    memory : float
        The time constant of forgetting, in steps. The mean starts at 1, and includes the present.

    Returns
    -------
    array of the same shape

    Examples
    --------
    >>> patches = natstim.Corpus.builtin().patches(size=4, count=5000)
    >>> ica = natstim.fit("ica", patches)
    >>> divide_by_running_variance(ica.responses(patches), memory=10).shape
    (5000, 15)
    """
    check_range("memory", memory, 1, 10**9)
    kept = 1 - 1 / memory
    start = np.full_like(responses[..., :1, :], kept, dtype=np.float64)
    variances, _ = lfilter([1 - kept], [1, -kept], np.square(responses), axis=-2, zi=start)
    return np.asarray(responses / np.sqrt(variances + 1e-12))


def _with_marginals(model: Model) -> Factorial:
    if not isinstance(model, Factorial):
        raise InputError(f"The {model.name} model has no marginals to adapt. Use ica or rnd.")
    return model
