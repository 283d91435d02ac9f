"""The record that says an entry is whole: the digests of its files and of what it came from."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

from natstim.common.files import file_digest, writing

SUFFIX = ".digests"


@dataclass(frozen=True)
class Seal:
    files: dict[str, str]
    """The SHA-256 of each of the entry's files, by name."""
    made_from: str
    inputs: dict[str, str]
    """The SHA-256 of each data file that a plug-in read, by path."""

    @classmethod
    def of(cls, files: Iterable[Path], made_from: str, inputs: Iterable[Path]) -> Seal:
        return cls(
            {path.name: file_digest(path) for path in files},
            made_from,
            {str(path): _input_digest(path) for path in inputs},
        )

    @classmethod
    def read(cls, path: Path) -> Seal | None:
        """None if it is missing or damaged."""
        try:
            stored = json.loads(path.read_bytes())
            return cls(dict(stored["files"]), stored["made_from"], dict(stored["inputs"]))
        except FileNotFoundError, ValueError, TypeError, KeyError:
            return None

    def write(self, path: Path) -> None:
        with writing(path, private=False) as scratch:
            scratch.write_text(json.dumps(asdict(self)), encoding="utf-8")

    def covers(self, path: Path) -> bool:
        """Whether the file is as it was written. This reads all of it."""
        try:
            return self.files.get(path.name) == file_digest(path)
        except FileNotFoundError:
            return False

    def inputs_are_unchanged(self) -> bool:
        return all(_input_digest(Path(path)) == digest for path, digest in self.inputs.items())


def _input_digest(path: Path) -> str:
    try:
        now = path.stat()
        return _digest_at(path, now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns)
    except OSError, ValueError:
        return ""


@lru_cache(4096)
def _digest_at(path: Path, *state: int) -> str:
    """Inputs are compared at every look at an entry, so they are read again only once changed."""
    return file_digest(path)
