import sqlite3

import pytest

from natstim.errors import InputError, StateError, StorageError
from natstim.v1.session_pb2 import Answer, Marker, Setup
from natstim_logger import attempts, listing
from tests.support.sessions import SETUP, answer, noise_trials, start, store


def test_repeated_messages_count_once(logger):
    session = store(logger)
    given = Answer(response=1, rt_ms=450, dropped_frames=2, flip_intervals_us=[10_000, 30_000])
    for _ in range(2):
        assert logger.start_attempt("a", session.id, 1, SETUP) == 1
        logger.record_answer("a", given)
    summary = logger.session(session.id)
    assert (summary.answered, summary.dropped_frames) == (1, 2)
    assert summary.tallies[0].correct == (noise_trials(1)[0].natural == 1)
    first, second, _ = logger.trials(session.id, with_flips=True)
    assert (first.answer, first.attempts, first.setup) == (given, 1, SETUP)
    assert not second.HasField("answer")
    assert logger.next_trial(session.id)[0].number == 2


def test_an_answer_with_only_default_values_is_still_an_answer(logger):
    session = store(logger, count=1)
    logger.record_answer(start(logger, session, 1), Answer())
    assert next(logger.trials(session.id)).HasField("answer")
    assert logger.next_trial(session.id) is None


def test_a_trial_that_was_cut_off_comes_again_and_is_marked(logger):
    session = store(logger)
    dead = start(logger, session, 1)
    logger.record_interruption(start(logger, session, 1), "response box unplugged")
    assert logger.next_trial(session.id)[0].number == 1
    live = start(logger, session, 1)
    with pytest.raises(StateError, match="started again"):
        logger.record_answer(dead, Answer(response=0))
    logger.record_answer(live, Answer(response=1))
    record = next(logger.trials(session.id))
    assert (record.attempts, record.answer.response) == (3, 1)
    assert record.interruptions == ["cut off", "response box unplugged"]


def test_an_answer_is_final(logger, database):
    session = store(logger)
    attempt = start(logger, session, 1)
    with pytest.raises(InputError, match="response must be from 0 to 1"):
        logger.record_answer(attempt, Answer(response=2))
    logger.record_answer(attempt, Answer(response=0))
    with pytest.raises(StateError, match="already ended"):
        logger.record_answer(attempt, Answer(response=1))
    for trial in (1, 3):
        with pytest.raises(StateError, match="not the one that is due"):
            start(logger, session, trial)
    with pytest.raises(sqlite3.IntegrityError, match="append-only"), database.transaction() as sql:
        sql.execute("UPDATE answers SET attempt = 1")


def test_on_a_full_disk_the_open_trial_is_saved_and_no_other_starts(logger, database, monkeypatch):
    session = store(logger)
    answer(logger, session, 1)
    attempt = start(logger, session, 2)
    finish, ballast = attempts._end, database.folder.ballast

    def full_until_the_ballast_goes(*arguments):
        if ballast.exists():
            raise sqlite3.OperationalError("database or disk is full")
        finish(*arguments)

    assert ballast.exists()
    monkeypatch.setattr(attempts, "_end", full_until_the_ballast_goes)
    monkeypatch.setattr(database.folder, "free_bytes", lambda: 0)
    logger.record_answer(attempt, Answer(response=1))
    assert logger.start_attempt(attempt, session.id, 2, SETUP) == 1
    with pytest.raises(StorageError, match="disk is full"):
        start(logger, session, 3)
    assert logger.session(session.id).answered == 2


def test_only_an_attempt_that_never_ended_counts_as_cut_off(logger):
    session = store(logger)
    assert (logger.session(session.id).cut_off, logger.last_setup(session.id)) == (False, None)
    attempt = start(logger, session, 1)
    assert logger.session(session.id).cut_off
    assert not logger.record_interruption(attempt, "paused").cut_off
    logger.start_attempt("b", session.id, 1, other := Setup(rig_json='{"refresh_hz": 60}'))
    assert not logger.record_answer("b", Answer(response=0)).cut_off
    assert logger.last_setup(session.id) == other


def test_a_missed_deadline_is_over_but_not_scored(logger):
    session = store(logger, count=1)
    summary = logger.record_answer(start(logger, session, 1), Answer(rt_ms=2000))
    assert (summary.answered, summary.finished, list(summary.tallies)) == (1, True, [])
    assert not next(logger.trials(session.id)).answer.HasField("response")


def test_late_markers_join_their_answer_once(logger):
    session, late = store(logger), [Marker(code=9, event="correct", time=2)]
    attempt = start(logger, session, 1)
    with pytest.raises(StateError, match="no answer"):
        logger.add_markers(attempt, late)
    given = Answer(response=0, markers=[Marker(code=1, event="stimulus", time=1)])
    for _ in range(2):
        logger.record_answer(attempt, given)
        logger.add_markers(attempt, late)
    with pytest.raises(StateError, match="Other markers"):
        logger.add_markers(attempt, [])
    assert list(next(logger.trials(session.id)).answer.markers) == [*given.markers, *late]


@pytest.mark.parametrize(("limit", "value"), [("BATCH_TRIALS", 2), ("BATCH_BYTES", 1)])
def test_listing_is_the_same_in_batches_of_any_size(logger, monkeypatch, limit, value):
    session = store(logger, count=7)
    for trial in (1, 2, 3):
        start(logger, session, trial)
        logger.record_answer(start(logger, session, trial), Answer(flip_intervals_us=[trial]))
    start(logger, session, 4)
    whole = list(logger.trials(session.id))
    assert [each.attempts for each in whole] == [2, 2, 2, 1, 0, 0, 0]
    assert [list(each.interruptions) for each in whole] == [["cut off"]] * 4 + [[]] * 3
    assert not whole[0].answer.flip_intervals_us
    monkeypatch.setattr(listing, limit, value)
    assert list(logger.trials(session.id)) == whole
    later = list(logger.trials(session.id, with_flips=True, after=1, answered_only=True))
    assert [list(each.answer.flip_intervals_us) for each in later] == [[2], [3]]
    assert [each.HasField("setup") for each in later] == [True, False]
