"""What decides a plug-in model's fit besides its settings: its source, and the data it loads."""

import hashlib
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from natstim import models

_CODE = (".py", ".pyc", ".so", ".pyd")
_SYSTEM = ("/proc", "/sys", "/dev")

_opened: dict[str, set[str]] = defaultdict(set)
"""By module. Never emptied, since a plug-in may read a file once and use it for several fits."""
_watched: list[str] = []


def algorithm_version(kind: type[models.Model]) -> object:
    """A plug-in's includes its source, since its author edits it and expects a new fit."""
    return (kind.version, _digest_as_imported(kind)) if is_plugin(kind) else kind.version


def load_every_model() -> None:
    """For a long-lived process: note the plug-ins' sources while they still match their code."""
    for name in models.MODELS.names():
        algorithm_version(models.MODELS[name])


@contextmanager
def watching_files(kind: type[models.Model]) -> Iterator[None]:
    """Note the files that are opened during a plug-in's fit."""
    if not is_plugin(kind):
        yield
        return
    _install_hook()
    _watched.append(kind.__module__)
    try:
        yield
    finally:
        _watched.remove(kind.__module__)


def data_files(kind: type[models.Model]) -> list[Path]:
    """Those that its fits have opened, and those that its module or class names as a `Path`."""
    if not is_plugin(kind):
        return []
    # Libraries such as h5py open files where Python does not see it.
    named = {value.absolute() for value in _constants(kind) if isinstance(value, Path)}
    return sorted(
        path
        for path in {*named, *map(Path, _opened[kind.__module__])}
        if path.suffix not in _CODE
        and not path.parent.name.endswith(".dist-info")
        and not any(map(path.is_relative_to, _SYSTEM))
        and path.is_file()
    )


def is_plugin(kind: type[models.Model]) -> bool:
    return not kind.__module__.startswith("natstim.")


def _constants(kind: type[models.Model]) -> list[object]:
    module = getattr(sys.modules.get(kind.__module__), "__dict__", {})
    return [*module.values(), *vars(kind).values()]


@cache
def _digest_as_imported(kind: type[models.Model]) -> str:
    """Of the module's source, and of the arrays that it loaded when it was imported."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    digest = hashlib.sha256(Path(file).read_bytes() if file else b"")
    for value in _constants(kind):
        is_table = isinstance(value, dict | np.lib.npyio.NpzFile)
        for array in value.values() if is_table else [value]:  # type: ignore[attr-defined]
            if isinstance(array, np.ndarray) and not array.dtype.hasobject:
                digest.update(f"{array.dtype}{array.shape}".encode())
                digest.update(array.tobytes())
    return digest.hexdigest()


@cache
def _install_hook() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _watched:
            path, _, flags = arguments
            if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_CREAT):
                for module in _watched:
                    _opened[module].add(str(Path(os.fsdecode(path)).absolute()))

    sys.addaudithook(note)
