"""The log of who erased, renamed, restored, copied or set aside what. It names no subject."""

import json
import logging
import os
import threading
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from natstim_logger.folder import sync_folder

_log = logging.getLogger(__name__)
FORMAT_VERSION = 2
"""The erasures in lines of format 1 may have been undone by a restore."""


class ActionLog:
    """Lines of JSON in a file beside the database, so that a restore does not take them back."""

    def __init__(self, path: Path, caller: str) -> None:
        self._path, self._caller = path, caller

    def record(self, action: str, **details: object) -> None:
        """Called before the action takes effect, so that none goes unrecorded."""
        time = datetime.now(UTC).isoformat(timespec="seconds")
        entry = {"format": FORMAT_VERSION, "time": time, "action": action, "token": self._caller}
        with _appending:
            self._path.touch(0o600)
            with self._path.open("rb+") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
                # A full disk may have cut the last line short.
                start = b"" if file.read(1) in (b"", b"\n") else b"\n"
                file.write(start + json.dumps(entry | details).encode() + b"\n")
                file.flush()
                os.fsync(file.fileno())
            sync_folder(self._path.parent)
        _log.info("%s, asked for by %s", action, self._caller)

    def read_entries(self) -> list[dict[str, Any]]:
        """Return every line but those that a full disk has truncated."""
        entries = []
        with suppress(FileNotFoundError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError):
                    entries.append(json.loads(line))
        return entries


_appending = threading.Lock()
