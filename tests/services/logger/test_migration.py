import hashlib
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from natstim.errors import InputError, StorageError
from natstim.sessions.validation import check_session, check_trial
from natstim_logger.database import Database
from natstim_logger.sessions import find_sessions
from natstim_logger.verification import verify
from tests.released import DATABASE, RELEASE_0_2, extract_release
from tests.services.logger.support import logger_on, traces
from tests.support.sessions import store

STATES = [
    ("007", 9, 9, True, False, ""),
    ("Zoë", 4, 4, True, False, ""),
    ("pilot", 9, 9, True, False, "the door was open"),
    ("half-done", 3, 9, False, True, ""),
    ("half-of-exp1", 2, 4, False, True, ""),
    ("script", 3, 3, True, False, ""),
    ("script", 0, 0, True, False, ""),
]


def states(summaries):
    return [
        (
            each.session.subject,
            each.answered,
            each.trials,
            each.finished,
            each.cut_off,
            each.set_aside,
        )
        for each in summaries
    ]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "released").mkdir()
    shutil.copy(DATABASE, folder)
    return folder


def test_the_released_database_opens_whole_and_is_kept(folder):
    with logger_on(folder) as logger, closing(sqlite3.connect(DATABASE)) as old:
        summaries = logger.sessions()
        assert states(summaries) == STATES
        assert logger.verify().faults == []
        for key, summary in enumerate(summaries, 1):
            check_session(summary.session)
            query = "SELECT phase, sum(answered), sum(correct) FROM tallies WHERE session = ?"
            tallies = {(each.phase, each.answered, each.correct) for each in summary.tallies}
            assert tallies == set(old.execute(f"{query} GROUP BY phase", (key,)))
            for record in logger.trials(summary.session.id):
                check_trial(record.trial)
                assert record.trial.HasField("natural")
                assert record.answer.HasField("response") == record.HasField("answer")
        records = list(logger.trials(summaries[3].session.id, with_flips=True))
    assert list(records[0].answer.flip_intervals_us) == [16_667] * 203 + [33_333]
    assert [list(each.interruptions) for each in records[:4]] == [[], ["paused"], [], ["cut off"]]
    Database(folder).close()
    (kept,) = folder.glob("kept/*")
    assert (kept.read_bytes(), kept.stat().st_mode & 0o777) == (DATABASE.read_bytes(), 0o600)


def test_a_released_backup_is_restored(logger):
    logger.restore(DATABASE)
    assert states(logger.sessions()) == STATES


def test_erasure_reaches_the_copy_from_before_the_migration(folder):
    with logger_on(folder) as logger:
        assert logger.erase_subject("half-done") == 1
        assert traces(folder, b"half-done", b"half-of-exp1") == [b"half-of-exp1"]
        logger.restore(next(folder.glob("kept/*")))
        assert states(logger.sessions()) == STATES[:3] + STATES[4:]


@pytest.mark.parametrize(
    "damage", ["SET message = x'ffff'", "SET natural_place = 1 - natural_place"]
)
def test_damage_is_not_given_a_checksum(logger, folder, damage):
    with closing(sqlite3.connect(path := folder / DATABASE.name)) as sql, sql:
        sql.execute(f"UPDATE trials {damage} WHERE number = 2")
    before = path.read_bytes()
    with pytest.raises(StorageError, match=r"cannot migrate.*damaged"):
        Database(folder)
    assert path.read_bytes() == before
    with pytest.raises(InputError, match=r"Nothing was restored.*damaged"):
        logger.restore(path)


def killed_at_each_step(action, folder):
    """For each run, the sessions that the next start finds, and its kept files."""
    out = folder.with_name("runs")
    module = "tests.services.logger.kill_at_each_step"
    subprocess.run([sys.executable, "-m", module, action, folder, out], check=True)
    runs = sorted(out.iterdir(), key=lambda run: int(run.name))
    assert len(runs) > 15
    for run in runs:
        with closing(Database(run)) as database, database.snapshot() as sql:
            assert verify(sql).faults == []
            assert list(database.folder.scratch.iterdir()) == []
            yield states(find_sessions(sql, "", "")), database.folder.kept_databases()


def test_a_migration_survives_a_kill_at_any_step(folder):
    for found, (kept,) in killed_at_each_step("migrate", folder):
        assert (found, kept.read_bytes()) == (STATES, DATABASE.read_bytes())


def test_a_restore_survives_a_kill_at_any_step(logger, database):
    store(logger, "replaced")
    before, restored = states(logger.sessions()), []
    for found, kept in killed_at_each_step("restore", database.folder.path):
        restored.append(found == STATES)
        if found == STATES:
            with closing(sqlite3.connect(*kept)) as sql:
                assert states(find_sessions(sql, "", "")) == before
        else:
            assert (found, kept) == (before, [])
    assert restored == sorted(restored)
    assert (restored[0], restored[-1]) == (False, True)


def test_format1_migration_gives_the_messages_that_release_0_2_0_gave(folder):
    expected = json.loads((RELEASE_0_2 / "format1-migrated.json").read_text())
    with closing(Database(folder)) as database, database.snapshot() as sql:
        for table, number_column in (("trials", "number"), ("answers", "trial")):
            rows = sql.execute(f"SELECT message FROM {table} ORDER BY session, {number_column}")
            assert [hashlib.sha256(row[0]).hexdigest()[:12] for row in rows] == expected[table]


def test_format2_migration_keeps_every_row_and_its_damage(tmp_path):
    path = extract_release("data", tmp_path) / "logger/natstim.sqlite"
    with closing(sqlite3.connect(path)) as old, old:
        old.execute("UPDATE notes SET note = 'edited by hand'")
        tables = [
            name for (name,) in old.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        ]
        expected = {table: old.execute(f"SELECT * FROM {table}").fetchall() for table in tables}
    with closing(Database(path.parent)) as database, database.snapshot() as sql:
        assert {
            table: sql.execute(f"SELECT * FROM {table}").fetchall() for table in tables
        } == expected
        (fault,) = verify(sql).faults
    assert fault.startswith("The note on session")
