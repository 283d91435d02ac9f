"""Reading what users hand in, and writing so that nothing is half-written or replaced unasked."""

import errno
import hashlib
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from natstim.common.scratch import scratch_folder
from natstim.errors import InputError, StateError, StorageError

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


class WriteError(OSError, StorageError):
    """A failed write, under the name that the user gave and not that of a scratch file."""

    def __str__(self) -> str:
        return f"Cannot write {self.filename}: {self.strerror}."


def check_file(path: Path, max_bytes: int) -> None:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if (size := path.stat().st_size) > max_bytes:
        raise InputError(f"{path} has {size:,} bytes; the limit is {max_bytes:,}.")


def read_text(path: Path, max_bytes: int, strict: bool = True) -> str:
    """The text of a file in UTF-8 or UTF-16.

    A file does not say which older code page it is in, and a wrong guess garbles names, so none
    is read. Unless `strict`, such letters become U+FFFD, and the caller must pass whatever text it
    uses to `check_decoded`.
    """
    check_file(path, max_bytes)
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data), errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not a text file.")
    return check_decoded(str(path), text) if strict else text


def check_decoded(where: str, text: str) -> str:
    """Refuse text from `read_text` that has lost letters."""
    if (at := text.find("\ufffd")) >= 0:
        raise InputError(
            f"{where}: {text[max(at - 20, 0) : at + 20]!r} has letters that are not in UTF-8. "
            'Save the file as UTF-8 (in Excel, as "CSV UTF-8").'
        )
    return text


def file_digest(path: Path) -> str:
    """SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_new(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise StateError(f"{path} exists. Choose another name, or pass --overwrite to replace it.")


@contextmanager
def writing(path: Path, overwrite: bool = True, private: bool = True) -> Iterator[Path]:
    """Give a scratch path with the same name, and move it to `path` once it is whole.

    Only this account can read the file, unless `private` is false.
    """
    check_new(path, overwrite)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    with scratch_beside(path, private) as folder:
        scratch = folder / path.name
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if private:
            narrow(scratch, 0o700)
        if path.exists():
            narrow(scratch, path.stat().st_mode)
        scratch.replace(path)


@contextmanager
def scratch_beside(path: Path, private: bool = True) -> Iterator[Path]:
    """A scratch folder on the disk of `path`. Failures to write there are reported for `path`."""
    folder = None
    try:
        path.parent.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
        with scratch_folder(path.parent) as folder:
            yield folder
    except OSError as error:
        # NumPy reports a short write in these words, with no error number.
        is_short = error.errno is None and "requested and" in str(error)
        number = errno.ENOSPC if is_short else error.errno
        if number and (not folder or number in _DISK_ERRORS or folder.parent.name in str(error)):
            raise WriteError(number, os.strerror(number), str(path)) from None
        raise


def narrow(path: Path, allowed: int) -> None:
    """Take away the permissions that are not in `allowed`."""
    mode = stat.S_IMODE(path.stat().st_mode)
    if mode & ~allowed:
        # Memory sticks and some network drives have no permissions, and refuse to set any.
        with suppress(PermissionError):
            path.chmod(mode & allowed)


def make_private(path: Path) -> None:
    """Close a file, or a folder and all that it holds, to other accounts."""
    for each in (path, *path.rglob("*")):
        if not each.is_symlink():
            narrow(each, 0o700)
