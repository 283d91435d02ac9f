"""A folder of images, read one at a time, so that its size does not matter to memory."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from natstim.common.arrays import Array, Seed, check_whole, random_generator
from natstim.common.files import file_digest
from natstim.common.progress import Progress, silent
from natstim.errors import InputError, StateError
from natstim.images.folder import find_images, folder_settings
from natstim.images.formats import check_transfer, read_stored, reads_differently
from natstim.images.picture import LogPicture, Picture
from natstim.images.stored import Stored, check_layout

MAX_VALUES = 2**29
"""The most pixels in one array of patches: 4 GiB."""
MAX_SIZE = 1024
CACHE_BYTES = 200_000_000
# The mean of fewer patches is mostly their own content, which subtracting would stamp on them all.
MIN_COUNT_FOR_MEAN_PATCH = 10_000
# Part of the digest. Raise it when all files start to give other patches.
READING_VERSION = 1
BUILTIN_FOLDER = Path(__file__).resolve().with_name("builtin")


class Corpus:
    """Open a folder of images, with its subfolders, or one image file.

    Images are read when they are needed, so a corpus may be larger than memory.

    Parameters
    ----------
    path : str or path
    name : str, optional
        What reports call the corpus. By default, the folder's name.
    transfer : {"auto", "srgb", "linear"}, optional
        The curve from a file's numbers to light. By default, what the folder's corpus.toml says,
        or else "auto", which goes by each file's type and profile.
    dequantise : bool, optional
        Whether to spread each grey level over the gap to its neighbours. By default, what
        corpus.toml says, or else True.

    Attributes
    ----------
    files, skipped : list of Path
        The images, and the files of other types that were passed over.

    Examples
    --------
    >>> corpus = natstim.Corpus("my-photos/", transfer="srgb")
    """

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        name: str | None = None,
        transfer: str | None = None,
        dequantise: bool | None = None,
    ) -> None:
        self.path = Path(path).expanduser().absolute()
        self.name = name or self.path.resolve().name
        self.files, self.skipped = find_images(self.path)
        stated_transfer, stated_dequantise = folder_settings(self.path, self.skipped)
        self.transfer = check_transfer(transfer or stated_transfer)
        self.dequantise = stated_dequantise if dequantise is None else bool(dequantise)
        self._stamps = [_stamp(file) for file in self.files]
        self._digest = ""
        self._pictures: dict[int, Picture] = {}
        self._cached_bytes = 0

    @classmethod
    def builtin(cls) -> Self:
        """Open the photographs that come with natstim: enough for a try, but not for a study.

        Examples
        --------
        >>> len(natstim.Corpus.builtin())
        7
        """
        return cls(BUILTIN_FOLDER)

    @staticmethod
    def from_arrays(
        luminances: Iterable[ArrayLike], *, name: str = "arrays", dequantise: bool = True
    ) -> Corpus:
        """Make a corpus of images that are in memory.

        Parameters
        ----------
        luminances : iterable of (rows, columns) or (rows, columns, 3) arrays
            Linear luminance, or linear RGB, in any unit. Sizes may differ. The arrays are copied.
        name : str
            What reports and fitted models call the corpus.
        dequantise : bool
            Whether to spread each level over the gap to its neighbours.

        Returns
        -------
        Corpus
            Its `files` is empty, and its digest stands for the arrays' values.

        Examples
        --------
        >>> noise = np.random.default_rng(0).lognormal(size=(4, 64, 64))
        >>> Corpus.from_arrays(noise).patches(8, 100).shape
        (100, 8, 8)
        """
        return _ArrayCorpus(luminances, name, dequantise)

    @property
    def is_builtin(self) -> bool:
        return self.path == BUILTIN_FOLDER

    @property
    def digest(self) -> str:
        """SHA-256 of all that decides the patches: the files' contents and order, and settings."""
        return self.compute_digest()

    def compute_digest(self, progress: Progress = silent) -> str:
        """`digest`, with progress: the first call reads every file."""
        if not self._digest:
            digest = hashlib.sha256(f"{READING_VERSION} {self.transfer} {self.dequantise}".encode())
            for number in range(len(self)):
                progress("Reading images", number / len(self))
                try:
                    digest.update(bytes.fromhex(file_digest(self._unchanged(number))))
                except OSError as error:
                    raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
                if reads_differently(self.files[number], self.transfer):
                    digest.update(b"second reading")
            self._digest = digest.hexdigest()
        return self._digest

    def patches(self, size: int, count: int, seed: Seed = 0, progress: Progress = silent) -> Array:
        """Draw square patches, uniformly over the images and then over the places in each.

        Parameters
        ----------
        size : int
            The side of a patch in pixels, from 2 to 1,024. Models take up to 32.
        count : int
            From 10,000 on, the mean patch is subtracted too.
        seed : int or numpy.random.Generator
        progress : callable, optional
            Called with what is being done, and the share of it that is complete.

        Returns
        -------
        ndarray, (count, size, size)
            Natural log luminance, in random order. Each patch has mean 0.

        Examples
        --------
        >>> natstim.Corpus.builtin().patches(size=5, count=100).shape
        (100, 5, 5)
        """
        size = check_whole("The patch size", size, 2, MAX_SIZE)
        count = check_whole(f"The count of {size}×{size} patches", count, 1, MAX_VALUES // size**2)
        return remove_means(self._draw(size, count, random_generator(seed), progress))

    def images(self, seed: Seed = 0) -> Iterator[Array]:
        """Read each whole image in turn.

        Parameters
        ----------
        seed : int or numpy.random.Generator
            For the noise that dequantises them.

        Yields
        ------
        ndarray, (rows, columns)
            Natural log luminance. Its mean is kept.

        Examples
        --------
        >>> next(natstim.Corpus.builtin().images()).ndim
        2
        """
        rng = random_generator(seed) if self.dequantise else None
        for number in range(len(self)):
            yield self.picture(number).log_luminance(rng)

    def picture(self, number: int) -> Picture:
        """Give one image, counted from 0, to draw patches from."""
        if number in self._pictures:
            return self._pictures[number]
        picture = self._read(number)
        # Images are read in rotation, so keeping the first ones beats keeping the latest.
        if self._cached_bytes + picture.nbytes <= CACHE_BYTES:
            self._cached_bytes += picture.nbytes
            self._pictures[number] = picture
        return picture

    def transformed(self, change: Callable[[Array, int], Array], tag: str) -> Corpus:
        """Make a corpus of the same images, each changed as it is read.

        Parameters
        ----------
        change : callable
            From an image's (rows, columns) of log luminance, and its number, to new log luminance
            of the same shape. It must give the same result at every call.
        tag : str
            Names the change. It goes into the digest, so give each change its own.
        """
        return _DerivedCorpus(self, range(len(self)), change, tag)

    def subset(self, numbers: Sequence[int]) -> Corpus:
        """Make a corpus of some of the images, with the same settings.

        Parameters
        ----------
        numbers : sequence of int
            At least one image's number, counted from 0 in the order of `files`.

        Returns
        -------
        Corpus

        Examples
        --------
        >>> len(natstim.Corpus.builtin().subset([0, 2]))
        2
        """
        numbers = [check_whole("An image's number", each, 0, len(self) - 1) for each in numbers]
        if not numbers:
            raise InputError("A corpus needs at least one image.")
        return _DerivedCorpus(self, numbers)

    def __len__(self) -> int:
        return len(self.files)

    def __repr__(self) -> str:
        return f"<corpus {self.name!r} of {len(self):,} images>"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_pictures": {}, "_cached_bytes": 0}

    def _draw(self, size: int, count: int, rng: np.random.Generator, progress: Progress) -> Array:
        patches = np.empty((count, size, size))
        unfilled = rng.permutation(count)
        usable = np.ones(len(self), dtype=bool)
        # An image turns out to be too small only once it is read. Its share is then dealt again.
        while len(unfilled):
            if not usable.any():
                raise InputError(f"No image in {self.path} has room for a {size}×{size} patch.")
            shares = np.bincount(rng.choice(np.flatnonzero(usable), len(unfilled)))
            for number in np.flatnonzero(shares).tolist():
                progress("Drawing patches", 1 - len(unfilled) / count)
                drawn = self.picture(number).draw(size, int(shares[number]), rng, self.dequantise)
                usable[number] = len(drawn) > 0
                patches[unfilled[: len(drawn)]] = drawn
                unfilled = unfilled[len(drawn) :]
        return patches

    def _read(self, number: int) -> Picture:
        file = self._unchanged(number)
        return Picture(read_stored(file), str(file), self.transfer)

    def _unchanged(self, number: int) -> Path:
        """A file that changed would give patches that the digest does not stand for."""
        file = self.files[number]
        if _stamp(file) != self._stamps[number]:
            raise StateError(
                f"{file} has changed since its corpus was opened. "
                "Open the corpus again, or restart the service."
            )
        return file


def remove_means(patches: Array) -> Array:
    """Subtract, in place, the mean patch if there are enough, and then each patch's own mean."""
    if len(patches) >= MIN_COUNT_FOR_MEAN_PATCH:
        patches -= patches.mean(axis=0)
    patches -= patches.mean(axis=(1, 2), keepdims=True)
    return patches


class _ArrayCorpus(Corpus):
    def __init__(self, luminances: Iterable[ArrayLike], name: str, dequantise: bool) -> None:
        self.path, self.name = Path(name), name
        self.files, self.skipped = [], []
        self.transfer, self.dequantise = "linear", bool(dequantise)
        self._pictures = {}
        digest = hashlib.sha256(f"{READING_VERSION} arrays {self.dequantise}".encode())
        for number, luminance in enumerate(luminances):
            try:
                values = np.array(luminance, order="C")
                check_layout(values)
            except ValueError as error:
                raise InputError(f"Cannot use image {number} of {name}: {error}.") from None
            self._pictures[number] = Picture(Stored(values), f"image {number} of {name}", "linear")
            digest.update(f"{values.dtype.str} {values.shape}".encode())
            digest.update(values.data)
        if not self._pictures:
            raise InputError("A corpus needs at least one image.")
        self._digest = digest.hexdigest()

    def __len__(self) -> int:
        return len(self._pictures)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__


class _DerivedCorpus(Corpus):
    """Some of another corpus's images, perhaps changed."""

    def __init__(
        self,
        source: Corpus,
        numbers: Sequence[int],
        change: Callable[[Array, int], Array] | None = None,
        tag: str = "",
    ) -> None:
        self.path, self.name = source.path, f"{source.name} ({tag})" if tag else source.name
        self.files = [source.files[number] for number in numbers] if source.files else []
        self.skipped, self.transfer = source.skipped, source.transfer
        self.dequantise = source.dequantise and change is None
        self._source, self._numbers, self._change, self._tag = source, numbers, change, tag
        self._pictures, self._cached_bytes = {}, 0

    def compute_digest(self, progress: Progress = silent) -> str:
        source = self._source.compute_digest(progress)
        return hashlib.sha256(f"{source} {list(self._numbers)} {self._tag}".encode()).hexdigest()

    def __len__(self) -> int:
        return len(self._numbers)

    def _read(self, number: int) -> Picture:
        picture = self._source.picture(self._numbers[number])
        if self._change is None:
            return picture
        logs = picture.log_luminance(random_generator(number) if self._source.dequantise else None)
        return LogPicture(self._change(logs, number), picture.opaque)


def _stamp(file: Path) -> tuple[int, int]:
    try:
        status = file.stat()
    except OSError as error:
        raise InputError(f"Cannot read the image {file}: {error.strerror}.") from None
    return status.st_size, status.st_mtime_ns
