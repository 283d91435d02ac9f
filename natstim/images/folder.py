"""Which files of a folder are its images, and what its corpus.toml says about them."""

import os
from pathlib import Path
from typing import Annotated

from natstim.errors import InputError
from natstim.images.formats import READERS, UNREADABLE, check_readable, check_transfer

MAX_FILES = 1_000_000
SETTINGS_FILE = "corpus.toml"
# Where archivers and file servers keep their thumbnails.
_LITTER = ("__MACOSX", "@eaDir")


def find_images(root: Path) -> tuple[list[Path], list[Path]]:
    """The images and the other files, in an order that is the same on every system."""
    if root.is_file():
        return [root], []
    if not root.is_dir():
        raise InputError(f"There is no folder {root}.")
    files: list[Path] = []
    visited = set()
    for folder, subfolders, names in os.walk(root, onerror=_refuse, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(filter(_is_visible, subfolders))
        files += [Path(folder, name) for name in filter(_is_visible, names)]
        if len(files) > MAX_FILES:
            raise InputError(f"{root} holds more than {MAX_FILES:,} files, which is the limit.")
    files.sort(key=lambda file: file.parts)
    # Passing over photographs would leave a corpus that is not the one that was meant.
    for suffix, file in {file.suffix.lower(): file for file in files}.items():
        if suffix in READERS or suffix in UNREADABLE:
            check_readable(file)
    images = [file for file in files if file.suffix.lower() in READERS]
    if not images:
        raise InputError(f"There are no images in {root}. Allowed: {', '.join(READERS)}.")
    return images, [file for file in files if file.suffix.lower() not in READERS]


def folder_settings(root: Path, other_files: list[Path]) -> tuple[str, bool]:
    """The transfer, and whether to dequantise."""
    found = [file for file in other_files if file.name.lower() == SETTINGS_FILE]
    if not found:
        return "auto", True
    if nested := [file for file in found if file.parent != root]:
        raise InputError(f"{nested[0]} would be ignored: a corpus has one, at its top, {root}.")
    # Most folders have no such file, and need not wait for pydantic.
    from pydantic import AfterValidator

    from natstim.common.settings import Settings, load_settings

    class CorpusSettings(Settings):
        transfer: Annotated[str, AfterValidator(check_transfer)] = "auto"
        dequantise: bool = True

    settings = load_settings(CorpusSettings, found[0])
    return settings.transfer, settings.dequantise


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in _LITTER


def _refuse(error: OSError) -> None:
    raise InputError(f"Cannot list {error.filename}: {error.strerror}.")
