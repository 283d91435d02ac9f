"""Any model as a scikit-learn estimator, on rows of pixels."""

from math import isqrt
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from natstim import models
from natstim.common.arrays import Array
from natstim.errors import InputError
from natstim.images import Corpus
from natstim.models.blocks import all_cores
from natstim.models.fitting import check_options
from natstim.models.mixtures import Mixture


class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Use a model with scikit-learn's pipelines, searches and cross-validation.

    A row is the pixels of one square patch, in reading order. Each row's own mean is ignored.
    The estimator has only the methods that its model allows: `transform` and `inverse_transform`
    for features; `score_samples`, `score` and `sample` for a density; `predict` and
    `predict_proba` for a mixture.

    Parameters
    ----------
    model : str
        A model's name, such as "pca", "ica" or "mec16".
    random_state : int, numpy.random.RandomState or None
        The seed of the fit, and by default of `sample`.
    **options
        The model's own options, as for `natstim.fit`. Searches can set them like any parameter.

    Attributes
    ----------
    model_ : Model
        The fitted model.
    mean_ : ndarray, (pixels,)
        The mean row, which is subtracted before the model sees any.
    components_ : ndarray, (features, pixels)
        The filters of a model that has linear features.

    Examples
    --------
    >>> rows = natstim.Corpus.builtin().patches(8, 20_000).reshape(-1, 64)
    >>> natstim.Estimator("ica", components=36).fit_transform(rows).shape
    (20000, 36)
    """

    def __init__(self, model: str = "pca", *, random_state: Any = 0, **options: Any) -> None:
        self.model = model
        self.random_state = random_state
        self._options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the parameters, the model's options among them."""
        return {"model": self.model, "random_state": self.random_state} | self._options

    def set_params(self, **params: Any) -> Self:
        """Set parameters or options. `fit` refuses an option that the model does not have."""
        self.model = params.pop("model", self.model)
        self.random_state = params.pop("random_state", self.random_state)
        self._options = self._options | params
        return self

    def fit(self, X: Any, y: object = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array_like, (count, size * size), or Corpus
            A corpus needs the option `patch_size`. Models that learn from sequences or from
            whole images can be fitted only to a corpus.
        y : ignored
        """
        seed = _seed(self.random_state)
        if isinstance(X, Corpus):
            model = models.fit(self.model, X, seed, **self._options)
            mean = np.zeros(model.patch_size**2)
            validate_data(self, mean[None])
        else:
            if (data := self._kind.fitted_to) != "patches":
                raise InputError(
                    f"{self.model} learns from {data}, not from rows. Fit it to a corpus: "
                    f"Estimator({self.model!r}, patch_size=8).fit(corpus)."
                )
            check_options(self.model, self._options)
            rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
            mean = rows.mean(axis=0)
            model = models.fit(self.model, self._as_patches(rows - mean), seed, **self._options)
        self.model_, self.mean_ = model, mean
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Give each feature's response to each row.

        Parameters
        ----------
        X : array_like, (count, pixels)

        Returns
        -------
        ndarray, (count, features)
        """
        patches = self._patches(X)
        return self.model_.responses(patches)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Rebuild rows from their responses.

        Parameters
        ----------
        X : array_like, (count, features)

        Returns
        -------
        ndarray, (count, pixels)
            A row's own mean cannot be rebuilt, so each has that of `mean_`.
        """
        check_is_fitted(self)
        responses, basis = check_array(X), self.model_.basis
        if responses.shape[1] != len(basis):
            raise InputError(f"Give {len(basis)} responses a row, not {responses.shape[1]}.")
        rows: Array = responses @ basis.reshape(len(basis), -1) + self.mean_
        return rows

    def score_samples(self, X: ArrayLike) -> Array:
        """Give each row's log density.

        Parameters
        ----------
        X : array_like, (count, pixels)

        Returns
        -------
        ndarray, (count,)
            In nats, over the pixels − 1 dimensions that a row's mean leaves.
        """
        patches = self._patches(X)
        with all_cores():
            return self.model_.log_density(patches)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Give the mean of `score_samples`, which a search then maximises.

        Parameters
        ----------
        X : array_like, (count, pixels)
        y : ignored

        Returns
        -------
        float
            In nats per row.
        """
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Array:
        """Draw rows from the density.

        Parameters
        ----------
        n_samples : int
        random_state : int or numpy.random.RandomState, optional
            By default, the estimator's own.

        Returns
        -------
        ndarray, (n_samples, pixels)
            With `mean_` added.
        """
        check_is_fitted(self)
        seed = _seed(self.random_state if random_state is None else random_state)
        rows: Array = self.model_.sample(n_samples, seed).reshape(n_samples, -1) + self.mean_
        return rows

    def predict_proba(self, X: ArrayLike) -> Array:
        """Give each row's posterior over the mixture's components.

        Parameters
        ----------
        X : array_like, (count, pixels)

        Returns
        -------
        ndarray, (count, components)
            Each row sums to 1.
        """
        patches = self._patches(X)
        assert isinstance(self.model_, Mixture)
        with all_cores():
            return self.model_.posteriors(patches)

    def predict(self, X: ArrayLike) -> Array:
        """Give each row's most probable component.

        Parameters
        ----------
        X : array_like, (count, pixels)

        Returns
        -------
        ndarray of int, (count,)
            Counted from 0.
        """
        labels: Array = self.predict_proba(X).argmax(axis=1)
        return labels

    @property
    def components_(self) -> Array:
        if not isinstance(self.model_, models.Features):
            raise AttributeError(f"The {self.model} model has no linear features.")
        return self.model_.filters.reshape(-1, len(self.mean_))

    @property
    def _n_features_out(self) -> int:
        # scikit-learn probes attributes with hasattr, which tolerates only AttributeError.
        try:
            return len(self.model_.basis)
        except InputError as error:
            raise AttributeError(str(error)) from None

    @property
    def _kind(self) -> type[models.Model]:
        return models.model_class(self.model)

    def _patches(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self._as_patches(validate_data(self, X, dtype=np.float64, reset=False) - self.mean_)

    def _as_patches(self, rows: Array) -> Array:
        size = isqrt(rows.shape[1])
        if size < 2 or size**2 != rows.shape[1]:
            raise InputError(
                "A row must hold the pixels of a square patch, such as 64 for 8×8, "
                f"not {rows.shape[1]} feature(s)."
            )
        return rows.reshape(-1, size, size)

    def _has_responses(self) -> bool:
        return self._kind.responses is not models.Model.responses

    def _has_linear_features(self) -> bool:
        return issubclass(self._kind, models.Features)

    def _has_density(self) -> bool:
        if hasattr(self, "model_") and self.model_.name == self.model:
            return self.model_.has_density
        return issubclass(self._kind, models.Density)

    def _is_mixture(self) -> bool:
        return issubclass(self._kind, Mixture)


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


# These are not decorators, since scikit-learn wraps `transform` as the class is made.
for _allows, _methods in {
    Estimator._has_responses: ("transform", "fit_transform"),
    Estimator._has_linear_features: ("inverse_transform",),
    Estimator._has_density: ("score_samples", "score", "sample"),
    Estimator._is_mixture: ("predict_proba", "predict"),
}.items():
    for _method in _methods:
        setattr(Estimator, _method, available_if(_allows)(getattr(Estimator, _method)))
