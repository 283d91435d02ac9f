"""The array of samples in a .npy, .npz or .mat file."""

from collections.abc import Mapping
from math import isqrt
from pathlib import Path

import numpy as np

from natstim.common.arrays import Array
from natstim.common.files import check_file
from natstim.errors import InputError, check_choice
from natstim.stimuli.stimulus import SET_SIZE

SUFFIXES = (".npy", ".npz", ".mat")
MAX_FILE_BYTES = 2**30


def read_samples(path: Path, variable: str | None = None) -> Array:
    """`variable` names the array, and is needed only if several could be the samples."""
    suffix = check_choice("kind of file", path.suffix.lower(), SUFFIXES)
    check_file(path, MAX_FILE_BYTES)
    try:
        arrays = _read_mat(path) if suffix == ".mat" else _read_numpy(path)
    except NotImplementedError:
        raise InputError(
            f"{path} is in MATLAB's format 7.3. Save it again with save(..., '-v7')."
        ) from None
    except Exception as error:  # Each reader has its own errors for a damaged file.
        cause = "it is not a plain array of numbers" if "pickle" in str(error) else error
        raise InputError(f"Cannot read {path} as a {suffix} file: {cause}") from None
    if variable is not None:
        return arrays[check_choice("variable", variable, arrays)]
    if len(arrays) == 1:
        return next(iter(arrays.values()))
    likely = [name for name, array in arrays.items() if _could_be_samples(array)]
    if len(likely) != 1:
        raise InputError(
            f"Say with --variable which array of {path} holds the samples. "
            f"It has: {', '.join(arrays) or 'none'}."
        )
    return arrays[likely[0]]


def _could_be_samples(array: Array) -> bool:
    return array.dtype.kind in "fiu" and array.size >= 4 * max([SET_SIZE, *array.shape])


def _read_numpy(path: Path) -> Mapping[str, Array]:
    with path.open("rb") as file:
        loaded = np.load(file, allow_pickle=False)
        return {path.stem: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)


def _read_mat(path: Path) -> Mapping[str, Array]:
    from scipy.io import loadmat

    contents = loadmat(path, appendmat=False, mat_dtype=True)
    arrays = {name: np.asarray(each) for name, each in contents.items() if name[:2] != "__"}
    # MATLAB and Octave flatten a patch column by column. Their headers have a comma here, and
    # that of SciPy, whose users flatten row by row, has none.
    if b"MAT-file," in contents.get("__header__", b""):
        return {name: _from_columns(array) for name, array in arrays.items()}
    return arrays


def _from_columns(array: Array) -> Array:
    if array.ndim != 2:
        return array
    rows = array if len(array) >= array.shape[1] else array.T
    size = isqrt(rows.shape[1])
    return rows.reshape(-1, size, size).mT if 1 < size**2 == rows.shape[1] else array
