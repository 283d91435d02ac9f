"""Runs one piece of upkeep again and again, killing it one step later each time.

Usage: ACTION FOLDER OUT. Each run has a copy of FOLDER in OUT/N. The last one is not killed.
A step is any opening, renaming or removal of a file, and now and then a row that is written.
"""

import os
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

from natstim.v1.logger_pb2 import RestoreRequest
from natstim_logger import backups, rows
from natstim_logger.actions import ActionLog
from natstim_logger.database import Database
from tests.released import DATABASE

EVENTS = ("open", "os.rename", "os.remove", "sqlite3.connect")


def run(action, folder, steps):
    steps, written, insert = count(-steps), count(), rows.insert

    def step(event="open", _=()):
        if event in EVENTS and next(steps) == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    rows.insert = lambda *given, **named: (next(written) % 40 or step(), insert(*given, **named))
    if action == "migrate":
        sys.addaudithook(step)
    database = Database(folder)
    if action == "restore":
        backup = DATABASE.read_bytes()
        parts = RestoreRequest(total_bytes=len(backup)), RestoreRequest(chunk=backup)
        sys.addaudithook(step)
        backups.restore(database, parts, ActionLog(database.folder.actions, "test"))


if __name__ == "__main__":
    action, source, out = sys.argv[1], *map(Path, sys.argv[2:])
    # Once undisturbed, so that the steps hold no import.
    run("migrate", shutil.copytree(source, out.with_name("warm")), steps=-1)
    for steps in count():
        folder = shutil.copytree(source, out / str(steps))
        if not (child := os.fork()):
            run(action, folder, steps)
            os._exit(0)
        if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(code)
