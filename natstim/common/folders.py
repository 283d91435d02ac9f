"""Where natstim keeps things unless told otherwise. NATSTIM_HOME moves them all."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """Holds one folder for each service."""
    return _folder("data", platformdirs.user_data_path("natstim", appauthor=False))


def fits_folder() -> Path:
    """The cache of fitted models, which stimgen and the local commands share."""
    return data_folder() / "stimgen"


def config_folder() -> Path:
    """Holds this rig's keys, and those of the rigs that this PC controls."""
    return _folder("config", platformdirs.user_config_path("natstim", appauthor=False))


def local_keys_folder() -> Path:
    """Holds the keys of an unpaired rig. deploy/compose.yaml mounts the same folder."""
    return Path(os.environ.get("NATSTIM_HOME") or Path.home()) / ".natstim"


def _folder(name: str, default: Path) -> Path:
    home = os.environ.get("NATSTIM_HOME")
    return Path(home) / name if home else default
