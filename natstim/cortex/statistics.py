"""Statistics of responses (count, features)."""

import numpy as np

from natstim.common.arrays import Array

GAUSSIAN_LOG_COSH = 0.374567


def kurtosis(responses: Array) -> Array:
    """Measure each feature's excess kurtosis.

    Parameters
    ----------
    responses : (count, features) array

    Returns
    -------
    (features,) array
        0 for a Gaussian, and higher when sparser.

    Examples
    --------
    >>> patches = natstim.Corpus.builtin().patches(size=4, count=5000)
    >>> ica = natstim.fit("ica", patches)
    >>> kurtosis(ica.responses(patches)).shape
    (15,)
    """
    return np.asarray(((_standardise(responses) ** 2) ** 2).mean(axis=0) - 3)


def log_cosh(responses: Array) -> Array:
    """Measure each feature's mean log cosh at unit variance.

    Parameters
    ----------
    responses : (count, features) array

    Returns
    -------
    (features,) array
        0.375 for a Gaussian, and lower when sparser.

    Examples
    --------
    >>> patches = natstim.Corpus.builtin().patches(size=4, count=5000)
    >>> ica = natstim.fit("ica", patches)
    >>> log_cosh(ica.responses(patches)).shape
    (15,)
    """
    standard = _standardise(responses)
    return np.asarray(np.logaddexp(standard, -standard).mean(axis=0) - np.log(2))


def energy_correlations(responses: Array) -> Array:
    """Correlate the squared responses of every two features.

    Parameters
    ----------
    responses : (count, features) array

    Returns
    -------
    (features, features) array

    Examples
    --------
    >>> patches = natstim.Corpus.builtin().patches(size=4, count=5000)
    >>> ica = natstim.fit("ica", patches)
    >>> energy_correlations(ica.responses(patches)).shape
    (15, 15)
    """
    return np.asarray(np.corrcoef(responses**2, rowvar=False))


def off_diagonal(matrix: Array) -> Array:
    return np.asarray(matrix[~np.eye(len(matrix), dtype=bool)])


def correlation(first: Array, second: Array) -> Array:
    """Between each column of `first` and the same column of `second`."""
    return np.asarray((_standardise(first) * _standardise(second)).mean(axis=0))


def _standardise(responses: Array) -> Array:
    return np.asarray((responses - responses.mean(axis=0)) / responses.std(axis=0))
