"""The schema of each database format, and checking a file against it."""

import re
import sqlite3
from contextlib import closing
from functools import cache
from importlib.resources import files

from natstim.errors import StorageError

FORMAT_VERSION = 3


def read_script(name: str) -> str:
    return files("natstim_logger").joinpath(name).read_text("utf-8")


def read_schema(version: int) -> str:
    is_current = version == FORMAT_VERSION
    return read_script("schema.sql" if is_current else f"migrations/format{version}.sql")


def check_schema(connection: sqlite3.Connection, version: int, name: str) -> None:
    """Raise unless the schema is exactly that of `version`. A foreign trigger could drop rows."""
    expected, actual = _get_expected_objects(version), _list_objects(connection)
    differences = [
        f"{'a changed' if key in expected else 'an extra'} {key}"
        for key, statement in actual.items()
        if expected.get(key) != statement
    ]
    differences += [f"no {key}" for key in expected if key not in actual]
    if differences:
        raise StorageError(
            f"{name} is damaged or was modified: its schema is not that of natstim's format "
            f"{version}. It has {', '.join(differences[:5])}."
        )


@cache
def _get_expected_objects(version: int) -> dict[str, str]:
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(read_schema(version))
        return _list_objects(connection)


def _list_objects(connection: sqlite3.Connection) -> dict[str, str]:
    """Map each table, index, view and trigger to its statement, without comments."""
    # ANALYZE adds statistics tables, which change no result.
    rows = connection.execute(
        "SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL"
        " AND NOT (type = 'table' AND name IN ('sqlite_stat1', 'sqlite_stat4'))"
    )
    return {
        f"{object_type} {name!r:.60}": " ".join(re.sub(r"--[^\n]*", "", statement).split())
        for object_type, name, statement in rows
    }
