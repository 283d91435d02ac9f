"""No lost trial: whatever befalls the rig, the database agrees with the display's journal."""

import os
import random
import resource
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from functools import partial
from itertools import product

import pytest

from natstim.errors import UnavailableError
from natstim.v1.display_pb2 import STATE_FAILED, STATE_WAITING
from tests.control.forked_rig import ForkedRig
from tests.released import DATABASE
from tests.support.processes import eventually
from tests.support.sessions import write_protocol

MASKED_ODDITY = """
task = "oddity"
confidence = 4
[timing]
ramp_ms = 0
hold_ms = 100
gap_ms = 100
mask_ms = 50
pause_ms = 100
"""
SETTINGS = "simulation_speed = 60\nresolution = [640, 512]"
STEPS = ("started", "onset", "answered", "committed", "tone", "any time")


def kill(*names, how=signal.SIGKILL):
    return lambda rig, rng: [rig.end(name, how) for name in names]


def cut_the_link(rig, rng):
    rig.cable.cut()


def lose_a_reply(rig, rng):
    rig.cable.carries_replies = False
    time.sleep(0.05)
    rig.cable.cut()


def let_the_logger_notice(rig):
    """Until it has, it holds the only copy. The run then waits for one more tone, since this one
    may be for an earlier commit.
    """
    rig.run_until("tone")


def remove(pattern):
    def fault(rig, rng):
        for path in list(rig.logger_folder.glob(pattern)):
            path.unlink(missing_ok=True)
        let_the_logger_notice(rig)

    return fault


def swap_the_database(rig, rng):
    shutil.copy(DATABASE, other := rig.logger_folder / "other")
    other.replace(rig.logger_folder / DATABASE.name)
    let_the_logger_notice(rig)


def wait_until_held_up(rig):
    def is_held_up():
        if not rig.is_up("controller"):
            return True
        return rig.clients.display.status().state in (STATE_WAITING, STATE_FAILED)

    eventually(is_held_up)
    rig.journal.catch_up()


def refuse_writes(rig, rng):
    limit = partial(resource.prlimit, rig.processes["logger"].pid, resource.RLIMIT_FSIZE)
    before = limit()
    limit((0, before[1]))
    wait_until_held_up(rig)
    limit(before)


def fill_the_disk(rig, rng):
    with (hog := rig.logger_folder.with_name("hog")).open("wb") as file:
        while free := shutil.disk_usage(hog).free:
            # The logger may take some of it first.
            with suppress(OSError):
                os.posix_fallocate(file.fileno(), hog.stat().st_size, free)
    wait_until_held_up(rig)
    hog.unlink()


def while_an_answer_is_held(then):
    def fault(rig, rng):
        while True:
            rig.end("logger")
            wait_until_held_up(rig)
            if rig.journal.entries[-1]["step"] == "answered":
                return then(rig, rng)
            rig.run_until("started")

    return fault


def stop(rig, rng):
    rig.end("controller")
    eventually(rig.clients.display.stop)


def kill_a_restore(rig, rng):
    stop(rig, rng)
    logger, backup = rig.clients.logger, rig.folder / "backup.sqlite"
    eventually(lambda: not any((rig.folder / "display").glob("held*/*")) and logger.storage())
    logger.backup(backup, overwrite=True)
    began = time.monotonic()
    logger.restore(backup)
    killer = threading.Timer(rng.uniform(0, time.monotonic() - began), rig.end, ["logger"])
    killer.start()
    with suppress(UnavailableError):
        logger.restore(backup)
    killer.join()
    shutil.rmtree(rig.logger_folder / "kept")


FAULTS = {
    "kill the display": kill("display"),
    "kill the logger": kill("logger"),
    "kill both": kill("logger", "display"),
    "kill stimgen": kill("stimgen"),
    "kill the controller": kill("controller"),
    "SIGTERM to the logger": kill("logger", how=signal.SIGTERM),
    "SIGTERM to the display": kill("display", how=signal.SIGTERM),
    "stop": stop,
    "cut the link to the logger": cut_the_link,
    "lose the logger's reply": lose_a_reply,
    "remove the database": remove("natstim.sqlite"),
    "remove its log": remove("natstim.sqlite-wal"),
    "remove all its files": remove("natstim.sqlite*"),
    "swap the database": swap_the_database,
    "refuse the logger's writes": refuse_writes,
    "fill the disk": fill_the_disk,
    "stop with an answer held": while_an_answer_is_held(stop),
    "SIGTERM with an answer held": while_an_answer_is_held(kill("display", how=signal.SIGTERM)),
    "SIGHUP with an answer held": while_an_answer_is_held(kill("display", how=signal.SIGHUP)),
    "SIGKILL with an answer held": while_an_answer_is_held(kill("display")),
    "kill a restore": kill_a_restore,
}


def fault_run(folder, logger_folder, schedule, rng):
    """Begins with the released database, and with kills while it is migrated."""
    for each in (folder, logger_folder):
        each.mkdir()
    shutil.copy(DATABASE, logger_folder)
    protocol = write_protocol(folder / "faults.toml", trials=150, extra=MASKED_ODDITY)
    with closing(ForkedRig(folder, logger_folder, protocol, SETTINGS)) as rig:
        tally = Counter(migration=kill_migrations(rig, rng))
        for fault, step in schedule:
            rig.run_until("tone")
            if step == "any time":
                time.sleep(rng.uniform(0, 0.03))
            else:
                rig.run_until(step)
            FAULTS[fault](rig, rng)
        rig.run_until("tone")
        stop(rig, rng)

        # What counts is what a new logger finds after a kill.
        rig.end("logger")
        rig.revive("logger")
        logger = rig.clients.logger
        assert eventually(logger.verify).faults == []
        assert sum(each.answered for each in logger.sessions()[:7]) == 30
        records = {
            (each.session.id, record.trial.number): record
            for each in logger.sessions("p01")
            for record in logger.trials(each.session.id, answered_only=True)
        }
        assert all(each.finished for each in logger.sessions("p01")[:-1]), "a session was left"
        rig.journal.catch_up()
    cut_offs = sum("display" in f or "held" in f or f == "kill both" for f, _ in schedule)
    stops = 1 + sum(f in ("stop", "SIGTERM to the display", "kill a restore") for f, _ in schedule)
    return tally + check(records, rig.journal.entries, cut_offs, stops)


def kill_migrations(rig, rng):
    """Until one is through. Returns how many were killed before that."""

    def scratch():
        # The logger makes the folder anew as it starts.
        with suppress(FileNotFoundError):
            return set((rig.logger_folder / "scratch").iterdir())
        return set()

    killed, kept = 0, rig.logger_folder / "kept"
    while not kept.exists():
        earlier = scratch()
        rig.start("logger")
        rig.wait(lambda old=earlier: scratch() - old or kept.exists(), "the migration")
        time.sleep(rng.uniform(0, 0.002 * 2**killed))
        rig.end("logger")
        killed += 1
    return killed - 1


def check(records, entries, cut_offs, stops):
    """`cut_offs` is how often the display may have been ended between two steps of a trial.

    `stops` is how often it was told to stop, which keeps an answer that is not yet rated.
    """
    noted = {step: [] for step in (*STEPS, "interrupted")}
    answered = set()
    for entry in entries:
        trial = entry["session"], entry["trial"]
        noted[entry["step"]].append((trial, entry["response"]))
        assert entry["step"] != "started" or trial not in answered, "an answered trial came again"
        if entry["step"] == "answered":
            answered.add(trial)

    stored = {trial: record.answer.response for trial, record in records.items()}
    for step in ("answered", "tone"):
        responses = dict(noted[step])
        assert len(responses) == len(noted[step]), f"a trial has {step!r} twice"
        assert {trial: stored.get(trial) for trial in responses} == responses
        # A display that dies in mid-step leaves a true answer with no line, or with no tone.
        assert len(stored) - len(responses) <= cut_offs

    showings = Counter(trial for trial, _ in noted["onset"])
    for (session, number), record in records.items():
        assert number == 1 or (session, number - 1) in records
        assert 1 <= showings[session, number] <= record.attempts
        assert len(record.interruptions) == record.attempts - 1
    ratings = Counter(len(record.answer.later_responses) for record in records.values())
    assert ratings[0] <= stops
    assert ratings[0] + ratings[1] == len(records)
    repeated = sum(record.attempts > 1 for record in records.values())
    return Counter(stored=len(stored), toned=len(noted["tone"]), shown_again=repeated)


def test_a_few_faults_lose_no_trial(tmp_path):
    rng = random.Random(0)
    schedule = [(fault, rng.choice(STEPS)) for fault in FAULTS if fault != "fill the disk"]
    schedule += [("kill the display", step) for step in STEPS]
    assert fault_run(tmp_path / "rig", tmp_path / "logger", schedule, rng)["stored"] > len(schedule)


@pytest.fixture
def small_disk(tmp_path):
    """Mounting it needs root."""
    (folder := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=160m", "tmpfs", folder], check=True)
    yield folder
    subprocess.run(["umount", folder], check=True)


@pytest.mark.acceptance
@pytest.mark.parametrize("seed", [0, 1])
def test_twice_a_thousand_faults_lose_no_trial(tmp_path, small_disk, seed):
    """Every fault at every step, 8 times. Each round has a new database, to keep it small."""
    rng, every, tally = random.Random(seed), list(product(FAULTS, STEPS)), Counter()
    for round_ in range(8):
        schedule = rng.sample(every, len(every))
        tally += fault_run(tmp_path / str(round_), small_disk / "logger", schedule, rng)
        tally["faults"] += len(schedule)
        shutil.rmtree(small_disk / "logger")
        print(dict(tally), flush=True)
    assert tally["faults"] >= 1000
    assert tally["migration"]
    assert tally["shown_again"]
