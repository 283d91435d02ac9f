"""Model files: one .npz of plain arrays, never pickle."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from natstim import __version__
from natstim.common.arrays import Array
from natstim.common.files import writing
from natstim.errors import InputError, StateError

FORMAT_VERSION = 2
"""Format 1 names no corpus, and cannot hold imported samples."""
MAX_MODEL_BYTES = 2**31
# Entries with this prefix describe the file; all others are the model's fields.
_ABOUT = "natstim."


def write_model_file(
    path: Path, parameters: Mapping[str, Array], about: Mapping[str, object], overwrite: bool
) -> None:
    if path.is_file() and not overwrite:
        raise StateError(f"{path} exists. Choose another name, or save with overwrite=True.")
    about = {"format": FORMAT_VERSION, "version": __version__, "numpy": np.__version__, **about}
    entries: dict[str, Any] = {_ABOUT + key: value for key, value in about.items()}
    for name, value in parameters.items():
        if value.dtype.hasobject:
            raise InputError(f"The field {name!r} is not an array, a number or a string.")
        entries[name] = value
    with writing(path, private=False) as scratch, scratch.open("wb") as file:
        np.savez(file, **entries)


def read_model_file(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The model's fields, and what the file says about them."""
    parameters: dict[str, Any] = {}
    about: dict[str, Any] = {}
    for key, value in _read(path).items():
        entries = about if key.startswith(_ABOUT) else parameters
        entries[key.removeprefix(_ABOUT)] = value if value.ndim else value.item()
    version = about.get("format")
    if not isinstance(version, int) or not isinstance(parameters.get("name"), str):
        raise InputError(
            f"{path} is not a natstim model file. If it holds a model's samples, "
            "`natstim import-samples` makes one from them."
        )
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has model format {version}, and this natstim reads up to {FORMAT_VERSION}. "
            "Upgrade natstim."
        )
    return parameters, about


def _read(path: Path) -> dict[str, Array]:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        if size <= MAX_MODEL_BYTES:
            with np.load(path, allow_pickle=False) as arrays:
                return {key: np.asarray(value) for key, value in arrays.items()}
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a natstim model file, or is damaged: {error}") from None
    raise InputError(f"{path} unpacks to {size:,} bytes; the limit is {MAX_MODEL_BYTES:,}.")
