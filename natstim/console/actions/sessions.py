"""The list of stored sessions, and the experimenter's marks on them."""

import threading
import time
import uuid

from natstim.console.views import View, session_view
from natstim.control.rig import Rig
from natstim.errors import NatstimError
from natstim.rpc.display import BUSY_STATES
from natstim.v1.display_pb2 import STATE_FAILED, STATE_IDLE, Status

FRESH_SECONDS = 2
"""How long the list is good for, unless the display's session or state changes."""
LOGGER_SHARE = 0.05
"""A long list is good for longer, so that reading it takes at most this share of the time."""


class StoredSessions:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._lock = threading.Lock()
        self._views: list[View] = []
        self._revision = uuid.uuid4().hex
        self._good_until = 0.0
        self._status: Status | None = None
        self._interrupted: set[str] = set()
        """Sessions that lost their display between two trials, which the logger cannot know."""

    def sessions(self, known: str = "") -> View | None:
        """Newest first. None if the list is still that of the revision `known`."""
        try:
            status = self._rig.display.status()
        except NatstimError:
            status = None
        with self._lock:
            if _occupancy(status) != _occupancy(self._status):
                self._good_until = 0
                self._note_interruption(status)
                self._status = status
            if time.monotonic() >= self._good_until:
                self._read()
            if known == self._revision:
                return None
            return {"revision": self._revision, "list": self._views}

    def set_aside(self, session: str, reason: str) -> None:
        """An empty reason takes the session back in."""
        self._rig.set_aside(session, reason.strip())
        self._expire()

    def set_note(self, session: str, note: str, expected_note: str | None = None) -> None:
        try:
            self._rig.logger.set_note(session, note.strip(), expected_note)
        finally:
            self._expire()

    def _expire(self) -> None:
        with self._lock:
            self._good_until = 0

    def _note_interruption(self, status: Status | None) -> None:
        if status is None:
            self._interrupted.add(_running(self._status))
        elif status.state in (STATE_IDLE, STATE_FAILED):
            self._interrupted.add(status.summary.session.id)
        else:
            self._interrupted.discard(status.summary.session.id)

    def _read(self) -> None:
        began, running = time.monotonic(), _running(self._status)
        views = [
            session_view(each)
            | {
                # A trial that is on the screen has not ended either.
                "cut_off": (each.cut_off or each.session.id in self._interrupted)
                and not (each.finished or each.set_aside or each.session.id == running)
            }
            for each in reversed(self._rig.logger.sessions())
        ]
        if views != self._views:
            self._views, self._revision = views, uuid.uuid4().hex
        self._good_until = began + max(FRESH_SECONDS, (time.monotonic() - began) / LOGGER_SHARE)


def _running(status: Status | None) -> str:
    return status.summary.session.id if status and status.state in BUSY_STATES else ""


def _occupancy(status: Status | None) -> tuple[str, int] | None:
    return (status.summary.session.id, status.state) if status else None
