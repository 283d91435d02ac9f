"""Which folder `--data` means for a service, and who may read it."""

import logging
import os
import stat
import tempfile
from pathlib import Path

from natstim.common.files import make_private, narrow
from natstim.common.scratch import clear_abandoned
from natstim.errors import StorageError
from natstim.rpc.address import SERVICES
from natstim.rpc.wire import OPEN_SERVICE

_log = logging.getLogger(__name__)

_CONTENTS = {
    "stimgen": ("[0-9a-f]" * 32, "imported"),
    "display": (
        "calibrations",
        "gamma-table.json",
        "onset.json",
        "held-answers",
        "last-session",
        "restored-rig.toml",
    ),
    "logger": (
        "natstim.sqlite*",
        "incoming-*.sqlite",
        "kept",
        "actions.jsonl",
        "logger.lock",
        "ballast",
    ),
}
"""The files and folders by which a service's folder is known."""


def service_folder(service: str, data: Path, whole_rig: bool) -> Path:
    """`rig` keeps a service's data in `data`/SERVICE, and `serve` in `data` itself.

    Each finds what the other has stored, so that changing between them never starts empty.
    """
    usual, other = (data / service, data) if whole_rig else (data, data / service)
    in_usual, in_other = (bool(_contents(service, folder)) for folder in (usual, other))
    if in_usual and in_other:
        _log.warning("Using the %s's data in %s. There are others in %s.", service, usual, other)
    return other if in_other and not in_usual else usual


def prepare_folder(service: str, folder: Path) -> None:
    """Make it, close it to other accounts, and stop now if nothing could be stored there."""
    try:
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        user = f"User id {os.getuid()}" if hasattr(os, "getuid") else "This user"
        raise StorageError(
            f"{user} cannot write in {folder} ({error.strerror}). Change the folder's owner, "
            "or choose another with --data."
        ) from None
    clear_abandoned(folder)
    if service == OPEN_SERVICE:
        return
    os.umask(0o077)
    # A folder such as /tmp is everyone's. The folder may also hold files that are not ours.
    if not folder.stat().st_mode & stat.S_ISVTX:
        narrow(folder, 0o700)
    for path in _contents(service, folder):
        make_private(path)
    if folder.name == service and _holds_only_services(folder.parent):
        narrow(folder.parent, 0o700)


def _contents(service: str, folder: Path) -> list[Path]:
    return [path for pattern in _CONTENTS[service] for path in folder.glob(pattern)]


def _holds_only_services(folder: Path) -> bool:
    return os.access(folder, os.R_OK) and all(path.name in SERVICES for path in folder.iterdir())
