"""Whoever was erased stays erased, and nobody else is."""

import shutil

import pytest

from natstim.errors import StateError
from natstim.v1.session_pb2 import Enrolment
from tests.services.logger.support import logger_on, traces
from tests.support.processes import service
from tests.support.sessions import store


def list_subjects(logger):
    records = [summary.session for summary in logger.sessions()] + logger.enrolments()
    return sorted({record.subject for record in records})


def test_subject_who_was_only_enrolled_is_not_restored(logger, database, tmp_path):
    for subject in ("withdrew", "stays"):
        logger.enrol(Enrolment(study="s", subject=subject, fields_json=f'{{"n": "{subject}-x"}}'))
    logger.backup(backup := tmp_path / "backup.sqlite")
    logger.erase_subject("withdrew")
    assert logger.restore(backup).erased_subjects == ["withdrew"]
    assert list_subjects(logger) == ["stays"]
    assert traces(database.folder.path, b"withdrew") == []


def test_new_subject_with_an_erased_id_is_restored(logger, tmp_path):
    for _ in range(2):
        logger.enrol(Enrolment(study="s", subject="p01"))
        session = store(logger, "p01")
        if not logger.list_erasures():
            logger.erase_subject("p01")
    logger.backup(backup := tmp_path / "backup.sqlite")
    assert logger.restore(backup).erased_subjects == []
    assert [summary.session.id for summary in logger.sessions()] == [session.id]
    assert len(logger.enrolments()) == 1


def test_erasures_reach_a_new_disk_through_a_later_backup(logger, tmp_path):
    store(logger, "withdrew")
    logger.backup(earlier := tmp_path / "earlier.sqlite")
    logger.erase_subject("withdrew")
    logger.backup(later := tmp_path / "later.sqlite")
    with logger_on(tmp_path / "new-disk") as new_logger:
        new_logger.restore(later)
        new_logger.restore(earlier)
        assert list_subjects(new_logger) == []


def test_backup_copied_in_by_hand_loses_erased_subjects_at_start(tmp_path):
    with logger_on(directory := tmp_path / "logger") as logger:
        for subject in ("withdrew", "stays"):
            store(logger, subject)
        logger.backup(backup := tmp_path / "backup.sqlite")
        logger.erase_subject("withdrew")
    shutil.copy(backup, directory / "natstim.sqlite")
    with service("logger", directory):
        assert traces(directory, b"withdrew", b"stays") == [b"stays"]


def test_erasure_follows_renames_into_kept_files_and_backups(logger, database, tmp_path):
    first, second = store(logger, "first-id"), store(logger, "second-id", seed=1)
    logger.enrol(Enrolment(study="s", subject="first-id"))
    logger.backup(backup := tmp_path / "backup.sqlite")
    kept = database.folder.path / logger.restore(backup).kept
    for old_id, new_id in (("first-id", "t"), ("second-id", "first-id"), ("t", "second-id")):
        logger.rename_subject(old_id, new_id, False, {})
    assert logger.erase_subject("second-id") == 1
    assert traces(database.folder.kept, first.id.encode(), second.id.encode()) == [
        second.id.encode()
    ]
    for path in (kept, backup):
        logger.restore(path)
        assert [summary.session.id for summary in logger.sessions()] == [second.id]
        assert logger.enrolments() == []


def test_erased_session_cannot_be_stored_again(logger):
    session = store(logger)
    logger.erase_subject("p01")
    with pytest.raises(StateError, match="was erased"):
        logger.store_session(session, [])


def test_erasure_after_an_undone_merge_spares_the_other_subject(logger, database, tmp_path):
    store(logger, "withdrew")
    spared = store(logger, "stays", seed=1)
    logger.backup(before_merge := tmp_path / "before.sqlite")
    logger.rename_subject("withdrew", "stays", True, {})
    logger.backup(merged := tmp_path / "merged.sqlite")
    kept = database.folder.path / logger.restore(before_merge).kept
    assert logger.erase_subject("withdrew") == 1
    erasures = logger.list_erasures()
    for path in (merged, kept, before_merge):
        logger.restore(path)
        assert [summary.session.id for summary in logger.sessions()] == [spared.id]
    assert logger.list_erasures() == erasures


def test_restored_list_of_erasures_reaches_kept_files(logger, tmp_path):
    store(logger, "withdrew")
    logger.backup(earlier := tmp_path / "earlier.sqlite")
    logger.erase_subject("withdrew")
    logger.backup(later := tmp_path / "later.sqlite")
    with logger_on(directory := tmp_path / "new-disk") as new_logger:
        new_logger.restore(earlier)
        new_logger.restore(later)
        assert traces(directory, b"withdrew") == []
