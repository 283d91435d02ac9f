"""A bundle's checksums, and reading a bundle that comes from someone else."""

import re
import stat
from collections.abc import Iterator
from pathlib import Path

from natstim.common.files import file_digest, read_text
from natstim.control.export.output import MANIFEST, is_system_file
from natstim.errors import InputError

CHECKSUMS = "SHA256SUMS"
"""In the format of `sha256sum`."""
MAX_CHECKSUM_BYTES = 500_000_000
_DIRECTORIES = ("data", "figures", "fits", "protocols", "textures")


def write_checksums(root: Path) -> None:
    lines = [f"{file_digest(root / name)}  {name}\n" for name in sorted(list_files(root))]
    (root / CHECKSUMS).write_text("".join(lines), "utf-8", newline="")


def list_files(root: Path) -> set[str]:
    """Return the bundle's files, relative to `root`. Raises on a link, a pipe or a device.

    Other directories than the bundle's own, such as a reviewer's environment, are not entered.
    """

    def scan(directory: Path) -> Iterator[Path]:
        for path in directory.iterdir():
            mode = path.lstat().st_mode
            is_own = directory != root or path.name in _DIRECTORIES
            if stat.S_ISREG(mode):
                yield path
            elif not is_own and path.is_dir():
                continue
            elif stat.S_ISDIR(mode) and not path.is_junction():
                yield from scan(path)
            else:
                raise InputError(
                    f"{path} is a link, a pipe or a device. A bundle holds only plain files."
                )

    if not root.is_dir():
        raise InputError(f"There is no folder {root}.")
    return {
        path.relative_to(root).as_posix() for path in scan(root) if not is_system_file(path.name)
    }


def compare_checksums(root: Path, files: set[str]) -> tuple[list[str], list[str]]:
    """Return a message for each file that differs, and the names of unlisted top-level files."""
    if CHECKSUMS not in files:
        return [f"{CHECKSUMS} is missing, so no file can be checked."], []
    expected, differences = {}, []
    for number, line in enumerate(read_text(root / CHECKSUMS, MAX_CHECKSUM_BYTES).splitlines(), 1):
        if match := re.fullmatch(r"([0-9a-f]{64}) [ *](.+)", line):
            expected[match[2]] = match[1]
        else:
            differences.append(f"Line {number} of {CHECKSUMS} is damaged.")
    for name, digest in expected.items():
        if name not in files:
            differences.append(f"{name:.200} is missing.")
        elif file_digest(root / name) != digest:
            differences.append(f"{name} differs from its checksum.")
    unlisted = sorted(files - expected.keys() - {CHECKSUMS, MANIFEST})
    differences += [f"{name} is not in {CHECKSUMS}." for name in unlisted if "/" in name]
    return differences, [name for name in unlisted if "/" not in name]
