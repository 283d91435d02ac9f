"""An optional record of the course of each trial, apart from the logger's."""

import json
import os
import re
import threading
from collections.abc import Container
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from natstim.common.files import writing
from natstim.errors import StorageError
from natstim.sessions.fingerprints import compute_fingerprint
from natstim_display.devices.clock import Clock
from natstim_display.trial import events

FORMAT_VERSION = 1
_SESSION_ID = re.compile(rb'"session": "([^"]*)"')
"""It also matches in a line that a crash has truncated."""


class Journal:
    """Appends one line of JSON for each stage of a trial, unbuffered."""

    def __init__(self, path: Path, clock: Clock, simulated: bool) -> None:
        self._path, self._clock, self._simulated = path, clock, simulated
        self._waiting: list[tuple[str, float, int | None]] = []
        self._session, self._trial = "", 0
        self._response: int | None = None
        self._before_onset = False
        self._file_lock = threading.Lock()
        self._write()

    def remove_sessions(self, fingerprints: Container[str]) -> None:
        """Rewrite the file without the lines of these sessions. Any thread may call it."""

        @cache
        def is_removed(session_id: bytes) -> bool:
            return compute_fingerprint(session_id.decode(errors="replace")) in fingerprints

        def is_kept(line: bytes) -> bool:
            return not any(map(is_removed, _SESSION_ID.findall(line)))

        if not (path := self._path.resolve()).is_file():
            return
        with path.open("rb") as source:
            if all(map(is_kept, source)):
                return
        with self._file_lock:
            byte_count = path.stat().st_size
        # The lock covers only the lines that were appended meanwhile, so that no trial waits.
        with (
            ExitStack() as lock,
            writing(path) as temporary_path,
            path.open("rb") as source,
            temporary_path.open("wb") as target,
        ):
            while source.tell() < byte_count and (line := source.readline()):
                target.write(line if is_kept(line) else b"")
            target.flush()
            os.fsync(target.fileno())
            lock.enter_context(self._file_lock)
            target.writelines(line for line in source if is_kept(line))

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.SessionBegan(session):
                self._session = session.id
            case events.TrialStarted(time, trial):
                self._trial, self._response, self._before_onset = trial.number, None, True
                self._note("started", time)
            case events.StepShown(time, step) if step.boxes and self._before_onset:
                self._before_onset = False
                # A person's stimulus is up, so the line waits for the next one.
                self._note("onset", time, now=self._simulated)
            case events.TrialEnded(time, response):
                self._response, self._before_onset = response, False
                self._note("answered", time)
            case events.TrialInterrupted(time):
                self._note("interrupted", time)
            case events.AnswerCommitted(time):
                self._note("committed", time)
            case events.FeedbackGiven(time):
                self._note("tone", time)

    def _note(self, step: str, time: float, now: bool = True) -> None:
        self._waiting.append((step, time, self._response))
        if now:
            self._write()

    def _write(self) -> None:
        waiting, self._waiting = self._waiting, []
        lines = [
            {
                "version": FORMAT_VERSION,
                "time": self._clock.since_1970(time),
                "session": self._session,
                "trial": self._trial,
                "step": step,
                "response": response,
            }
            for step, time, response in waiting
        ]
        try:
            with self._file_lock, self._path.open("ab") as file:
                file.write("".join(f"{json.dumps(line)}\n" for line in lines).encode())
        except OSError as error:
            raise StorageError(
                f"Cannot write the journal {self._path}: {error.strerror}."
            ) from None
