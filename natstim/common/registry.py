"""Named, interchangeable parts: models, manipulations, encodings, devices."""

import pkgutil
import threading
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from natstim.errors import InputError, StateError, check_choice


class Registry[Part]:
    """The parts of one kind, found on first use.

    A part registers itself when its module is imported. Every module of `package` is imported,
    and every module that another distribution names in the entry-point group `group`.
    """

    def __init__(self, kind: str, package: str, group: str) -> None:
        self._kind, self._package, self._group = kind, package, group
        self._parts: dict[str, Any] = {}
        self._discovered = False
        self._lock = threading.RLock()

    def register[Registered](self, name: str) -> Callable[[Registered], Registered]:
        def add(part: Registered) -> Registered:
            if name in self._parts:
                raise InputError(f"There is already a {self._kind} called {name!r}.")
            self._parts[name] = part
            return part

        return add

    def names(self) -> list[str]:
        return sorted(self._discover())

    def __getitem__(self, name: str) -> Part:
        parts = self._discover()
        if name not in parts:
            check_choice(self._kind, name, self.names())
        return parts[name]

    def _discover(self) -> dict[str, Part]:
        with self._lock:
            if not self._discovered:
                folders = import_module(self._package).__path__
                for module in pkgutil.walk_packages(folders, f"{self._package}."):
                    import_module(module.name)
                self._load_plugins()
                self._discovered = True
        return self._parts

    def _load_plugins(self) -> None:
        for entry in entry_points(group=self._group):
            try:
                entry.load()
            except Exception as error:
                raise StateError(
                    f"The {self._kind} plug-in {entry.value!r} failed to load: {error!r}. "
                    "Repair or uninstall it."
                ) from error
