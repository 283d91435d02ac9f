"""What happened in one attempt at a trial, and the answer that is made of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from natstim.v1.session_pb2 import Answer, Response, StepRecord, TrialEvent
from natstim_display.responses import Press
from natstim_display.screen.geometry import Geometry, nearest
from natstim_display.screen.refresh import Flip, intervals
from natstim_display.trial.timeline import PlannedStep, Timeline

MAX_EVENTS = 100
"""A stuck button must not make an answer grow without end."""


@dataclass(slots=True)
class ShownStep:
    step: PlannedStep
    first: int
    """The index of its first flip."""
    end: int = 0
    """The index of the flip that replaced it."""
    press: Press | None = None


class Incident(NamedTuple):
    kind: str
    time: float
    detail: str = ""


@dataclass
class AttemptLog:
    timeline: Timeline
    flips: list[Flip] = field(default_factory=list)
    steps: list[ShownStep] = field(default_factory=list)
    incidents: list[Incident] = field(default_factory=list)
    broken_fixation: bool = False

    def answer(self, geometry: Geometry, epoch: float) -> Answer:
        """`epoch` is the host clock's zero, in seconds since 1970."""
        flips, hz = self.flips, self.timeline.hz
        stimuli = [shown for shown in self.steps if shown.step.boxes]
        # A trial that was broken off before its stimulus is timed from its end.
        first, end = (stimuli[0].first, stimuli[-1].end) if stimuli else (len(flips) - 1,) * 2
        onset = flips[first].time

        def ms(time: float) -> float:
            return 1000 * (time - onset)

        gaps = intervals([flip.time for flip in flips[first : end + 1]])
        box = next(step.boxes[0] for step in self.timeline.steps if step.boxes)
        answer = Answer(
            onset=epoch + onset,
            requested_ms=self._requested_ms(),
            measured_ms=ms(flips[end].time),
            dropped_frames=self._dropped(first, end),
            flip_intervals_us=[min(max(round(1e6 * gap), 0), 2**32 - 1) for gap in gaps],
            size_deg=geometry.degrees(box.width),
            broken_fixation=self.broken_fixation,
            events=[
                TrialEvent(kind=kind, time_ms=ms(time), detail=detail)
                for kind, time, detail in self.incidents
            ],
        )
        for shown in self.steps:
            step, press, began = shown.step, shown.press, flips[shown.first].time
            frames = shown.end - shown.first
            if step.is_still:
                frames = nearest((flips[shown.end].time - began) * hz)
            dropped = self._dropped(shown.first, shown.end)
            name = step.step.name
            answer.steps.append(
                StepRecord(name=name, onset_ms=ms(began), frames=frames, dropped_frames=dropped)
            )
            if step is self.timeline.question:
                answer.window_ms = ms(began)
            if not press or self.broken_fixation:
                continue
            option = step.choices[press.button]
            if step is self.timeline.question:
                answer.response = option
                answer.rt_ms, answer.host_rt_ms = ms(press.time), ms(press.host_time)
                if press.box_time is not None:
                    answer.box_rt_ms = ms(press.box_time)
            else:
                rt_ms = 1000 * (press.time - began)
                answer.later_responses.append(Response(step=name, option=option, rt_ms=rt_ms))
        return answer

    def _dropped(self, first: int, end: int) -> int:
        """A late flip lengthens the frame before it."""
        return sum(flip.missed for flip in self.flips[first + 1 : end + 1])

    def _requested_ms(self) -> float | None:
        steps = self.timeline.steps
        with_items = [index for index, step in enumerate(steps) if step.boxes]
        lengths = [step.length for step in steps[with_items[0] : with_items[-1] + 1]]
        return None if None in lengths else 1000 * sum(filter(None, lengths)) / self.timeline.hz
