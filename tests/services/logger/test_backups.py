"""Backups, restoring them, erasure, and the log of who did which."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from natstim.errors import InputError, NotFoundError, StateError, StorageError
from natstim.v1.logger_pb2 import RestoreRequest
from natstim.v1.session_pb2 import Enrolment
from natstim_logger import backups, listing
from natstim_logger.actions import ActionLog
from natstim_logger.database import Database
from tests.released import DATABASE
from tests.services.logger.support import answer_next, logger_on, traces
from tests.support.sessions import answer, noise_trials, start, store


def test_a_restore_goes_back_to_the_backup_and_can_itself_be_undone(logger, database, tmp_path):
    session = store(logger)
    answer(logger, session, 1)
    start(logger, session, 2)
    logger.backup(backup := tmp_path / "backup.sqlite")
    with pytest.raises(StateError, match="exists"):
        logger.backup(backup)
    then = logger.sessions()
    answer(logger, session, 2)
    store(logger, "later")
    now = logger.sessions()

    done = logger.restore(backup)
    assert (done.sessions, logger.sessions()) == (1, then)
    assert answer_next(logger, session.id, response=0)[0].number == 2
    assert [f"kept/{name}" for name in logger.storage().kept] == [done.kept]
    logger.restore(database.folder.path / done.kept)
    assert (logger.sessions(), logger.verify().faults) == (now, [])


def test_a_copy_made_by_hand_is_restored_with_its_write_ahead_log(logger, database, tmp_path):
    answer(logger, store(logger), 1)
    shutil.copytree(database.folder.path, tmp_path / "by-hand")
    with logger_on(tmp_path / "other") as other:
        other.restore(tmp_path / "by-hand" / "natstim.sqlite")
        assert other.sessions() == logger.sessions()


IGNORE_DELETES = "CREATE TRIGGER keep BEFORE DELETE ON sessions BEGIN SELECT raise(IGNORE); END"


def execute(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as sql, sql:
            sql.execute(statement)

    return change


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_text("subject,trial\n" * 100), "not a database"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9000]), "malformed"),
        (lambda path: path.unlink(), "There is no file"),
        (execute("PRAGMA application_id = 1"), "not a natstim database"),
        (execute("PRAGMA user_version = 4"), "format 4.*Upgrade"),
        (execute("UPDATE trials SET message = x'00' WHERE number = 2"), "Trial 2 .* altered"),
        (execute("DROP TABLE answers"), "damaged"),
        (execute(IGNORE_DELETES), "extra trigger 'keep'"),
        (execute("DROP TRIGGER answers_are_final"), "no trigger 'answers_are_final'"),
        (execute("CREATE VIEW mine AS SELECT 1"), "extra view"),
        (execute("CREATE UNIQUE INDEX one ON answers (trial)"), "extra index"),
        (execute("ALTER TABLE sessions ADD COLUMN name"), "changed table 'sessions'"),
    ],
)
def test_a_file_that_is_no_sound_backup_changes_nothing(
    logger, database, tmp_path, damage, message
):
    store(logger)
    logger.backup(backup := tmp_path / "backup.sqlite")
    store(logger, "later")
    damage(backup)
    with pytest.raises(InputError, match=message):
        logger.restore(backup)
    assert (len(logger.sessions()), logger.storage().kept) == (2, [])
    assert [path for path in database.folder.scratch.rglob("*") if path.is_file()] == []


def test_a_backup_that_breaks_off_is_not_restored(logger):
    whole = DATABASE.read_bytes()
    parts = [RestoreRequest(total_bytes=len(whole)), RestoreRequest(chunk=whole[:-1])]
    with pytest.raises(InputError, match="did not arrive whole"):
        logger.call(logger.stub.Restore, iter(parts))


@pytest.mark.parametrize("name", ["natstim.sqlite", "natstim.sqlite-wal"])
def test_a_backup_is_never_written_onto_the_database(logger, database, tmp_path, name):
    (link := tmp_path / "link").symlink_to(database.folder.path)
    with pytest.raises(InputError, match="logger's own database"):
        logger.backup(link / name, overwrite=True)


def test_an_erased_subject_leaves_no_byte_behind(logger, database, tmp_path):
    kept = store(logger, "stays", count=20, seed=1)
    gone = [store(logger, "withdrew-consent", count=40, seed=seed) for seed in (1, 2)]
    for session in (kept, *gone):
        answer(logger, session, 1)
    logger.set_aside(gone[0].id, "fell asleep")
    logger.set_note(gone[0].id, "has migraines")
    logger.enrol(Enrolment(study="s", subject="withdrew-consent", fields_json='{"born": 1987}'))
    logger.backup(backup := tmp_path / "backup.sqlite")
    logger.restore(backup)
    own_pixels = noise_trials(1, seed=2)[0].textures[0].astype("<f4").tobytes()[:32]
    words = [b"withdrew-consent", b"asleep", b"migraines", b"born", gone[0].id.encode(), own_pixels]

    assert traces(database.folder.kept, *words) == words
    assert logger.erase_subject("withdrew-consent") == 2
    assert traces(database.folder.path, *words) == []
    report = logger.verify()
    assert (report.sessions, report.textures, report.faults) == (1, 40, [])
    assert logger.session(kept.id).answered == 1
    assert [logger.was_erased(each) for each in (gone[0].id, kept.id, "s0")] == [True, False, False]
    with pytest.raises(NotFoundError, match="No subject"):
        logger.erase_subject("")

    logger.restore(database.folder.kept_databases()[0])
    assert [each.session.subject for each in logger.sessions()] == ["stays"]
    assert logger.restore(backup).erased_subjects == ["withdrew-consent"]
    assert logger.was_erased(gone[0].id)
    assert traces(database.folder.path, *words) == []


def test_a_subject_who_is_only_in_a_kept_database_is_erased_too(logger, database, tmp_path):
    logger.backup(backup := tmp_path / "empty.sqlite")
    store(logger, "withdrew-consent\u200b")
    logger.restore(backup)
    assert logger.erase_subject("withdrew-consent") == 1
    assert traces(database.folder.path, b"withdrew-consent") == []


def test_a_kept_file_that_cannot_be_read_is_named_and_not_destroyed(logger, database):
    store(logger)
    database.folder.kept.mkdir()
    (damaged := database.folder.kept / "damaged.sqlite").write_text("p01 " * 100)
    with pytest.raises(StateError, match=r"Delete them.*damaged\.sqlite"):
        logger.erase_subject("p01")
    assert (logger.sessions(), damaged.exists()) == ([], True)


def test_an_erasure_does_not_wait_for_stalled_callers_and_leaves_no_copy(
    logger, database, monkeypatch
):
    session = store(logger, "withdrew-consent")
    monkeypatch.setattr(backups, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(listing, "BATCH_BYTES", 1)
    backup = backups.back_up(database, ActionLog(database.folder.actions, "laptop"))
    export = listing.list_trials(database, listing.ListTrialsRequest(session_id=session.id))
    next(backup), next(export)
    assert traces(database.folder.scratch, b"withdrew-consent")
    logger.erase_subject("withdrew-consent")
    assert traces(database.folder.path, b"withdrew-consent") == []
    with pytest.raises(StateError, match="erased meanwhile"):
        next(backup)
    with pytest.raises(NotFoundError):
        next(export)


def test_the_log_says_who_did_what_and_outlasts_a_restore(logger, database, tmp_path):
    session = store(logger)
    logger.backup(backup := tmp_path / "backup.sqlite")
    logger.set_aside(session.id, "pilot")
    with database.folder.actions.open("a") as file:
        file.write('{"cut off by a full di')
    logger.restore(backup)
    logger.erase_subject("p01")
    lines = database.folder.actions.read_text().splitlines()
    entries = [json.loads(line) for line in lines if line.endswith("}")]
    assert [entry["action"] for entry in entries] == ["backup", "set aside", "restore", "erase"]
    assert {entry["token"] for entry in entries} == {"this-rig"}
    assert logger.was_erased(session.id)


def test_foreign_trigger_is_rejected_in_old_backups_kept_files_and_the_live_database(tmp_path):
    execute(IGNORE_DELETES)(old_backup := shutil.copy(DATABASE, tmp_path / "old.sqlite"))
    with logger_on(directory := tmp_path / "logger") as logger:
        with pytest.raises(InputError, match="extra trigger"):
            logger.restore(old_backup)
        (directory / "kept").mkdir()
        shutil.copy(old_backup, directory / "kept")
        with pytest.raises(StateError, match=r"Delete them.*old\.sqlite"):
            logger.erase_subject("007")
        store(logger)
        subprocess.run(
            [sys.executable, "-m", "sqlite3", directory / DATABASE.name, IGNORE_DELETES], check=True
        )
        with pytest.raises(StorageError, match="extra trigger"):
            logger.erase_subject("p01")
    with pytest.raises(StorageError, match="extra trigger"):
        Database(directory)
