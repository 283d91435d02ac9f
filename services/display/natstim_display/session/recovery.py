"""Keeping the display's disk in line with the logger: pending answers, erasures, backups."""

import logging
import threading
from contextlib import suppress

from natstim.errors import NatstimError, NotFoundError
from natstim.rpc.display import BUSY_STATES, OCCUPIED_STATES
from natstim.rpc.logger import LoggerClient
from natstim.v1 import display_pb2 as pb
from natstim_display.apparatus import Apparatus
from natstim_display.session.backed_up_files import sync_files
from natstim_display.session.control import SessionControl
from natstim_display.session.held_answers import HeldAnswers

_log = logging.getLogger(__name__)
_RETRY_SECONDS = 0.5


class Recovery:
    def __init__(self, control: SessionControl, logger: LoggerClient, apparatus: Apparatus) -> None:
        self._control, self._logger, self._apparatus = control, logger, apparatus
        self.answers = HeldAnswers(apparatus.data / "held-answers")
        self._last_session = apparatus.data / "last-session"
        self._delivering, self._reconciling = threading.Lock(), threading.Lock()
        self._applied_erasures: set[str] = set()
        self._restored_files: list[str] = []
        self.is_due = True
        """Whether `work` has anything to do."""

    def work(self, stop: threading.Event) -> None:
        """Try until the logger is there, and again whenever `is_due` is set. Needs a thread."""
        while not stop.is_set():
            if self.is_due and self._control.status.state not in BUSY_STATES:
                self.is_due = False
                try:
                    self.deliver()
                    self._post_last_session()
                    self.reconcile()
                except OSError as error:
                    _log.error("Cannot update the display's files: %s", error)
                except NatstimError:
                    self.is_due = True
            stop.wait(_RETRY_SECONDS)

    def deliver(self) -> None:
        """Must come before a session goes on, or a trial that has an answer would be repeated."""
        with self._delivering:
            self.answers.deliver(self._logger)

    def remember(self, session_id: str) -> None:
        try:
            self._last_session.parent.mkdir(parents=True, exist_ok=True)
            self._last_session.write_text(session_id, "utf-8")
        except OSError as error:
            _log.warning("Cannot write %s: %s", self._last_session, error.strerror)

    def take_restored_files(self) -> list[str]:
        """Return the files that were restored from a backup since the last call."""
        restored_files, self._restored_files = self._restored_files, []
        return restored_files

    def reconcile(self) -> None:
        if self._control.status.state not in BUSY_STATES:
            self.deliver()
        with self._reconciling:
            self._refresh_status()
            erasures, journal = self._logger.list_erasures(), self._apparatus.journal
            if journal and erasures - self._applied_erasures:
                journal.remove_sessions(erasures)
                self._applied_erasures = erasures
            self._restored_files += sync_files(self._apparatus, self._logger)

    def _refresh_status(self) -> None:
        """The status must not go on naming a subject who was erased or renamed."""
        before = self._control.status
        if before.state not in OCCUPIED_STATES and (session_id := before.summary.session.id):
            try:
                self._control.post_if(before, summary=self._logger.session(session_id))
            except NotFoundError:
                idle = {"state": pb.STATE_IDLE, "reason": "", "summary": None, "trial": None}
                self._control.post_if(before, **idle)

    def _post_last_session(self) -> None:
        before = self._control.status
        with suppress(OSError, UnicodeError, NotFoundError):
            summary = self._logger.session(self._last_session.read_text("utf-8"))
            if before.state == pb.STATE_STOPPED:
                self._control.post_if(before, summary=summary, reason="")
            elif before.state == pb.STATE_IDLE and not (summary.finished or summary.set_aside):
                reason = (
                    "The display was restarted before this session was finished. "
                    f"`natstim resume {summary.session.id[:9]}` goes on with it."
                )
                self._control.post_if(before, summary=summary, reason=reason)
