"""Running a stored session, trial by trial, whatever goes missing meanwhile."""

import logging
import statistics
import time
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from natstim.errors import DeviceError, NatstimError, StateError, StorageError, UnavailableError
from natstim.rpc.display import shape_of
from natstim.rpc.logger import LoggerClient
from natstim.sessions.scoring import is_correct
from natstim.sessions.validation import text_of
from natstim.v1 import display_pb2 as pb
from natstim.v1.logger_pb2 import StartAttemptRequest
from natstim.v1.session_pb2 import Answer, SessionSummary, Trial
from natstim_display.apparatus import Apparatus
from natstim_display.gaze.fixation import GazeLostError
from natstim_display.markers.sender import MarkerLostError
from natstim_display.session.control import Command, SessionControl
from natstim_display.session.frame_driver import Interrupted
from natstim_display.session.preflight import take_rig
from natstim_display.session.presenter import TrialPresenter
from natstim_display.session.recovery import Recovery
from natstim_display.session.resuming import check_rig_unchanged, make_incompatible_error
from natstim_display.trial import events
from natstim_display.trial.pictures import Luminance
from natstim_display.trial.rounding import RoundingError

_log = logging.getLogger(__name__)
_RETRY_SECONDS = 0.1
_LOST: dict[type, str] = {MarkerLostError: "marker output lost", GazeLostError: "gaze stream lost"}
_KEPT = "The last answer is on the display's disk, and will be stored when the logger is back."
_NOT_KEPT = "The last answer is lost, since the display's disk could not keep it either."


class SessionRunner:
    def __init__(
        self,
        apparatus: Apparatus,
        control: SessionControl,
        logger: LoggerClient,
        recovery: Recovery,
        summary: SessionSummary,
        request: pb.RunRequest,
    ) -> None:
        """Raises if the session cannot run on this rig now."""
        self._apparatus, self._control, self._logger = apparatus, control, logger
        self._recovery, self._request, self._session = recovery, request, summary.session
        self._summary = summary
        self._id, self._text = summary.session.id, text_of(summary.session.text_json)
        self._now, self._publish = apparatus.clock.now, apparatus.events.publish
        self._presenter = TrialPresenter(apparatus, control, self._text)
        self._has_screen = self._observer_is_ready = False
        self._durations: deque[float] = deque(maxlen=50)
        self._uncommitted: StartAttemptRequest | None = None
        self.ended = 0.0
        """When `run` last returned, by `time.monotonic`."""
        if first := logger.next_trial(self._id):
            self._take_rig(*first)
        self._publish(events.SessionBegan(self._session))

    def run(self) -> None:
        """An open-ended session may be run again, and goes on where it was."""
        try:
            while not self._advance():
                pass
            self.ended = time.monotonic()
            return
        except Interrupted:
            state, reason = pb.STATE_STOPPED, ""
        except RoundingError as error:
            state, reason = pb.STATE_FAILED, str(make_incompatible_error(error.cause))
        except NatstimError as error:
            state, reason = pb.STATE_FAILED, str(error)
            _log.error("The session stopped: %s", error)
        except Exception as error:
            state, reason = pb.STATE_FAILED, f"Unexpected {error!r}; the display's log has more."
            _log.exception("The session stopped")
        if self._uncommitted:
            fate = _KEPT if self._recovery.answers.has(self._uncommitted) else _NOT_KEPT
            reason = f"{reason} {fate}".lstrip()
        try:
            self._apparatus.release_screen()
        finally:
            self._control.post(state=state, reason=reason, awaiting_observer=False)

    def _take_rig(self, trial: Trial, textures: Sequence[Luminance]) -> None:
        last, demo = self._logger.last_setup(self._id), self._request.demo
        try:
            take_rig(self._apparatus, [shape_of(trial, textures)], self._text, demo)
        except RoundingError as error:
            raise make_incompatible_error(error.cause) from None
        self._note_setup()
        try:
            if last:
                check_rig_unchanged(self._summary, last, self._setup, self._request.changed_rig)
        except StateError:
            self._apparatus.release_screen()
            raise
        self._has_screen = True

    def _note_setup(self) -> None:
        self._setup = self._apparatus.setup(self._request.demo)
        self._flip_method = self._apparatus.screen.flip_method

    def _advance(self) -> bool:
        """Run one trial, or sit out whatever prevents it. Returns whether the session is over."""
        runs = self._control.runs
        upcoming = self._retry(lambda: self._logger.next_trial(self._id))
        if upcoming is None:
            return self._finish(runs)
        if not self._has_screen:
            self._take_rig(*upcoming)
        self._presenter.load(*upcoming)
        try:
            self._run_trial(upcoming[0])
        except Interrupted:
            self._sit_out_pause()
        except DeviceError as error:
            self._wait_for_device(error)
        return False

    def _run_trial(self, trial: Trial) -> None:
        presenter = self._presenter
        if trial.message or presenter.has_new_buttons or not self._observer_is_ready:
            presenter.prompt(trial.message)
        self._observer_is_ready = True
        began = time.monotonic()
        self._control.post(trial=trial)
        presenter.get_ready()
        if self._apparatus.screen.flip_method != self._flip_method:
            self._note_setup()

        attempt = StartAttemptRequest(
            attempt_id=str(uuid.uuid4()), session_id=self._id, trial=trial.number, setup=self._setup
        )
        answer = self._attempt(attempt, trial)
        summary = self._commit(attempt, answer)
        right = is_correct(trial, answer) if trial.presentation.HasField("feedback") else None
        if right is not None:
            presenter.tell(right)
        self._control.post(summary=summary)
        if right is not None:
            self._follow_up(attempt.attempt_id, right)
        elif not answer.HasField("response"):
            text = self._text
            presenter.notice(text.broken_fixation if answer.broken_fixation else text.too_slow)
            presenter.clear()
        self._durations.append(time.monotonic() - began)
        self._control.post(seconds_per_trial=statistics.fmean(self._durations))

    def _attempt(self, attempt: StartAttemptRequest, trial: Trial) -> Answer:
        logger, attempt_id = self._logger, attempt.attempt_id
        self._retry(lambda: logger.start_attempt(attempt_id, self._id, trial.number, self._setup))
        try:
            self._publish(events.TrialStarted(self._now(), trial, self._presenter.timeline))
            return self._presenter.present()
        except (Interrupted, DeviceError) as error:
            reason = "stopped" if self._control.command is Command.STOP else "paused"
            if isinstance(error, DeviceError):
                reason = _LOST.get(type(error), "response box unplugged")
            self._publish(events.TrialInterrupted(self._now()))
            self._retry(lambda: logger.record_interruption(attempt_id, reason))
            raise

    def _commit(self, attempt: StartAttemptRequest, answer: Answer) -> SessionSummary:
        """From here on the answer is on a disk: the display's, until it is on the logger's."""
        held = self._recovery.answers

        def store() -> SessionSummary:
            try:
                return self._logger.record_answer(attempt.attempt_id, answer)
            except NatstimError:
                held.secure(attempt)
                self._recovery.is_due = True
                raise

        held.hold(attempt, answer)
        self._uncommitted = attempt
        try:
            response = answer.response if answer.HasField("response") else None
            self._publish(events.TrialEnded(self._now(), response))
        finally:
            summary = self._retry(store, StorageError)
            self._uncommitted = None
            held.release(attempt)
        self._publish(events.AnswerCommitted(self._now()))
        return summary

    def _follow_up(self, attempt_id: str, right: bool) -> None:
        try:
            self._presenter.follow_up(right)
        finally:
            if markers := self._presenter.take_markers():
                self._retry(lambda: self._logger.add_markers(attempt_id, markers))

    def _finish(self, runs: int) -> bool:
        summary = self._retry(lambda: self._logger.session(self._id))
        command = self._control.command
        if self._session.open_ended and self._has_screen:
            if command is Command.RUN:
                return self._control.finish(runs, state=pb.STATE_AWAITING_TRIALS, summary=summary)
            self._control.post(summary=summary)
            self._sit_out_pause()
            self._presenter.clear()
            return False
        if self._has_screen:
            with suppress(Interrupted, DeviceError):
                self._presenter.notice(self._text.farewell, seconds=1.5)
            self._apparatus.release_screen()
            self._has_screen = False
        return self._control.finish(runs, state=pb.STATE_FINISHED, summary=summary)

    def _retry[Reply](self, call: Callable[[], Reply], *also: type[NatstimError]) -> Reply:
        """Repeat a call to the logger until it succeeds. Only a stop gives up."""
        passing: tuple[type[NatstimError], ...] = (UnavailableError, *also)
        waited = False
        while True:
            try:
                reply = call()
                break
            except passing as error:
                if self._control.command is Command.STOP:
                    raise Interrupted from None
                if not waited:
                    self._begin_waiting(error, self._text.waiting)
                waited = True
                self._idle()
        if waited:
            self._control.post(state=pb.STATE_RUNNING, reason="")
            if self._has_screen:
                # So that no stimulus follows hard on the text.
                self._presenter.clear()
                self._apparatus.clock.sleep(0.5)
        return reply

    def _wait_for_device(self, error: DeviceError) -> None:
        self._begin_waiting(error, self._text.device_lost)
        while self._control.command is Command.RUN:
            self._idle()
            with suppress(DeviceError):
                self._presenter.reconnect()
                self._control.post(state=pb.STATE_RUNNING, reason="")
                with suppress(Interrupted):
                    self._presenter.notice(self._text.device_back, seconds=2)
                return
        self._sit_out_pause()

    def _begin_waiting(self, error: NatstimError, text: str) -> None:
        _log.warning("Waiting: %s", error)
        self._control.post(state=pb.STATE_WAITING, reason=str(error))
        if self._has_screen:
            self._presenter.say(text)

    def _sit_out_pause(self) -> None:
        control, text, shown = self._control, self._text, None
        self._observer_is_ready = False
        while (command := control.command) is not Command.RUN:
            if command is Command.STOP:
                raise Interrupted
            own = command is Command.ESCAPE
            if command is not shown:
                shown = command
                self._presenter.say(text.paused_by_observer if own else text.paused_by_experimenter)
            by = "observer" if own else "experimenter"
            control.confirm_pause(control.pause_reason or f"Paused by the {by}.")
            with suppress(DeviceError):
                if self._presenter.pressed_to_go_on() and control.command is Command.ESCAPE:
                    self._observer_is_ready = True
                    control.go_on()
                    return
            self._idle(read_keys=False)

    def _idle(self, read_keys: bool = True) -> None:
        """Real time, even on the simulated rig, since what is awaited is real."""
        time.sleep(_RETRY_SECONDS)
        if self._has_screen:
            if read_keys:
                self._presenter.driver.take_keys()
            self._apparatus.show(self._apparatus.screen.scene)
