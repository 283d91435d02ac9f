"""What every model shares, and the three things that a model may do.

A model is a frozen dataclass whose fields are arrays, numbers or strings, which is all it takes
to be saved and loaded. It supplies only its mathematics, over non-DC coordinates; input checks,
seeding and the change of coordinates happen here.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Literal, NoReturn, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike

from natstim.common.arrays import Array, Seed, check_whole, random_generator
from natstim.common.progress import Progress, silent
from natstim.errors import InputError
from natstim.images import MAX_VALUES, Corpus
from natstim.models.blocks import join_blocks
from natstim.models.coordinates import MAX_PATCH_SIZE, check_patches, to_coordinates, to_patches
from natstim.models.matching import DensityMatcher
from natstim.models.model_file import write_model_file


@dataclass(frozen=True)
class Job:
    """What `learn` is told besides its data."""

    rng: np.random.Generator
    patch_size: int
    number: int = 0
    """The K of a family such as mecK."""
    progress: Progress = silent


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
class _Record:
    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)


class Model(_Record, ABC):
    """A fitted model of patches, from `natstim.fit`, `natstim.load` or `natstim.import_samples`.

    `has_density` and `has_shuffle` say what it can do. Asking for more raises `InputError`.

    Attributes
    ----------
    name : str
    patch_size : int
        The side of a patch, in pixels.
    converged : bool
        False if the fit stopped at its limit.

    Examples
    --------
    >>> patches = natstim.Corpus.builtin().patches(size=3, count=5000)
    >>> model = natstim.fit("l2", patches)
    >>> model.log_density(patches).shape, model.shuffle(patches[:64]).shape
    ((5000,), (64, 3, 3))
    """

    fitted_to: ClassVar[Literal["patches", "sequences", "images"]] = "patches"
    version: ClassVar[int] = 1
    """Raise it when `learn` starts to give other results, so that cached fits are made anew."""
    max_patch_size: ClassVar[int] = MAX_PATCH_SIZE
    numbers: ClassVar[range] = range(0)
    """For a family, registered as "nameK": the K that are allowed."""
    usual_numbers: ClassVar[tuple[int, ...]] = ()
    """For a family: the K that lists of models show."""
    exact_shuffle: ClassVar[bool] = False
    """Whether `shuffle` is known to leave the model's own samples distributed as they were."""
    shuffles_each_alone: ClassVar[bool] = False
    """Whether what `shuffle` makes of a patch is independent of the other patches."""
    imported: ClassVar[bool] = False
    """Whether the model is known only by its samples."""

    # `fit` fills in the first four.
    name: str = ""
    patch_size: int = 0
    seed: int = 0
    corpus_digest: str = ""
    """Of the photographs to which it was fitted; empty if they are not known."""
    converged: bool = True

    learn: ClassVar[Callable[..., Any]]
    """A class method `(data, job, *, option=default, ...)` that returns the fitted model."""

    @classmethod
    def training_data(cls, corpus: Corpus, size: int, count: int, seed: int) -> Any:
        """What to hand to `fit` in order to learn from a corpus."""
        return corpus.patches(size, count, seed)

    @classmethod
    def prepare(cls, data: Any) -> tuple[Any, int]:
        """Check what `fit` was given. Returns what `learn` gets, and the patch size.

        Patches become (count, D-1) coordinates, and sequences (count, steps, D-1).
        """
        leading = ("count", "steps") if cls.fitted_to == "sequences" else ("count",)
        patches = check_patches(data, leading=leading)
        if not patches.size:
            raise InputError("There are no patches to fit.")
        return to_coordinates(patches), patches.shape[-1]

    @property
    def dimensions(self) -> int:
        return self.patch_size**2 - 1

    @property
    def reduced(self) -> bool:
        """Whether PCA has dropped some of the dimensions."""
        return False

    @property
    def has_density(self) -> bool:
        return isinstance(self, Density) and not self.reduced

    @property
    def has_shuffle(self) -> bool:
        return isinstance(self, Shuffle) and not self.reduced

    @classmethod
    def can_make_stimuli(cls) -> bool:
        """Whether the model, fitted at full size, has a shuffle or a density to match."""
        return issubclass(cls, Shuffle | Density)

    def log_density(self, patches: ArrayLike) -> Array:
        """Score patches.

        Parameters
        ----------
        patches : array_like, (count, size, size)
            Log luminance. Each patch's mean is ignored.

        Returns
        -------
        ndarray, (count,)
            In nats, over the size² − 1 orthonormal coordinates that the mean leaves.
        """
        if not isinstance(self, Density) or self.reduced:
            self._lacks("normalised density")
        return join_blocks(
            lambda block: self._log_density(to_coordinates(block)),
            check_patches(patches, self.patch_size),
        )

    def sample(self, count: int, seed: Seed = 0) -> Array:
        """Draw patches from the model.

        Parameters
        ----------
        count : int
        seed : int or numpy.random.Generator

        Returns
        -------
        ndarray, (count, size, size)
            Log luminance. Each patch has mean 0.
        """
        if not isinstance(self, Density) or self.reduced:
            self._lacks("normalised density to sample from")
        count = check_whole("The count", count, 1, MAX_VALUES // self.patch_size**2)
        return to_patches(self._sample(count, random_generator(seed)))

    def shuffle(self, patches: ArrayLike, seed: Seed = 0) -> Array:
        """Make a set of patches that the model cannot tell from the given one.

        A density with no shuffle replaces each patch by a sample of the same log density.

        Parameters
        ----------
        patches : array_like, (count, size, size)
            Log luminance. They are shuffled as one set.
        seed : int or numpy.random.Generator

        Returns
        -------
        ndarray, (count, size, size)
            Each patch has mean 0.
        """
        if not isinstance(self, Shuffle):
            return self.shuffles(patches, 1, seed)[0]
        return to_patches(self._shuffle(self._to_shuffle(patches), random_generator(seed)))

    def shuffles(self, patches: ArrayLike, count: int, seed: Seed = 0) -> list[Array]:
        """Make `count` such sets for one trial.

        If the patches are the model's own samples, nothing singles them out among the sets. For
        that, a mixture draws each patch's component from its posterior, once for all the sets.
        """
        coordinates, rng = self._to_shuffle(patches), random_generator(seed)
        if isinstance(self, Shuffle):
            sets = self._shuffles(coordinates, count, rng)
        else:
            assert isinstance(self, Density)
            sets = self._matcher.matches(coordinates, count, rng)
        return [to_patches(each) for each in sets]

    @property
    def filters(self) -> Array:
        """(count, size, size): a feature's response is its filter's dot product with a patch."""
        self._lacks("features")

    @property
    def basis(self) -> Array:
        """(count, size, size): the pattern that each feature stands for."""
        self._lacks("features")

    def responses(self, patches: ArrayLike) -> Array:
        """Give each feature's response to each patch.

        Parameters
        ----------
        patches : array_like, (count, size, size)
            Log luminance. Each patch's mean is ignored.

        Returns
        -------
        ndarray, (count, features)
        """
        self._lacks("features")

    def parameters(self) -> dict[str, Array]:
        # Where the parameters came from does not change what they are.
        names = (field.name for field in fields(self) if field.name != "corpus_digest")
        return {name: np.asarray(getattr(self, name)) for name in names}

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the parameters. It survives saving and loading."""
        digest = hashlib.sha256()
        for name, value in sorted(self.parameters().items()):
            digest.update(f"{name} {value.dtype.str} {value.shape}".encode())
            digest.update(value.tobytes())
        return digest.hexdigest()

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write the model to a file that `natstim.load` and `--models` read.

        Parameters
        ----------
        path : str or path
            A .npz file.
        overwrite : bool
            Whether to replace a file that exists.
        """
        about = {
            "digest": self.digest,
            "algorithm": self.version,
            "corpus": self.corpus_digest,
            "imported": self.imported,
        }
        write_model_file(Path(path), self.parameters(), about, overwrite)

    def __getstate__(self) -> dict[str, Any]:
        """For another process. What a model has cached may be large, or not picklable."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        state = "" if self.converged else ", not converged"
        return f"<{self.name} model of {self.patch_size}×{self.patch_size} patches{state}>"

    def _coordinates(self, patches: ArrayLike) -> Array:
        return to_coordinates(check_patches(patches, self.patch_size))

    def _to_shuffle(self, patches: ArrayLike) -> Array:
        if not self.can_make_stimuli() or self.reduced:
            self._lacks("shuffle or density, so it cannot make a stimulus")
        coordinates = self._coordinates(patches)
        if not len(coordinates):
            raise InputError("There are no patches to shuffle.")
        return coordinates

    def _lacks(self, what: str) -> NoReturn:
        if self.reduced and isinstance(self, Density | Shuffle):
            raise InputError(
                f"This {self.name} model is reduced by PCA and has no {what}: it ignores fine "
                "detail, and its blur would give it away. Fit it without `components`."
            )
        raise InputError(f"The {self.name} model has no {what}.")


class Density(Model):
    """A normalised density."""

    @abstractmethod
    def _log_density(self, coordinates: Array) -> Array: ...

    @abstractmethod
    def _sample(self, count: int, rng: np.random.Generator) -> Array: ...

    @cached_property
    def _matcher(self) -> DensityMatcher:
        return DensityMatcher(self._log_density, self._sample, self.dimensions)


class Shuffle(Model):
    """A way to rearrange a set of patches that the model cannot notice."""

    @abstractmethod
    def _shuffle(self, coordinates: Array, rng: np.random.Generator) -> Array: ...

    def _shuffles(self, coordinates: Array, count: int, rng: np.random.Generator) -> list[Array]:
        """A model with hidden variables overrides this, to draw them once for all the shuffles."""
        return [self._shuffle(coordinates, rng) for _ in range(count)]


class Features(Model):
    """Linear features."""

    unmixing: Array
    """(features, D-1): responses are `coordinates @ unmixing.T`."""

    @cached_property
    def mixing(self) -> Array:
        """(features, D-1): coordinates are `responses @ mixing`."""
        return np.ascontiguousarray(np.linalg.pinv(self.unmixing).T)

    @cached_property
    def log_jacobian(self) -> float:
        """What a log density of responses gains on becoming one of coordinates."""
        return float(np.linalg.slogdet(self.unmixing).logabsdet)

    @property
    def reduced(self) -> bool:
        return len(self.unmixing) < self.dimensions

    @property
    def filters(self) -> Array:
        return to_patches(self.unmixing)

    @property
    def basis(self) -> Array:
        return to_patches(self.mixing)

    def responses(self, patches: ArrayLike) -> Array:
        return self._analyse(self._coordinates(patches))

    def _analyse(self, coordinates: Array) -> Array:
        responses: Array = coordinates @ self.unmixing.T
        return responses

    def _synthesise(self, responses: Array) -> Array:
        coordinates: Array = responses @ self.mixing
        return coordinates
