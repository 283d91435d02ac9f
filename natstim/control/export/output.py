"""Writing an export's files and folders, whole or not at all."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from natstim.common.files import check_new, make_private, scratch_beside
from natstim.errors import InputError, StateError

MANIFEST = ".natstim-export"
"""Lists the files of an exported folder, so that replacing it cannot destroy anything else."""


def is_system_file(name: str) -> bool:
    """Whether a file manager, and not a person, puts such files in directories."""
    return name.startswith("._") or name.lower() in (
        ".ds_store",
        "thumbs.db",
        "desktop.ini",
        ".directory",
    )


def write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


@contextmanager
def writing_folder(path: Path, overwrite: bool) -> Iterator[Path]:
    """Give a private scratch folder, and move it to `path` once it is whole."""
    _check_replaceable(path, overwrite)
    target = path.resolve()
    if Path.cwd().is_relative_to(target):
        raise InputError(f"{path} is the folder that you are in. Name a new folder inside it.")
    with scratch_beside(target) as folder:
        scratch = folder / "new"
        scratch.mkdir()
        yield scratch
        (scratch / MANIFEST).write_text("\n".join(sorted(_files(scratch))), encoding="utf-8")
        make_private(scratch)
        _check_replaceable(path, overwrite)
        if target.exists():
            target.rename(folder / "old")
        scratch.rename(target)


def _files(folder: Path) -> set[str]:
    return {
        file.relative_to(folder).as_posix()
        for file in folder.rglob("*")
        if not file.is_dir() and not is_system_file(file.name)
    }


def _check_replaceable(path: Path, overwrite: bool) -> None:
    if path.is_file():
        raise InputError(f"{path} is a file, and this export is a folder. Choose another name.")
    entries = path.iterdir() if path.exists() else ()
    if not (stranger := next((one for one in entries if not is_system_file(one.name)), None)):
        return
    if (path / MANIFEST).is_file():
        check_new(path, overwrite)
        ours = {MANIFEST, *(path / MANIFEST).read_text("utf-8").splitlines()}
        stranger = next((path / name for name in sorted(_files(path) - ours)), None)
    if stranger:
        raise StateError(
            f"{path} holds {stranger.name}, which is no part of an export, so natstim will not "
            "replace the folder. Choose another name."
        )
