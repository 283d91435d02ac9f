"""Keeping the display for a session that is still being made."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from natstim.errors import StateError

_HANG_UP_SECONDS = 1.0
"""A holder that has just hung up may not have been noticed yet."""


class Reservation:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._holder: tuple[str, str] | None = None

    @contextmanager
    def held(self, subject: str, protocol: str, hung_up: threading.Event) -> Iterator[None]:
        """Waits its turn behind the same subject and protocol, and is refused behind others."""
        with self._changed:
            while self._holder:
                self.check(subject, protocol)
                if hung_up.is_set():
                    raise StateError("The caller hung up while waiting for the display.")
                self._changed.wait_for(lambda: not self._holder, _HANG_UP_SECONDS)
            self._holder = subject, protocol
        try:
            yield
        finally:
            with self._changed:
                self._holder = None
                self._changed.notify_all()

    def check(self, *subject_and_protocol: str) -> None:
        """Raises `StateError` if the display is kept for anything else."""
        with self._changed:
            allowed = None, subject_and_protocol
            self._changed.wait_for(lambda: self._holder in allowed, _HANG_UP_SECONDS)
            if self._holder and self._holder not in allowed:
                subject, protocol = self._holder
                whose = f" for subject {subject}" if subject else ""
                raise StateError(
                    f"The display is reserved: {protocol} is being prepared{whose}. Wait for that, "
                    "or cancel it."
                )
