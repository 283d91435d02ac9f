"""The simulated display as a service, and what it does when things go missing."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from natstim.errors import InputError, NotFoundError, StateError, StorageError, UnavailableError
from natstim.rpc.display import shape_of
from natstim.rpc.logger import LoggerClient
from natstim.v1 import display_pb2 as pb
from natstim_display.session import host
from natstim_display.session.control import SessionControl
from natstim_display.trial import events
from tests.services.display.support import (
    BRIEF,
    OVER,
    UNLIMITED,
    Failing,
    display,
    journal_lines,
    make_shape,
    make_trial,
    reach,
    run_here,
    store,
    watch_flips,
    xvfb,
)
from tests.support.processes import eventually, service

ENDLESS = {"hold_ms": 600_000}


@pytest.fixture(scope="module")
def shared(logger, tmp_path_factory):
    folder = tmp_path_factory.mktemp("display")
    with display(folder, logger, journal="journal.jsonl", simulation_speed=200) as (
        client,
        process,
    ):
        yield client, process, folder / "journal.jsonl"


@pytest.fixture
def client(shared):
    yield shared[0]
    shared[0].stop()


def steps(journal, session):
    lines = journal_lines(journal)
    return [(line["trial"], line["step"]) for line in lines if line["session"] == session]


def test_a_session_runs_to_its_end_and_the_status_agrees_with_the_logger(client, logger, shared):
    session = store(logger, [make_trial(n, message="Break" * (n == 3)) for n in range(1, 31)])
    assert client.run(session).summary.session.id == session
    counts = []
    for status in client.watch():
        assert status.summary.session.id == session
        assert sum(tally.answered for tally in status.summary.tallies) == status.summary.answered
        counts.append(status.summary.answered)
        if status.state in OVER:
            break
    assert status.state == pb.STATE_FINISHED
    assert counts == sorted(counts)
    assert status.summary == logger.session(session)
    # The observer, who has only the pixels, can tell these textures apart.
    assert status.summary.tallies[0].correct >= 24
    order = ("started", "onset", "answered", "committed", "tone")
    assert steps(shared[2], session) == [(n, step) for n in range(1, 31) for step in order]
    rig = json.loads(next(logger.trials(session)).setup.rig_json)
    assert (rig["refresh_hz"], rig["encoding"], rig["vsync"]) == (60, "8-bit", True)
    assert client.run(session).summary.answered == 30
    assert reach(client, *OVER).state == pb.STATE_FINISHED


def test_the_observer_learns_from_the_frame_and_one_seed_gives_one_set_of_answers(client, logger):
    answers = []
    for _ in range(2):
        trials = [make_trial(n, 4, (16, 32), UNLIMITED, background=0.2) for n in range(1, 21)]
        client.run(session := store(logger, trials))
        assert reach(client, *OVER).summary.tallies[0].correct >= 14
        answers.append([record.answer.response for record in logger.trials(session)])
    assert answers[0] == answers[1]


def test_pause_and_stop_cut_the_trial_which_is_then_shown_again(client, logger, shared):
    session, other = store(logger, [make_trial(1, timing=ENDLESS)]), store(logger, 1)
    for count, halt in enumerate((client.pause, client.stop), 1):
        assert client.run(session).state == pb.STATE_RUNNING
        eventually(lambda count=count: steps(shared[2], session).count((1, "onset")) == count)
        client.run(session)
        assert halt().state == (pb.STATE_PAUSED, pb.STATE_STOPPED)[count - 1]
        if count == 1:
            with pytest.raises(StateError, match=f"paused in own for subject s1 .*{session}"):
                client.run(other)
            with pytest.raises(StateError, match="paused in"):
                list(client.self_test())
            client.preflight([make_shape()])
    client.run(session)
    assert reach(client, *OVER).state == pb.STATE_FINISHED
    (record,) = logger.trials(session)
    assert (record.attempts, record.interruptions) == (3, ["paused", "stopped"])


def test_what_cannot_run_is_refused_before_anything_is_shown(client, logger):
    with pytest.raises(StateError, match="is for a person"):
        client.run(store(logger, 1, simulated=False))
    with pytest.raises(NotFoundError):
        client.run("no-such-session")
    with pytest.raises(InputError, match="do not fit"):
        client.run(store(logger, [make_trial(size_deg=30)]))
    client.run(session := store(logger, [make_trial(1), make_trial(2, size_deg=30)]))
    status = reach(client, *OVER)
    assert (status.state, status.summary.answered) == (pb.STATE_FAILED, 1)
    assert "do not fit" in status.reason
    assert [record.attempts for record in logger.trials(session)] == [1, 0]


def test_trials_added_to_a_session_are_run_whenever_they_come(client, logger):
    session = store(logger, 1)
    for number in range(2, 15):
        client.run(session)
        store(logger, [make_trial(number)], session_id=session)
        client.run(session)
        assert reach(client, *OVER).summary.answered == number


def test_watchers_that_hang_up_leave_nothing_behind(client, shared):
    # More than the server would take at once.
    for _ in range(300):
        assert next(client.watch()).simulated
    assert psutil.Process(shared[1].pid).num_threads() < 100


def test_pause_and_stop_give_the_true_state_when_there_is_nothing_to_pause(client, logger):
    client.run(store(logger, 1))
    reach(client, *OVER)
    assert client.pause().state == client.stop().state == pb.STATE_FINISHED
    client.run(store(logger, 1))
    assert reach(client, *OVER).summary.answered == 1


def test_a_session_that_is_set_aside_is_neither_started_nor_resumed(client, logger):
    client.run(session := store(logger, [make_trial(1, timing=ENDLESS)]))
    assert client.pause().state == pb.STATE_PAUSED
    logger.set_aside(session, "fell asleep")
    for halt, state in ((client.pause, pb.STATE_PAUSED), (client.stop, pb.STATE_STOPPED)):
        halt()
        with pytest.raises(StateError, match=r"set aside \(fell asleep\)"):
            client.run(session)
        assert client.status().state == state


def test_a_reservation_keeps_others_out_and_makes_its_like_wait(client, logger):
    theirs, ours = store(logger, 1), store(logger, 1, subject="next")
    granted = threading.Event()

    def reserve_again():
        with client.reserved("next", "own"):
            granted.set()

    with ThreadPoolExecutor() as pool, client.reserved("next", "own"):
        second = pool.submit(reserve_again)
        with pytest.raises(StateError, match="own is being prepared for subject next"):
            client.run(theirs)
        with pytest.raises(StateError, match="reserved"), client.reserved("next", "other"):
            pass
        client.preflight([make_shape()])
        client.run(ours)
        assert reach(client, *OVER).summary.answered == 1
        assert not granted.is_set()
    second.result()

    client.run(store(logger, [make_trial(1, timing=ENDLESS)]))
    with pytest.raises(StateError, match="is running own"), client.reserved("next", "own"):
        pass
    with client.reserved("s1", "own"):
        pass


def test_a_preflight_previews_what_it_would_refuse_only_if_asked(client):
    shape = make_shape(timing={"hold_ms": 5, "pause_ms": 100}, confidence=2, tolerance=0.1)
    with pytest.raises(InputError, match=r"16\.7 ms"):
        client.preflight([shape])
    reply = client.preflight([shape], text_json='{"legend": "{button}"}', preview_only=True)
    pause, stimulus, answer, rating = reply.previews[0].steps
    assert (round(reply.refresh_hz), round(reply.width_deg)) == (60, 25)
    assert (pause.frames, stimulus.frames, answer.HasField("frames")) == (6, 1, False)
    assert [item.place.x_deg for item in stimulus.items] == pytest.approx([-1.93, 1.93], abs=0.01)
    assert stimulus.items[0].width_deg == pytest.approx(2.86, abs=0.01)
    assert rating.text == "How sure are you?\n\nbutton 1\nbutton 2"


def test_a_preflight_refuses_malformed_shapes_and_texts_that_do_not_fit(client):
    lacking = make_shape()
    del lacking.sizes[1:]
    for shape, text, message in (
        (pb.TrialShape(), "", "steps"),
        (lacking, "", "shows 2 textures, but has 1"),
        (make_shape(message="line\n" * 200), "", "does not fit"),
        (make_shape(), json.dumps({"farewell": "line\n" * 200}), "does not fit"),
        (make_shape(), "[", "text table"),
    ):
        with pytest.raises(InputError, match=message):
            client.preflight([shape], text_json=text)


def test_a_scripts_session_awaits_trials_until_it_is_stopped(client, logger):
    session = store(logger, 1, open_ended=True)
    for number in (2, 3):
        client.run(session)
        assert reach(client, pb.STATE_AWAITING_TRIALS, *OVER).state == pb.STATE_AWAITING_TRIALS
        client.preflight([make_shape()])
        store(logger, [make_trial(number)], session_id=session, open_ended=True)
    assert client.pause().state == pb.STATE_AWAITING_TRIALS
    assert client.stop().state == pb.STATE_STOPPED


def test_a_script_that_adds_one_trial_at_a_time_shows_the_frames_of_one_session(
    off_screen, logger, monkeypatch
):
    trials = [make_trial(n, background=0.5) for n in range(1, 21)]
    shown = watch_flips(apparatus := off_screen(), lambda screen: screen.scene)
    run_here(apparatus, logger, store(logger, trials))

    in_parts = watch_flips(apparatus := off_screen(), lambda screen: screen.scene)
    control, session = SessionControl(pb.Status()), store(logger, [], open_ended=True)
    sessions = host.SessionHost(apparatus, control, logger)
    for trial in trials:
        store(logger, [trial], session_id=session, open_ended=True)
        sessions.begin(sessions.runnable(session), pb.RunRequest(session_id=session)).run()
        sessions.idle()
        assert control.status.state == pb.STATE_AWAITING_TRIALS
    # Equal frames mean equal answers too, since each error brings a repeat.
    assert in_parts == shown[: len(in_parts)]
    assert control.status.summary.tallies[0].correct >= 15
    assert apparatus.screen.scene.background == 0.5

    monkeypatch.setattr(host, "AWAITING_SECONDS", 0)
    sessions.idle()
    assert (control.status.state, apparatus.screen.scene.background) == (pb.STATE_FINISHED, 0)


def test_a_scripts_window_stays_up_between_runs_until_escape(logger, tmp_path):
    session = store(logger, [], simulated=False, open_ended=True)
    rig = {"vsync": False, "tones": False, "refresh_hz": 30}
    with xvfb("320x240") as screen, display(tmp_path, logger, screen, **rig) as (client, _):
        corners = set()

        def answer():
            screen.press("Left")
            corners.add(screen.grab()[0, 0, 0])
            return client.status().state == pb.STATE_AWAITING_TRIALS

        for number in (1, 2, 3):
            trial = make_trial(number, timing={}, background=0.5, feedback="never")
            client.preflight([shape_of(*trial)])
            store(logger, [trial], simulated=False, session_id=session, open_ended=True)
            client.run(session)
            eventually(lambda: screen.grab()[0, 0, 0] or corners)
            eventually(answer)
        assert corners == {186}
        screen.press("Escape")
        assert reach(client, *OVER).state == pb.STATE_STOPPED
        assert not screen.grab().any()


def test_a_session_goes_on_after_a_change_of_rig_only_when_told_to(off_screen, logger):
    session = store(logger, 1)
    run_here(off_screen(gamma=2.2), logger, session)
    store(logger, [make_trial(2)], session_id=session)
    with pytest.raises(StateError, match=r"gamma was 2\.2, and is 1\.8.*resume .* --changed-rig"):
        run_here(off_screen(gamma=1.8), logger, session)
    assert run_here(off_screen(gamma=1.8), logger, session, changed_rig=True).summary.answered == 2
    store(logger, [make_trial(3)], session_id=session)
    assert run_here(off_screen(gamma=1.8), logger, session).summary.answered == 3


def test_each_tone_sounds_only_once_the_logger_has_its_answer(off_screen, logger):
    apparatus, session, heard = off_screen(), store(logger, 6), []
    apparatus.speaker.play = lambda right: heard.append((logger.session(session).answered, right))
    run_here(apparatus, logger, session)
    records = logger.trials(session)
    assert heard == [(r.trial.number, r.answer.response == r.trial.natural) for r in records]


@pytest.mark.parametrize("tones", [True, False])
def test_with_no_feedback_nothing_is_heard_or_shown(tones, off_screen, logger):
    apparatus = off_screen(tones=tones)
    apparatus.speaker.play = lambda right: pytest.fail("a tone")
    texts = texts_of(apparatus)
    status = run_here(apparatus, logger, store(logger, [make_trial(1, feedback="never")]))
    assert status.state == pb.STATE_FINISHED
    assert not {"Correct", "Wrong"} & set(texts)


def texts_of(apparatus):
    """Gives a list of the texts that go to the graphics card."""
    texts, latest, typeset, upload = [], [], apparatus.typeset, apparatus.screen.upload

    def watched_upload(slot, pixels):
        if latest and pixels.shape == typeset(latest[-1]).shape:
            texts.append(latest[-1])
        upload(slot, pixels)

    apparatus.typeset = lambda text: latest.append(text) or typeset(text)
    apparatus.screen.upload = watched_upload
    return texts


def test_every_word_comes_from_the_sessions_text(off_screen, logger):
    keys = "question reminder confidence least_sure most_sure go_on ready correct wrong too_slow"
    keys += " paused_by_experimenter waiting farewell"
    text = {key: f"Ω{at}" for at, key in enumerate(keys.split())}
    text |= {"options": ["α", "β"], "legend": "{option}→{button}", "buttons": {"1": "γ", "2": "δ"}}
    settings = {"task": "intervals", "confidence": 2, "text": text}
    trials = [make_trial(n, **settings) for n in range(1, 9)]
    trials.append(make_trial(9, timing=BRIEF | {"deadline_ms": 1}, **settings))
    session = store(logger, trials, text_json=json.dumps(text))
    failing = Failing(logger, "start_attempt", 1, UnavailableError("Gone."))

    def meddle(control):
        eventually(lambda: control.status.state == pb.STATE_WAITING)
        control.pause()
        failing.mended.set()
        eventually(lambda: control.status.state == pb.STATE_PAUSED)
        control.go_on()

    texts = texts_of(apparatus := off_screen(tones=False))
    assert run_here(apparatus, failing, session, meddle).state == pb.STATE_FINISHED
    shown = " ".join(texts)
    assert not any(letter.isascii() and letter.isalpha() for letter in shown)
    assert all(text[key] in shown for key in ("ready", "too_slow", "waiting", "farewell"))
    assert text["paused_by_experimenter"] in shown


def test_a_logger_that_stalls_at_the_start_takes_nothing_from_the_fixation(off_screen, logger):
    trial = make_trial(timing={"hold_ms": 50, "pause_ms": 500}, fixation_deg=0.3)
    failing = Failing(logger, "start_attempt", 1, UnavailableError("Gone."))

    def mend(control):
        eventually(lambda: control.status.state == pb.STATE_WAITING)
        failing.mended.set()

    slots = watch_flips(rig := off_screen(), lambda screen: [q.slot for q in screen.scene.quads])
    rig.events.subscribe(lambda e: isinstance(e, events.TrialStarted) and slots.clear())
    run_here(rig, failing, session := store(logger, [trial]), mend)
    cross = [None, None]
    assert slots[:31] == [cross] * 30 + [[*cross, 0, 1]]
    assert next(logger.trials(session)).answer.steps[0].onset_ms == pytest.approx(-500)


def test_a_full_disk_stops_the_session_before_the_next_trial(off_screen, logger):
    session = store(logger, 5)
    full = Failing(logger, "start_attempt", 3, StorageError("The disk is full."))
    status = run_here(off_screen(), full, session)
    assert (status.state, status.reason) == (pb.STATE_FAILED, "The disk is full.")
    assert [record.attempts for record in logger.trials(session)] == [1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("method", "error"),
    [
        ("record_answer", StorageError("The disk is full.")),
        ("start_attempt", UnavailableError("Gone.")),
        ("next_trial", UnavailableError("Gone.")),
    ],
)
def test_the_display_waits_at_any_step_and_goes_on_by_itself(method, error, off_screen, logger):
    session, failing = store(logger, 4), Failing(logger, method, 3, error)

    def mend(control):
        eventually(lambda: control.status.state == pb.STATE_WAITING)
        reason = control.status.reason
        failing.mended.set()
        assert reason == str(error)

    assert run_here(off_screen(), failing, session, mend).state == pb.STATE_FINISHED
    assert [record.attempts for record in logger.trials(session)] == [1] * 4


def test_a_high_bit_rig_collects_nothing_uncalibrated(off_screen, logger):
    with pytest.raises(StateError, match="natstim calibrate"):
        run_here(off_screen(encoding="mono++"), logger, store(logger, 1))


@pytest.mark.acceptance
@pytest.mark.timeout(1800)
def test_twenty_thousand_trials_leave_memory_and_descriptors_flat(tmp_path):
    kinds = [make_trial(n, message="Break" * (n == 1)) for n in range(1, 101)]

    def trials():
        for number in range(1, 20_001):
            trial, textures = kinds[number % 100]
            trial.number = number
            yield trial, textures

    with (
        service("logger", tmp_path / "logger") as (address, logger_process),
        LoggerClient(address) as logger,
        display(tmp_path, logger, journal="journal.jsonl") as (client, process),
    ):
        client.run(store(logger, trials()))
        use, watched = {}, [psutil.Process(each.pid) for each in (process, logger_process)]
        for status in client.watch():
            if status.summary.answered >= 2000:
                moment = "late" if use else "early"
                use[moment] = [(each.memory_info().rss, each.num_fds()) for each in watched]
            if status.state in OVER:
                break
    print(use)
    assert status.summary.answered == 20_000
    for (early_bytes, early_files), (late_bytes, late_files) in zip(*use.values(), strict=True):
        assert late_bytes - early_bytes < 8 * 2**20
        assert late_files <= early_files + 1
