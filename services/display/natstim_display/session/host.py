"""Which session has the screen, and what the screen does between sessions."""

import time
from collections.abc import Sequence

from natstim.errors import RemedyError, StateError
from natstim.experiment.wording import Text
from natstim.rpc.logger import LoggerClient
from natstim.v1 import display_pb2 as pb
from natstim.v1.session_pb2 import SessionSummary
from natstim_display.apparatus import Apparatus
from natstim_display.session.control import SessionControl
from natstim_display.session.preflight import check_rig, take_rig
from natstim_display.session.recovery import Recovery
from natstim_display.session.runner import SessionRunner

AWAITING_SECONDS = 120
"""How long the background stays up for a script's next trial."""


class SessionHost:
    """Only `runnable` may be called from other threads than the main one."""

    def __init__(self, apparatus: Apparatus, control: SessionControl, logger: LoggerClient) -> None:
        self.apparatus, self.control, self._logger = apparatus, control, logger
        self.recovery = Recovery(control, logger, apparatus)
        self._runner: SessionRunner | None = None

    def runnable(self, session_id: str) -> SessionSummary:
        """Raises unless the session is one that this display may run."""
        self.recovery.deliver()
        summary = self._logger.session(session_id)
        session, simulated = summary.session, self.apparatus.simulated
        if summary.set_aside:
            raise RemedyError(
                f"Session {session_id[:9]} is set aside ({summary.set_aside}), so no report would "
                "have its answers.",
                "set-aside",
                "Take it back in, or begin a new session.",
            )
        if session.simulated != simulated:
            kinds = ("a person", "a simulated observer")
            raise StateError(
                f"Session {session_id} is for {kinds[session.simulated]}, and this display is for "
                f"{kinds[simulated]}. Start the rig "
                f"{'with' if session.simulated else 'without'} --simulate, or begin a new session."
            )
        return summary

    def begin(self, summary: SessionSummary, request: pb.RunRequest) -> SessionRunner:
        """Raises if the rig is not fit for the session. Otherwise `run` must follow."""
        is_same = self.control.status.summary.session.id == request.session_id
        if not (self._runner and self._is_awaiting and is_same):
            parts = self.apparatus, self.control, self._logger, self.recovery
            self._runner = SessionRunner(*parts, summary, request)
            self.recovery.remember(request.session_id)
        rig = self.apparatus.describe()
        self.control.begin(summary=summary, resumed_after=summary.answered, rig=rig)
        return self._runner

    def preflight(self, shapes: Sequence[pb.TrialShape], text: Text, demo: bool) -> None:
        # The demo needs no vertical blank, and is spared the flash of a trial window.
        if demo:
            check_rig(self.apparatus, shapes, text, demo)
        else:
            take_rig(self.apparatus, shapes, text, demo)
            self.apparatus.release_screen()
        self.control.post(rig=self.apparatus.describe())

    @property
    def needs_frames(self) -> bool:
        """Whether `idle` has a dithered picture up, which needs fresh noise in every frame."""
        scene = self.apparatus.screen.scene
        return self._is_visible and self.apparatus.settings.dither and bool(scene.quads)

    def idle(self) -> None:
        """Keep the window alive while there is nothing else to do."""
        screen = self.apparatus.screen
        if self._is_visible:
            self.apparatus.show(screen.scene)
            if "escape" in screen.surface.take_keys():
                self.end_awaiting()
                self.apparatus.release_screen()
        runner = self._runner
        if runner and self._is_awaiting and time.monotonic() - runner.ended > AWAITING_SECONDS:
            self.end_awaiting(pb.STATE_FINISHED)

    def end_awaiting(self, state: pb.State.ValueType = pb.STATE_STOPPED) -> None:
        if self._is_awaiting:
            self.apparatus.release_screen()
            self.control.post(state=state)

    @property
    def _is_awaiting(self) -> bool:
        return self.control.status.state == pb.STATE_AWAITING_TRIALS

    @property
    def _is_visible(self) -> bool:
        return self.apparatus.screen.is_open and not self.apparatus.screen.surface.off_screen
