"""The client of the display service."""

import queue
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import cast

import numpy as np
from numpy.typing import NDArray

from natstim.errors import RemedyError
from natstim.rpc.client import Client
from natstim.sessions.descriptions import describe, state_name
from natstim.v1 import display_pb2 as pb
from natstim.v1.display_pb2_grpc import DisplayServiceStub
from natstim.v1.session_pb2 import Trial

RECONCILE_DEADLINE = 600.0
"""Seconds. It may have to rewrite a long journal."""
BUSY_STATES = (pb.STATE_RUNNING, pb.STATE_WAITING, pb.STATE_PAUSED)
"""Those in which a session has trials to run."""
OCCUPIED_STATES = (*BUSY_STATES, pb.STATE_AWAITING_TRIALS)
"""Those in which no other session may have the display."""


def make_busy_error(status: pb.Status) -> RemedyError:
    cause = f"The rig is busy: {describe(status.summary)} is {state_name(status)}."
    if status.state == pb.STATE_AWAITING_TRIALS:
        return RemedyError(
            cause, "stop", "Wait for its script to end. `natstim stop` frees it now."
        )
    return RemedyError(cause, "stop", "`natstim stop` frees it.")


def shape_of(trial: Trial, textures: Sequence[NDArray[np.float32]]) -> pb.TrialShape:
    """What a preflight needs to know of a trial."""
    return pb.TrialShape(
        presentation=trial.presentation,
        sizes=[pb.TextureSize(height=len(one), width=one.shape[1]) for one in textures],
        messages=filter(None, [trial.message]),
    )


class DisplayClient(Client[DisplayServiceStub]):
    service = "display"
    stub_type = DisplayServiceStub

    def status(self) -> pb.Status:
        return self.call(self.stub.GetStatus, pb.GetStatusRequest()).status

    def watch(self) -> Iterator[pb.Status]:
        """The status now, and whenever it changes."""
        for reply in self.stream(self.stub.Watch, pb.WatchRequest(), deadline=None):
            yield reply.status

    def preflight(
        self,
        shapes: Iterable[pb.TrialShape],
        demo: bool = False,
        text_json: str = "",
        preview_only: bool = False,
    ) -> pb.PreflightResponse:
        """Raise unless the rig could run such trials now. Returns how it would show them."""
        request = pb.PreflightRequest(
            shapes=shapes, demo=demo, text_json=text_json, preview_only=preview_only
        )
        return self.call(self.stub.Preflight, request)

    @contextmanager
    def reserved(self, subject: str, protocol: str) -> Iterator[None]:
        """Keep the display for this subject and protocol for the length of the block."""
        request = pb.ReserveRequest(subject=subject, protocol=protocol)
        replies = self.stream(self.stub.Reserve, request, deadline=None)
        with closing(cast(Generator[pb.ReserveResponse], replies)):
            next(replies)
            yield

    def run(self, session_id: str, demo: bool = False, changed_rig: bool = False) -> pb.Status:
        request = pb.RunRequest(session_id=session_id, demo=demo, changed_rig=changed_rig)
        return self.call(self.stub.Run, request).status

    def pause(self) -> pb.Status:
        return self.call(self.stub.Pause, pb.PauseRequest()).status

    def stop(self) -> pb.Status:
        return self.call(self.stub.Stop, pb.StopRequest()).status

    def reconcile(self) -> list[str]:
        """Bring the display's disk in line with the logger. Returns the files that it restored."""
        reply = self.call(self.stub.Reconcile, pb.ReconcileRequest(), RECONCILE_DEADLINE)
        return list(reply.restored_files)

    def self_test(self, pattern_seconds: float = 0) -> Iterator[pb.Finding]:
        request = pb.SelfTestRequest(pattern_seconds=pattern_seconds)
        for reply in self.stream(self.stub.SelfTest, request, 120 + pattern_seconds):
            yield reply.finding

    @contextmanager
    def measuring(self) -> Iterator[Callable[[pb.MeasureRequest], pb.MeasureResponse]]:
        """Have the screen and the photometer for the length of the block."""
        requests: queue.SimpleQueue[pb.MeasureRequest | None] = queue.SimpleQueue()
        replies = self.stream(self.stub.Measure, iter(requests.get, None), deadline=None)

        def ask(request: pb.MeasureRequest) -> pb.MeasureResponse:
            requests.put(request)
            return next(replies)

        try:
            yield ask
        finally:
            requests.put(None)
        # The display is free again once the stream has ended.
        next(replies, None)

    def calibration(self) -> pb.GetCalibrationResponse:
        return self.call(self.stub.GetCalibration, pb.GetCalibrationRequest())

    def store_calibration(self, calibration_json: str) -> None:
        request = pb.StoreCalibrationRequest(calibration_json=calibration_json)
        self.call(self.stub.StoreCalibration, request)
