"""What the main thread and the callers' threads tell each other: the status, and a command."""

import threading
from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import Any

from natstim.errors import StateError
from natstim.rpc.display import BUSY_STATES, make_busy_error
from natstim.v1 import display_pb2 as pb

_PATIENCE = 15.0
"""Seconds to wait for a command to take effect: longer than a call to a silent logger."""


class Command(Enum):
    RUN = auto()
    PAUSE = auto()
    ESCAPE = auto()
    """A pause that the observer asked for, and so may end."""
    STOP = auto()


class SessionControl:
    def __init__(self, status: pb.Status) -> None:
        self._changed = threading.Condition()
        self.status = status
        """Replaced on each change and never altered, so any thread may read it."""
        self.command = Command.RUN
        self.pause_reason = ""
        """Set if the display has paused by itself."""
        self.runs = 0
        """How often Run has been asked of the session on the display."""

    def post(self, **fields: Any) -> None:
        with self._changed:
            kept = {field.name: value for field, value in self.status.ListFields()}
            if (status := pb.Status(**kept | fields)) != self.status:
                self.status = status
                self._changed.notify_all()

    def watch(self, on_hang_up: Callable[[Callable[[], None]], bool]) -> Iterator[pb.Status]:
        """A slow watcher skips to the newest status, and so holds nobody up."""
        gone = threading.Event()

        def hang_up() -> None:
            with self._changed:
                gone.set()
                self._changed.notify_all()

        if not on_hang_up(hang_up):
            return
        while not gone.is_set():
            yield (sent := self.status)
            with self._changed:
                while self.status is sent and not gone.is_set():
                    self._changed.wait()

    def check_free(self, session_id: str = "") -> None:
        """Raise unless the display is free, or only awaits the next trials of `session_id`."""
        status = self.status
        session = status.summary.session
        if status.state == pb.STATE_AWAITING_TRIALS and session.id != session_id:
            raise make_busy_error(status)
        if status.state in BUSY_STATES:
            doing = "paused in" if status.state == pb.STATE_PAUSED else "running"
            raise StateError(
                f"The display is {doing} {session.protocol} for subject {session.subject} "
                f"(session {session.id}). Let it finish, or stop it first."
            )

    def resume(self, session_id: str) -> bool:
        """Go on, if this is the session on the display."""
        with self._changed:
            if self.command is Command.STOP:
                self._wait_until_not(BUSY_STATES)
            status = self.status
            if status.state not in BUSY_STATES or status.summary.session.id != session_id:
                return False
            if self.command is Command.STOP:
                raise StateError("The session is still stopping. Try again.")
            self.runs += 1
            self.go_on()
            return True

    def post_if(self, unchanged: pb.Status, **fields: Any) -> None:
        """Post only if the status is still that one."""
        with self._changed:
            if self.status is unchanged:
                self.post(**fields)

    def go_on(self) -> None:
        with self._changed:
            if self.command is not Command.STOP:
                self.command = Command.RUN
                if self.status.state == pb.STATE_PAUSED:
                    self.post(state=pb.STATE_RUNNING, reason="")

    def begin(self, **fields: Any) -> None:
        with self._changed:
            self.command = Command.RUN
            self.post(state=pb.STATE_RUNNING, reason="", trial=None, seconds_per_trial=0, **fields)

    def ask(self, command: Command, reason: str = "") -> None:
        with self._changed:
            if self.command is not Command.STOP:
                self.command, self.pause_reason = command, reason

    def pause(self) -> None:
        with self._changed:
            self.ask(Command.PAUSE)
            self._wait_until_not((pb.STATE_RUNNING,))

    def stop(self) -> None:
        with self._changed:
            self.ask(Command.STOP)
            self._wait_until_not(BUSY_STATES)

    def escape(self) -> None:
        """Escape pauses, and in a pause it stops."""
        with self._changed:
            self.ask(Command.ESCAPE if self.command is Command.RUN else Command.STOP)

    def confirm_pause(self, reason: str) -> None:
        with self._changed:
            if self.command in (Command.PAUSE, Command.ESCAPE):
                self.post(state=pb.STATE_PAUSED, reason=reason, awaiting_observer=False)

    def finish(self, runs: int, **fields: Any) -> bool:
        """False if Run came again meanwhile, as it does when a script has added trials."""
        with self._changed:
            if runs == self.runs:
                self.post(reason="", **fields)
            return runs == self.runs

    def _wait_until_not(self, states: tuple[int, ...]) -> None:
        self._changed.wait_for(lambda: self.status.state not in states, _PATIENCE)
