import csv
import json
import sqlite3

import pytest

from natstim.control.export import export, trial_table
from natstim.control.maintenance import RigLoggerClient
from natstim.control.preparation import blank_session
from natstim.errors import RemedyError, StateError, StorageError
from natstim.launch.supervisor import free_ports
from natstim.rpc.display import DisplayClient
from natstim.v1.session_pb2 import Answer, DisplayFile, Enrolment, Marker, StoredFit
from natstim_logger.verification import _ROW_NAMES
from tests.services.logger.support import morph_tracks, morph_trials, store_trials
from tests.support.sessions import answer, start, store


@pytest.fixture
def session(logger, database):
    """One that has a row in every table, which nothing keeps from being changed."""
    session = store_trials(logger, morph_trials(3, 1), morph_tracks(1, "staircase")).session
    logger.record_interruption(start(logger, session, 1), "paused")
    answer(logger, session, 1)
    logger.record_answer(attempt := start(logger, session, 2), Answer(response=1, rt_ms=450))
    logger.add_markers(attempt, [Marker(code=3)])
    logger.set_aside(session.id, "pilot")
    logger.set_note(session.id, "tired")
    logger.enrol(Enrolment(study="depth", subject="p01"))
    logger.store_session(session, [], fits=[StoredFit(digest="fit", file=b"model")])
    logger.sync_display_files([DisplayFile(name="onset.json", content=b"{}")])
    with database.exclusive() as sql:
        sql.setconfig(sqlite3.SQLITE_DBCONFIG_ENABLE_TRIGGER, False)
    assert logger.verify().faults == []
    return session


def test_one_flipped_bit_in_any_column_is_named(logger, database, session):
    with database.exclusive() as sql:
        sql.execute("PRAGMA foreign_keys = OFF")
        tables = sql.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        columns = [
            (table, column, *sql.execute(f"SELECT max({column}) FROM {table}").fetchone())
            for (table,) in tables
            for (column,) in sql.execute("SELECT name FROM pragma_table_info(?)", (table,))
            if table not in ("scrub_owed", "erasures")
        ]
    assert {table for table, *_ in columns} == {*_ROW_NAMES, "textures", "setups"}
    for table, column, value in columns:
        if isinstance(value, int):
            flipped = value ^ 64
        else:
            raw = (value if isinstance(value, bytes) else value.encode()) or b"A"
            flipped = raw[:-1] + bytes([raw[-1] ^ 1])
            flipped = flipped if isinstance(value, bytes) else flipped.decode()
        change = f"UPDATE {table} SET {column} = ? WHERE {column} = ?"
        with database.transaction() as sql:
            assert sql.execute(change, (flipped, value)).rowcount
        assert logger.verify().faults, (table, column)
        with database.transaction() as sql:
            sql.execute(change, (value, flipped))
    assert logger.verify().faults == []


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        ("UPDATE answers SET message = x'0800' WHERE trial = 2", "The answer to trial 2 of {} has"),
        ("UPDATE trials SET message = x'ffff' WHERE number = 3", "Trial 3 of {} has been altered"),
        ("UPDATE sessions SET subject = 'p02'", "Session s"),
        ("UPDATE textures SET pixels = zeroblob(256) WHERE rowid = 1", "not match its digest"),
        ("DELETE FROM textures WHERE rowid = 5", "Trial 3 of {} has lost its texture"),
        ("DELETE FROM answers WHERE trial = 1", "has 1 answers, but 2 were given"),
        ("DELETE FROM trials WHERE number = 3", "has 2 trials, but 3 were stored"),
        ("DELETE FROM tracks", "has lost one of its tracks"),
    ],
)
def test_verify_says_what_is_damaged(logger, database, session, damage, fault):
    with database.transaction() as sql:
        sql.execute(damage)
    (found,) = logger.verify().faults
    assert fault.format(f"session {session.id}") in found


@pytest.mark.parametrize(
    "damage", ["textures SET pixels = zeroblob(256)", "trials SET message = ''"]
)
def test_what_is_damaged_is_never_shown(logger, database, damage):
    session = store(logger)
    with database.transaction() as sql:
        sql.execute(f"UPDATE {damage}")
    with pytest.raises(StateError, match="damaged"):
        logger.next_trial(session.id)


@pytest.mark.parametrize(
    ("statement", "intact_trials"),
    [
        ("UPDATE answers SET message = x'0800' WHERE trial = 2", [1]),
        ("UPDATE answers SET message = x'ffff' WHERE trial = 1", [2]),
        ("UPDATE answers SET flips = x'00' WHERE trial = 1", [2]),
        ("UPDATE trials SET message = x'ffff' WHERE number = 2", [1]),
        ("UPDATE attempts SET started = 'never' WHERE trial = 2", [1]),
        ("UPDATE interruptions SET reason = 'other'", [2]),
        ("UPDATE markers SET message = x''", [1]),
        ("DELETE FROM answers WHERE trial = 1", [2]),
        ("UPDATE setups SET rig_json = '{}'", []),
        ("UPDATE sessions SET subject = 'p02'", []),
        ("UPDATE sessions SET message = x'ffff'", []),
        ("UPDATE set_aside SET reason = ''", []),
    ],
)
def test_export_rejects_or_skips_damaged_rows(
    logger, database, session, tmp_path, caplog, statement, intact_trials
):
    with database.transaction() as sql:
        sql.execute(statement)
    path = tmp_path / "trials.csv"
    for read in (lambda: export(logger, "csv", path), lambda: trial_table(logger)):
        with pytest.raises(RemedyError, match="damaged") as raised:
            read()
        assert raised.value.remedy == "skip-damaged"
    assert not path.exists()
    assert export(logger, "csv", path, skip_damaged=True) == len(intact_trials)
    with path.open(encoding="utf-8") as file:
        assert [int(row["trial"]) for row in csv.DictReader(file)] == intact_trials
    assert "left out" in caplog.text
    (described,) = json.loads(path.with_suffix(".dictionary.json").read_text("utf-8"))["sessions"]
    assert described["damaged_trials"] == 2 - len(intact_trials)


def test_damaged_answer_does_not_steer_its_track(logger, database, session):
    with database.transaction() as sql:
        sql.execute("UPDATE answers SET message = x'0800' WHERE trial = 2")
        database.progress.clear()
    with pytest.raises(StateError, match="trial 2 is damaged"):
        logger.next_trial(session.id)


def test_damage_is_not_hidden_by_notes_listings_or_backups(logger, database, session, tmp_path):
    with database.transaction() as sql:
        sql.execute("UPDATE notes SET note = 'fired'")
        sql.execute("UPDATE enrolments SET number = 2")
    with pytest.raises(StateError, match="note is damaged"):
        logger.set_note(session.id, "more")
    with pytest.raises(StateError, match="Enrolment 2 in the study depth is damaged"):
        logger.enrolments()
    with (
        DisplayClient(f"127.0.0.1:{free_ports()}") as display,
        RigLoggerClient(logger.address, display) as client,
        pytest.raises(StorageError, match="its copy cannot be restored"),
    ):
        client.backup(tmp_path / "backup.sqlite")
    assert (tmp_path / "backup.sqlite").exists()


def test_verify_names_a_missing_enrolment(logger):
    session = blank_session("p01", "day 1", False, 0)
    session.study = "depth"
    logger.store_session(session, [])
    assert logger.verify().faults == [f"Session {session.id} has a damaged or missing enrolment."]
