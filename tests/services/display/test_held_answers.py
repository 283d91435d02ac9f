"""An answer that the logger cannot take is kept on the display's disk until it can."""

import stat

import pytest

from natstim.errors import UnauthenticatedError, UnavailableError
from natstim.rpc.address import Address
from natstim.rpc.logger import LoggerClient
from natstim.v1 import display_pb2 as pb
from natstim_display.session.held_answers import HeldAnswers
from tests.services.display.support import (
    OVER,
    Failing,
    display,
    journal_lines,
    make_trial,
    reach,
    run_here,
    store,
)
from tests.support.processes import eventually, service


def stop_while_holding(apparatus, logger, session):
    """Gives the status, and the file of the answer to the session's first trial."""

    def stop(control):
        eventually(lambda: control.status.state == pb.STATE_WAITING)
        control.stop()

    gone = Failing(logger, "record_answer", 1, UnavailableError("Gone."))
    status = run_here(apparatus, gone, session, stop)
    (path,) = (apparatus.data / "held-answers").iterdir()
    return status, path


def test_a_stop_gives_no_tone_and_the_answer_is_stored_before_the_session_goes_on(
    off_screen, logger
):
    apparatus, session = off_screen(), store(logger, 2)
    apparatus.speaker.play = lambda right: pytest.fail("a tone")
    status, path = stop_while_holding(apparatus, logger, session)
    assert (status.state, logger.session(session).answered) == (pb.STATE_STOPPED, 0)
    assert "on the display's disk" in status.reason
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]

    assert run_here(off_screen(), logger, session).summary.answered == 2
    assert [record.attempts for record in logger.trials(session)] == [1, 1]
    assert not any(path.parent.iterdir())


def test_only_erasing_its_subject_drops_an_answer(off_screen, logger, tmp_path):
    session = store(logger, 2, subject="withdrew")
    _, path = stop_while_holding(off_screen(), logger, session)
    (damaged := path.with_name("cut-short.json")).write_text(path.read_text()[:50])
    held = HeldAnswers(path.parent)
    with service("logger", tmp_path / "other") as (address, _), LoggerClient(address) as other:
        held.deliver(other)
        assert path.exists()

        # As after restoring a backup from before the trial.
        store(other, 2, subject="withdrew", session_id=session)
        content = path.read_bytes()
        held.deliver(other)
        assert (other.session(session).answered, path.exists()) == (1, False)

    path.write_bytes(content)
    logger.erase_subject("withdrew")
    held.deliver(logger)
    assert list(path.parent.iterdir()) == [damaged]


def test_a_refused_token_fails_the_session_but_loses_no_answer(off_screen, logger):
    session = store(logger, 1)
    refusing = Failing(logger, "record_answer", 1, UnauthenticatedError("Unknown token."))
    status = run_here(off_screen(), refusing, session)
    assert status.state == pb.STATE_FAILED
    assert status.reason.startswith("Unknown token. The last answer is on the display's disk")
    assert run_here(off_screen(), logger, session).resumed_after == 1


def test_a_display_disk_that_fails_does_not_stop_the_session(off_screen, logger, tmp_path):
    (tmp_path / "held-answers").touch()
    assert run_here(off_screen(), logger, store(logger, 2)).summary.answered == 2


def test_an_answer_outlives_the_logger_and_then_the_display(tmp_path):
    journal = tmp_path / "journal"
    settings = {"journal": journal.name, "simulation_speed": 200}

    def last_step():
        return [(line["trial"], line["step"]) for line in journal_lines(journal)][-1:]

    with (
        service("logger", tmp_path / "logger") as (address, first),
        LoggerClient(address) as logger,
    ):
        trials = [make_trial(n, timing={"hold_ms": 400_000}) for n in (1, 2)] + [make_trial(3)]
        session, again = store(logger, trials), {"port": Address.parse(address).port}
        with display(tmp_path, logger, **settings) as (client, process):
            client.run(session)
            eventually(lambda: last_step() == [(1, "onset")])
            first.kill()
            assert "logger" in reach(client, pb.STATE_WAITING).reason
            assert last_step() == [(1, "answered")]
            with service("logger", tmp_path / "logger", **again) as (_, second):
                eventually(lambda: last_step() == [(2, "onset")])
                second.kill()
            reach(client, pb.STATE_WAITING)
            process.kill()

        with (
            display(tmp_path, logger, **settings) as (client, _),
            service("logger", tmp_path / "logger", **again),
        ):
            # Nobody asks: the display stores the answer, and names the session that it left.
            status = eventually(lambda: (status := client.status()).reason and status)
            assert (status.state, status.summary.answered) == (pb.STATE_IDLE, 2)
            assert f"natstim resume {session[:9]}" in status.reason
            client.run(session)
            assert reach(client, *OVER).state == pb.STATE_FINISHED
            assert [record.attempts for record in logger.trials(session)] == [1, 1, 1]

            logger.erase_subject("s1")
            assert "s1" not in str(client.stop())
