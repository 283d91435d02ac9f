"""The fits that sessions used."""

import sqlite3

from natstim.errors import NotFoundError
from natstim.sessions.validation import check_label
from natstim.v1.session_pb2 import StoredFit
from natstim_logger import rows


def insert_fit(connection: sqlite3.Connection, fit: StoredFit) -> None:
    check_label("A fit's digest", fit.digest)
    file = fit.file
    fit.ClearField("file")
    rows.insert(connection, "fits", fit.digest, fit.SerializeToString(), file, replace=True)


def load_fit(connection: sqlite3.Connection, digest: str, with_file: bool) -> StoredFit:
    row = connection.execute("SELECT * FROM fits WHERE digest = ?", (digest,)).fetchone()
    # A damaged copy counts as missing, so that stimgen's own can replace it.
    if not row or not rows.is_intact(row):
        raise NotFoundError(f"The logger has no intact copy of the fit {digest:.64}.")
    fit = StoredFit.FromString(row[2])
    if with_file:
        fit.file = row[3]
    return fit
