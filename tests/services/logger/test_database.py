"""The logger's files: at start-up, and when another program meddles with them."""

import os
import shutil
import sqlite3
import stat
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from natstim.errors import StateError, StorageError
from natstim.launch.supervisor import free_ports
from natstim.v1.session_pb2 import Answer
from natstim_logger import attempts
from natstim_logger.database import Database
from tests.services.logger.support import logger_on
from tests.support.processes import NATSTIM
from tests.support.sessions import answer, start, store


def remove(*names):
    return lambda folder, _: [(folder / f"natstim.sqlite{name}").unlink() for name in names]


def swap(folder, backup):
    shutil.copy(backup, folder / "new")
    (folder / "new").replace(folder / "natstim.sqlite")


def empty_and_copy(folder, backup):
    shutil.rmtree(folder)
    folder.mkdir()
    shutil.copy(backup, folder / "natstim.sqlite")


MEDDLING = {
    "remove the database": remove(""),
    "remove its log": remove("-wal"),
    "remove the log's index": remove("-shm"),
    "remove the folder": lambda folder, _: shutil.rmtree(folder),
    "swap the database": swap,
    "restore by hand": empty_and_copy,
}


def after_a_kill(folder, copy):
    """The files as a logger that is killed now would leave them."""
    subprocess.run(["cp", "-r", folder, copy], check=True)
    return copy


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("natstim.sqlite*")}


@pytest.mark.parametrize("during_the_write", [False, True])
@pytest.mark.parametrize("how", MEDDLING)
def test_the_next_start_finds_every_acknowledged_answer(
    logger, database, tmp_path, monkeypatch, how, during_the_write
):
    folder, session = database.folder.path, store(logger)
    logger.backup(backup := tmp_path / "backup.sqlite")
    answer(logger, session, 1)
    attempt, end = start(logger, session, 2), attempts._end
    if during_the_write:
        monkeypatch.setattr(attempts, "_end", lambda *a: (end(*a), MEDDLING[how](folder, backup)))
    else:
        MEDDLING[how](folder, backup)
    logger.record_answer(attempt, Answer(response=1))

    kept = [path.read_bytes() for path in folder.glob("kept/*")]
    assert kept == [backup.read_bytes()] * (MEDDLING[how] in (swap, empty_and_copy))
    with logger_on(after_a_kill(folder, tmp_path / "next")) as restarted:
        assert restarted.session(session.id).answered == 2
        assert restarted.verify().faults == []
    with pytest.raises(StateError, match="Another logger"):
        Database(folder)


def test_a_backup_of_a_removed_database_is_whole(logger, database, tmp_path):
    store(logger)
    database.path.unlink()
    logger.backup(tmp_path / "copy" / "natstim.sqlite")
    with logger_on(tmp_path / "copy") as copy:
        assert copy.sessions() == logger.sessions() != []


def test_a_database_removed_just_before_a_stop_is_there_afterwards(tmp_path):
    with logger_on(tmp_path) as logger:
        store(logger)
        (tmp_path / "natstim.sqlite").unlink()
    with logger_on(tmp_path) as logger:
        assert len(logger.sessions()) == 1


@pytest.mark.parametrize("what", ["a backup", "nothing", "an empty log"])
def test_an_overwritten_database_takes_no_write_until_a_restore(logger, database, tmp_path, what):
    session = store(logger)
    logger.backup(backup := tmp_path / "backup.sqlite")
    attempt = start(logger, session, 1)
    target = database.folder.log if what == "an empty log" else database.path
    target.write_bytes(backup.read_bytes() if what == "a backup" else b"")
    for call in (lambda: logger.record_answer(attempt, Answer()), logger.sessions):
        with pytest.raises(StorageError, match=r"overwritten.*natstim restore"):
            call()
    logger.restore(backup)
    answer(logger, session, 1)
    assert logger.verify().faults == []


def test_stopping_writes_nothing_into_a_backup_that_overwrote_the_database(tmp_path):
    with logger_on(folder := tmp_path / "logger") as logger:
        store(logger)
        logger.backup(backup := tmp_path / "backup.sqlite")
        store(logger, "later", seed=1)
        shutil.copyfile(backup, folder / "natstim.sqlite")
    assert (folder / "natstim.sqlite").read_bytes() == backup.read_bytes()
    with pytest.raises(StorageError, match="does not belong with the write-ahead log"):
        Database(folder)


def test_a_program_that_uses_sqlite_properly_does_not_stop_the_logger(logger, database):
    session = store(logger)
    script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute(sys.argv[2])"
    for trial, statement in enumerate(
        ("SELECT * FROM trials", "PRAGMA wal_checkpoint(TRUNCATE)"), 1
    ):
        subprocess.run([sys.executable, "-c", script, database.path, statement], check=True)
        answer(logger, session, trial)
    assert (logger.verify().faults, logger.storage().kept) == ([], [])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(b""), "is empty, but its write-ahead log is not"),
        (Path.unlink, "is missing, but its write-ahead log is there"),
        (lambda path: path.write_bytes(bytes(8192)), "does not belong with"),
    ],
)
def test_a_log_without_its_database_is_refused_and_left_alone(
    logger, database, tmp_path, damage, message
):
    store(logger)
    folder = after_a_kill(database.folder.path, tmp_path / "crashed")
    damage(folder / "natstim.sqlite")
    before = contents(folder)
    with pytest.raises(StorageError, match=f"{message}.*Nothing was changed.*natstim restore"):
        Database(folder)
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [("user_version = 4", "format 4.*Upgrade"), ("application_id = 1", "not a natstim database")],
)
def test_a_database_of_another_kind_is_left_alone(tmp_path, change, message):
    Database(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "natstim.sqlite")) as sql:
        sql.execute(f"PRAGMA {change}")
    before = contents(tmp_path)
    with pytest.raises(StorageError, match=message):
        Database(tmp_path)
    assert contents(tmp_path) == before


def test_every_file_is_the_owners_alone(logger, database, tmp_path):
    answer(logger, store(logger), 1)
    logger.backup(backup := tmp_path / "backup.sqlite")
    logger.restore(backup)
    paths = [backup, database.folder.path, *database.folder.path.rglob("*")]
    assert {"ballast", "actions.jsonl", "natstim.sqlite-wal", "kept"} < {p.name for p in paths}
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_an_unwritable_folder_stops_the_logger_at_start():
    # Root may write anywhere, so it changes user, and keeps only the right to read Python's files.
    user = os.getuid() or 65534
    setpriv = [
        *("setpriv", f"--reuid={user}"),
        *("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"),
    ]
    with tempfile.TemporaryDirectory() as folder:
        Database(Path(folder)).close()
        (Path(folder) / "natstim.sqlite").chmod(0o666)
        Path(folder).chmod(0o555)
        arguments = ["serve", "logger", f"--data={folder}", f"--listen=127.0.0.1:{free_ports()}"]
        done = subprocess.run(
            [*(setpriv if os.getuid() == 0 else []), *NATSTIM, *arguments],
            capture_output=True,
            text=True,
            env=os.environ | {"NATSTIM_HOME": folder},
        )
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: User id {user} cannot write in {folder}")
