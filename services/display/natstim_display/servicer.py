"""The display's calls: each unpacks its request, and hands the work to the main thread."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import grpc

from natstim.calibration.record import Calibration
from natstim.errors import NatstimError, StateError, UnavailableError, check_range
from natstim.rpc.display import BUSY_STATES, OCCUPIED_STATES
from natstim.sessions.validation import text_of
from natstim.v1 import display_pb2 as pb
from natstim.v1.display_pb2_grpc import DisplayServiceServicer
from natstim_display.checks.luminance import LuminanceProbe
from natstim_display.checks.self_test import SelfTest
from natstim_display.main_thread import MainThreadQueue
from natstim_display.session.host import SessionHost
from natstim_display.session.preflight import check_shapes, previews
from natstim_display.session.reservation import Reservation

Context = grpc.ServicerContext


class DisplayServicer(DisplayServiceServicer):
    def __init__(self, host: SessionHost, main_thread: MainThreadQueue) -> None:
        self._host, self._main_thread = host, main_thread
        self._apparatus, self._control = host.apparatus, host.control
        self._reservation = Reservation()
        self._admission = threading.Lock()
        self._busy_with = ""

    def GetStatus(self, request: pb.GetStatusRequest, context: Context) -> pb.GetStatusResponse:
        return pb.GetStatusResponse(status=self._control.status)

    def Watch(self, request: pb.WatchRequest, context: Context) -> Iterator[pb.WatchResponse]:
        for status in self._control.watch(context.add_callback):
            yield pb.WatchResponse(status=status)

    def Preflight(self, request: pb.PreflightRequest, context: Context) -> pb.PreflightResponse:
        apparatus, shapes, text = self._apparatus, request.shapes, text_of(request.text_json)
        with self._admission:
            if request.preview_only:
                self._find_screen()
            elif self._control.status.state in OCCUPIED_STATES:
                # The rig is at work, so it is fit; and its screen is not to be disturbed.
                check_shapes(apparatus, shapes, text)
            else:
                self._check_free()
                self._main_thread.call(lambda: self._host.preflight(shapes, text, request.demo))
            return previews(apparatus, shapes, text)

    def Reserve(self, request: pb.ReserveRequest, context: Context) -> Iterator[pb.ReserveResponse]:
        hung_up, wanted = threading.Event(), (request.subject, request.protocol)
        if not context.add_callback(hung_up.set):
            return
        with self._reservation.held(*wanted, hung_up):
            with self._admission:
                session = self._control.status.summary.session
                if self._busy_with or (session.subject, session.protocol) != wanted:
                    self._check_free()
            yield pb.ReserveResponse()
            hung_up.wait()

    def Run(self, request: pb.RunRequest, context: Context) -> pb.RunResponse:
        host, control = self._host, self._control
        with self._admission:
            if control.status.state == pb.STATE_PAUSED:
                with suppress(UnavailableError):
                    host.runnable(request.session_id)
            if not control.resume(request.session_id):
                self._check_free(request.session_id)
                summary = host.runnable(request.session_id)
                self._reservation.check(summary.session.subject, summary.session.protocol)
                runner = self._main_thread.call(lambda: host.begin(summary, request))
                self._main_thread.submit(runner.run)
            return pb.RunResponse(status=control.status)

    def Pause(self, request: pb.PauseRequest, context: Context) -> pb.PauseResponse:
        with self._admission:
            self._control.pause()
            return pb.PauseResponse(status=self._control.status)

    def Stop(self, request: pb.StopRequest, context: Context) -> pb.StopResponse:
        with self._admission:
            if self._control.status.state in BUSY_STATES:
                self._control.stop()
            else:
                self._end_awaiting()
                with suppress(NatstimError):
                    self._host.recovery.reconcile()
            # A script's session may have run out of trials just then.
            self._end_awaiting()
            return pb.StopResponse(status=self._control.status)

    def Reconcile(self, request: pb.ReconcileRequest, context: Context) -> pb.ReconcileResponse:
        self._host.recovery.reconcile()
        return pb.ReconcileResponse(restored_files=self._host.recovery.take_restored_files())

    def SelfTest(
        self, request: pb.SelfTestRequest, context: Context
    ) -> Iterator[pb.SelfTestResponse]:
        check_range("pattern_seconds", request.pattern_seconds, 0, 600)
        with self._occupied("its self-test"):
            findings = SelfTest(self._apparatus, request.pattern_seconds, context.is_active).run()
            while finding := self._main_thread.call(lambda: next(findings, None)):
                yield pb.SelfTestResponse(finding=finding)

    def Measure(
        self, request_iterator: Iterator[pb.MeasureRequest], context: Context
    ) -> Iterator[pb.MeasureResponse]:
        with (
            self._occupied("a calibration"),
            closing(LuminanceProbe(self._apparatus, self._main_thread)) as probe,
        ):
            for request in request_iterator:
                yield probe.answer(request)

    def GetCalibration(
        self, request: pb.GetCalibrationRequest, context: Context
    ) -> pb.GetCalibrationResponse:
        apparatus = self._apparatus
        with self._admission:
            self._find_screen()
        calibration = apparatus.calibration()
        return pb.GetCalibrationResponse(
            calibration_json=calibration.model_dump_json() if calibration else "",
            mode_json=apparatus.mode().model_dump_json(),
            has_photometer=apparatus.simulated or bool(apparatus.settings.photometer),
        )

    def StoreCalibration(
        self, request: pb.StoreCalibrationRequest, context: Context
    ) -> pb.StoreCalibrationResponse:
        calibration = Calibration.parse(request.calibration_json, "What was sent")
        with self._occupied("a calibration"):
            self._main_thread.call(lambda: self._apparatus.adopt(calibration))
        with suppress(NatstimError):
            self._host.recovery.reconcile()
        return pb.StoreCalibrationResponse()

    def _find_screen(self) -> None:
        if self._control.status.state not in BUSY_STATES and not self._busy_with:
            self._main_thread.call(self._apparatus.find_screen)

    def _end_awaiting(self) -> None:
        if self._control.status.state == pb.STATE_AWAITING_TRIALS:
            self._main_thread.call(self._host.end_awaiting)

    def _check_free(self, session_id: str = "") -> None:
        self._control.check_free(session_id)
        if self._busy_with:
            raise StateError(f"The display is busy with {self._busy_with}. Wait for it to end.")

    @contextmanager
    def _occupied(self, purpose: str) -> Iterator[None]:
        with self._admission:
            self._check_free()
            self._reservation.check()
            self._busy_with = purpose
        try:
            yield
        finally:
            self._main_thread.submit(self._apparatus.release_screen)
            self._busy_with = ""
            # The logger needs a copy of any new calibration or onset.
            self._host.recovery.is_due = True
        self._control.post(rig=self._apparatus.describe())
