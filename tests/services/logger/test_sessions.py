import numpy as np
import pytest

from natstim.control.preparation import blank_session
from natstim.errors import InputError, RemedyError, StateError, StorageError
from natstim.v1.logger_pb2 import StoreSessionRequest
from natstim.v1.session_pb2 import Enrolment, Texture, Trial
from natstim_logger.folder import RESERVE_BYTES
from tests.services.logger.support import answer_next, plain_trials, store_trials
from tests.support.sessions import noise_trials, store


def test_sending_a_session_twice_stores_it_once(logger):
    session = blank_session("007", "noise", True, seed=2**53 - 1)
    trials = noise_trials(3)
    for _ in range(2):
        logger.store_session(session, [trial.stored(n) for n, trial in enumerate(trials, 1)])
    (summary,) = logger.sessions()
    assert (summary.session, summary.trials) == (session, 3)
    _, textures = logger.next_trial(session.id)
    np.testing.assert_array_equal(textures, trials[0].textures.astype("float32"))


def test_a_session_of_1152_large_trials_arrives_whole(logger):
    session = store(logger, count=1152, side=64)
    records = list(logger.trials(session.id))
    assert [record.trial.number for record in records] == list(range(1, 1153))
    last = list(logger.textures(records[-1].trial.texture_digests))
    np.testing.assert_array_equal(last, noise_trials(1152, side=64)[-1].textures.astype("float32"))


def test_a_session_that_breaks_off_leaves_nothing(logger):
    def trials():
        yield noise_trials(1)[0].stored(1)
        raise KeyError("stimgen died")

    session = blank_session("p01", "noise", True, 0)
    with pytest.raises(KeyError, match="stimgen died"):
        logger.store_session(session, trials())
    with pytest.raises(InputError, match="did not arrive whole"):
        logger.call(logger.stub.StoreSession, iter([StoreSessionRequest(session=session)]))
    with pytest.raises(InputError, match="next trial's number is 2, not 3"):
        logger.store_session(session, [noise_trials(1)[0].stored(n) for n in (1, 3)])
    assert (logger.sessions(), logger.verify().textures) == ([], 0)


def test_what_is_stored_cannot_be_replaced(logger):
    session = store(logger)
    with pytest.raises(StateError, match="already has another trial 2"):
        logger.store_session(session, [noise_trials(1, seed=9)[0].stored(2)])
    session.subject = "someone else"
    with pytest.raises(StateError, match="Another session"):
        logger.store_session(session, [])


def test_subjects_are_text(logger):
    subjects = ["007", "7", "a-b", "ab", "AB", "1e3", "'; DROP TABLE sessions; --", "%", "Zoë"]
    for subject in subjects:
        store(logger, subject)
    for subject in subjects:
        assert [each.session.subject for each in logger.sessions(subject)] == [subject]


@pytest.mark.parametrize("subject", ["", " p01", "a\nb", "\x1b[2J", "x" * 101])
def test_a_subject_that_cannot_be_seen_is_refused(logger, subject):
    with pytest.raises(InputError, match="subject must be 1 to 100 characters"):
        store(logger, subject)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (Trial(natural=2), "must be from 0 to 1"),
        (Trial(phase="tset"), "Did you mean 'test'"),
        (Trial(factors_json="[1]"), "must be a JSON object"),
        (Trial(track=1), "needs its track 1"),
    ],
)
def test_a_trial_that_could_not_be_shown_is_refused(logger, change, message):
    ((trial, textures),) = plain_trials(1)
    trial.MergeFrom(change)
    with pytest.raises(InputError, match=message):
        store_trials(logger, [(trial, textures)])
    assert logger.sessions() == []


@pytest.mark.parametrize(("value", "message"), [(255, "runs from 255"), (np.nan, "runs from nan")])
def test_a_texture_that_is_no_luminance_is_refused(logger, value, message):
    ((trial, _),) = plain_trials(1)
    texture = Texture(height=2, width=2, pixels=np.full(4, value, "<f4").tobytes())
    with pytest.raises(InputError, match=message):
        store_trials(logger, [(trial, [texture, texture])])


def test_a_session_with_no_room_is_told_that_it_needs_more_than_is_free(
    logger, database, monkeypatch
):
    monkeypatch.setattr(database.folder, "free_bytes", lambda: RESERVE_BYTES + 2**20 + 2**19)
    with pytest.raises(StorageError, match="33 MiB are free, and this session needs at least 34"):
        store_trials(logger, plain_trials(30, side=64))


def test_adding_trials_reopens_a_finished_session(logger):
    first, second = plain_trials(2)
    session = store_trials(logger, [first]).session
    assert answer_next(logger, session.id, response=0)[2].finished
    summary = logger.store_session(session, [second])
    assert (summary.finished, summary.answered, summary.trials) == (False, 1, 2)
    assert answer_next(logger, session.id, response=0)[2].finished


def test_notes_are_appended_and_a_stale_edit_is_a_conflict(logger):
    session = store(logger)
    for note in ("wore glasses", "tired", "tired"):
        logger.set_note(session.id, note)
    stored = "wore glasses | tired"
    assert logger.session(session.id).note == stored
    with pytest.raises(RemedyError, match="wore glasses") as raised:
        logger.set_note(session.id, "wore lenses", expected_note="")
    assert (raised.value.remedy, logger.session(session.id).note) == ("note-conflict", stored)
    for note in ("wore lenses", ""):
        logger.set_note(session.id, note, expected_note=stored)
        stored = logger.session(session.id).note
        assert stored == note


def test_enrolment_gives_the_lowest_free_number_and_joins_the_summary(logger):
    def enrol(subject, **fields):
        return logger.enrol(Enrolment(study="depth", subject=subject, **fields))

    assert [enrol(subject).number for subject in "abc"] == [1, 2, 3]
    assert enrol("a", simulated=True).number == 1
    assert logger.erase_subject("b") == 0
    assert enrol("d").number == 2
    again = enrol("c", fields_json='{"age": 24}')
    assert (again.number, again.fields_json) == (3, '{"age": 24}')
    assert [each.subject for each in logger.enrolments("depth")] == ["a", "d", "c", "a"]
    assert logger.enrolments("other") == []
    session = blank_session("c", "day-a", False, 0)
    session.study = "depth"
    assert logger.store_session(session, []).enrolment == again
    with pytest.raises(InputError, match="JSON object"):
        enrol("e", fields_json="age=24")


def test_setting_aside_keeps_the_reason_and_can_be_undone(logger):
    session = store(logger)
    logger.set_aside(session.id, "pilot")
    assert logger.session(session.id).set_aside == "pilot"
    logger.set_aside(session.id, "")
    assert logger.session(session.id).set_aside == ""
