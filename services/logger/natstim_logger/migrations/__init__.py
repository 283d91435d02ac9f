"""Converting older databases. A migration is frozen: it imports no protocol or task code."""

import sqlite3
from contextlib import closing
from pathlib import Path

from google.protobuf.message import DecodeError

from natstim.errors import StorageError
from natstim_logger import formats
from natstim_logger.migrations import format1
from natstim_logger.schemas import read_schema, read_script


def migrate(source: Path, target: Path, name: str) -> None:
    """Fill the empty file `target` with `source` in the current format. `name` is for messages."""
    with (
        formats.explained(name),
        closing(formats.connect(source, "ro")) as old,
        closing(formats.connect(target)) as new,
    ):
        if formats.format_of(old, name) == 1:
            new.executescript(f"BEGIN; {read_schema(2)}")
            old.execute("BEGIN")
            try:
                format1.copy_as_format2(old, new)
            except (DecodeError, ValueError, sqlite3.IntegrityError) as error:
                raise StorageError(
                    f"The logger cannot migrate {name}, which is damaged, and has left it as it "
                    f"was. {error}"
                ) from None
            new.execute("COMMIT")
        else:
            # Page by page, so that rows keep their checksums and damage stays detectable.
            old.backup(new)
            new.execute("PRAGMA journal_mode = DELETE").fetchall()
        formats.upgrade(new, read_script("migrations/format2_to_3.sql"))
