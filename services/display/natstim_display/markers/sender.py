"""From a trial's events to the rig's marker outputs, without holding up a frame."""

import queue
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from natstim.errors import DeviceError, InputError
from natstim_display.markers import MarkerOutput
from natstim_display.trial import events
from natstim_display.trial.timeline import Timeline


class MarkerLostError(DeviceError):
    """An output failed to send."""


class SentMarker(NamedTuple):
    code: int
    event: str
    time: float


class MarkerSender:
    """Each output has a thread of its own, so a slow one delays neither frames nor the others.

    A sender that is not `live` touches no device, but lists the markers all the same.
    """

    def __init__(self, outputs: Sequence[MarkerOutput[Any]], live: bool) -> None:
        self.outputs = outputs
        self.name = ", ".join(output.name for output in outputs)
        self._live = outputs if live else ()
        self._queues = [self._start(output) for output in self._live]
        self._sent: list[SentMarker] = []
        self._undrawn: deque[int] = deque()
        self._failure: str | None = None

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.FrameDue(code):
                code = code or (self._undrawn.popleft() if self._undrawn else 0)
                for output in self.outputs:
                    output.draw(code)
            case events.TrialStarted():
                self._sent = []
            case events.StepShown(time, step) if step.step.marker:
                self._send(SentMarker(step.step.marker, step.step.name, time))
            case events.Responded(time, code):
                self._send(SentMarker(code, "response", time))
                self._undrawn.append(code)
            case events.FeedbackGiven(time, right, code, by_tone):
                self._send(SentMarker(code, "correct" if right else "wrong", time))
                if by_tone:
                    self._undrawn.append(code)

    def take_sent(self) -> list[SentMarker]:
        """Those of this trial that were not taken before."""
        sent, self._sent = self._sent, []
        return sent

    def check_codes(self, timeline: Timeline) -> None:
        """Raises `InputError` for a trial whose markers an output could not carry."""
        marked = [step for step in timeline.steps if step.step.marker and step.length != 0]
        for output in self.outputs:
            for step in filter(None, (*marked, timeline.repeat)):
                if step.step.marker > output.highest_code:
                    raise InputError(
                        f"The step {step.step.name!r} has the marker code {step.step.marker}, but "
                        f"the {output.name} carries at most {output.highest_code}. Use fewer cells."
                    )
            for step, _ in pairwise(marked):
                if step.length and (ms := 1000 * step.length / timeline.hz) < output.spacing_ms:
                    raise InputError(
                        f"The step {step.step.name!r} lasts {ms:.1f} ms, but the {output.name} "
                        f"needs {output.spacing_ms:g} ms between markers. Lower its pulse_ms."
                    )

    def check_sending(self) -> None:
        if self._failure:
            raise MarkerLostError(self._failure)

    def connect(self) -> None:
        self._finish_sending()
        self._failure = None
        for output in self._live:
            try:
                output.connect()
            except DeviceError as error:
                raise MarkerLostError(str(error)) from None

    def close(self) -> None:
        self._finish_sending()
        for output in self._live:
            with suppress(DeviceError):
                output.close()

    def _send(self, marker: SentMarker) -> None:
        self._sent.append(marker)
        for waiting in self._queues:
            waiting.put(marker)

    def _finish_sending(self) -> None:
        for waiting in self._queues:
            waiting.join()

    def _start(self, output: MarkerOutput[Any]) -> queue.Queue[SentMarker]:
        waiting: queue.Queue[SentMarker] = queue.Queue()

        def work() -> None:
            while marker := waiting.get():
                try:
                    if not self._failure:
                        output.send(marker.code, marker.time)
                except Exception as error:  # A lab's own output may raise anything.
                    known = isinstance(error, DeviceError)
                    self._failure = str(error) if known else f"The {output.name} failed: {error!r}"
                waiting.task_done()

        threading.Thread(target=work, name=output.name, daemon=True).start()
        return waiting
