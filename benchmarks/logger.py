"""The logger: storing sessions, the wait between two trials, and exporting a million of them.

The peer for a commit is a bare write and fsync on the same disk, which no durable store can beat.
The peer for listing and exporting is the first release ($NATSTIM_RELEASED), on the same database.
An argument scales every size: 0.01 makes a quick run.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import print_table, released, running, timed
from natstim.launch.supervisor import free_ports
from natstim.rpc.logger import LoggerClient
from natstim.v1.format1_pb2 import Format1Trial
from natstim.v1.session_pb2 import Answer, Session
from tests.released import DATABASE
from tests.services.logger.support import morph_tracks, morph_trials, plain_trials, store_trials
from tests.support.processes import NATSTIM, service
from tests.support.sessions import SETUP

PER_SESSION = 500
SIDE = 40
"""Of a texture of 5×5 patches."""
FLIPS = [10_000] * 340


def storing(logger, count):
    trials = list(plain_trials(count, SIDE, seed=count))
    seconds = timed(lambda: store_trials(logger, trials))[1]
    return f"{count:,}", f"{seconds:.2f} s", f"{1e6 * seconds / count:.0f} µs"


def between_trials(logger, folder, name, trials, tracks=()):
    """From the observer's answer to the next trial's start: two commits and the trial."""
    session, rng = store_trials(logger, trials, tracks).session.id, np.random.default_rng(0)
    commits, nexts, bare = [], [], []
    upcoming = logger.next_trial(session)
    with (folder / "bare").open("ab", buffering=0) as file:
        while upcoming:
            trial, attempt = upcoming[0], uuid.uuid4().hex
            logger.start_attempt(attempt, session, trial.number, SETUP)
            answer = Answer(response=trial.natural ^ (rng.random() < 0.2), flip_intervals_us=FLIPS)
            commits.append(timed(partial(logger.record_answer, attempt, answer))[1])
            upcoming, seconds = timed(partial(logger.next_trial, session))
            nexts.append(seconds)
            if trial.number % 10 == 0:
                bare.append(timed(lambda: (file.write(bytes(4096)), os.fsync(file.fileno())))[1])
    commits, nexts = 1000 * np.array(commits), 1000 * np.array(nexts)
    return (
        f"{name}, {len(nexts):,} trials",
        f"{np.median(commits):.2f} / {np.percentile(commits, 99):.2f} ms",
        f"{np.median(commits) / (1000 * np.median(bare)):.1f}×",
        f"{np.median(nexts[5:15]):.2f} ms",
        f"{np.median(nexts[-11:-1]):.2f} ms",
        f"{nexts.max():.1f} ms",
    )


def fill_format_1(path, sessions):
    """Copies of one released session, each with `PER_SESSION` copies of one answered trial."""
    shutil.copy(DATABASE, path)
    with closing(sqlite3.connect(path)) as sql, sql:
        sql.execute("PRAGMA foreign_keys = ON")
        row = lambda query: sql.execute(query).fetchone()  # noqa: E731
        session = Session.FromString(*row("SELECT message FROM sessions WHERE key = 1"))
        *cell, trial = row("SELECT * FROM trials WHERE session = 1 AND number = 3")[2:]
        answer = row("SELECT * FROM answers WHERE session = 1 AND trial = 3")[3:]
        (setup,) = row("SELECT setup FROM attempts WHERE session = 1")
        sql.execute("DELETE FROM sessions")
        numbers = range(1, PER_SESSION + 1)
        trials = [trial + Format1Trial(number=n).SerializeToString() for n in numbers]
        for key in range(1, sessions + 1):
            session.id, session.subject = f"s{uuid.uuid4().hex}", f"p{key}"
            sql.execute(
                "INSERT INTO sessions (key, id, subject, protocol, message) VALUES (?, ?, ?, ?, ?)",
                (key, session.id, session.subject, session.protocol, session.SerializeToString()),
            )
            sql.executemany(
                "INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?)",
                ((key, n, *cell, trials[n - 1]) for n in numbers),
            )
            sql.executemany(
                "INSERT INTO attempts (id, session, trial, number, setup) VALUES (?, ?, ?, 1, ?)",
                ((f"{key:030}{n:06}", key, n, setup) for n in numbers),
            )
            sql.executemany(
                "INSERT INTO answers VALUES (?, ?, 1, ?, ?, ?)",
                ((key, n, *answer) for n in numbers),
            )


@contextmanager
def logger_process(folder, environment):
    """Gives its port and its process once it listens, however long a migration takes."""
    port = free_ports()
    command = [*NATSTIM, "serve", "logger", f"--port={port}", f"--data={folder}"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("listens on" in line for line in process.stderr)
            yield port, psutil.Process(process.pid)
        finally:
            process.terminate()


def command_cost(arguments, port, logger, environment):
    """Seconds, and the peak resident megabytes of the command and of the logger."""
    command = [*NATSTIM, *arguments, f"--rig=127.0.0.1:{port}"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    began, peaks = time.perf_counter(), np.zeros(2)
    with subprocess.Popen(command, env=environment, **quiet) as child:
        both = psutil.Process(child.pid), logger
        while child.poll() is None:
            peaks = np.maximum(peaks, [each.memory_info().rss / 1e6 for each in both])
            time.sleep(0.02)
    assert child.returncode == 0
    return time.perf_counter() - began, *peaks


def exporting(folder, sessions):
    folder.mkdir()
    fill_format_1(folder / DATABASE.name, sessions)
    first = None
    for name, environment in (("first release", os.environ | running(released())), ("now", None)):
        began, out = time.perf_counter(), folder.with_name(f"{name}.csv")
        with logger_process(folder, environment) as logger:
            start = time.perf_counter() - began
            listing = command_cost(["sessions"], *logger, environment)[0]
            seconds, *memory = command_cost(["export", f"--out={out}"], *logger, environment)
        with out.open("rb") as file:
            assert sum(1 for _ in file) == 1 + sessions * PER_SESSION
        first, size = first or seconds, out.stat().st_size
        out.unlink()
        yield (
            name,
            f"{start:.1f} s",
            f"{listing:.1f} s",
            f"{seconds:.1f} s, {size / 1e6:,.0f} MB",
            f"{first / seconds:.1f}×",
            "{:.0f} + {:.0f} MB".format(*memory),
        )


def main(folder, scale):
    os.environ["NATSTIM_HOME"] = str(folder / "home")
    count, sessions = int(10_000 * scale), int(2000 * scale)
    with service("logger", folder / "new", stderr=subprocess.DEVNULL) as (address, _):
        logger = LoggerClient(address)
        print_table(
            ("trials stored at once", "time", "for each"),
            (storing(logger, size) for size in (count // 10, count, 3 * count)),
        )
        print_table(
            (
                *("session", "commit, median / 99%", "to a bare fsync"),
                *("next trial, near the 10th", "near the last", "slowest"),
            ),
            (
                between_trials(logger, folder, *case)
                for case in (
                    ("fixed", plain_trials(count, SIDE)),
                    ("6 QUEST+ tracks", morph_trials(count, 6, SIDE), morph_tracks(6, "quest+")),
                )
            ),
        )
    shutil.rmtree(folder / "new")
    print_table(
        (
            f"{sessions * PER_SESSION:,} trials in {sessions:,} sessions",
            *("start, with any migration", "natstim sessions", "CSV export", "speed", "its memory"),
        ),
        exporting(folder / "released", sessions),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), float(sys.argv[1]) if sys.argv[1:] else 1)
