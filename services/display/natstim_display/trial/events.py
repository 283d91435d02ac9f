"""What happens in a session, as one stream. Times are on the host's clock.

Subscribers are called on the main thread, often between two frames, so they must not wait.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from natstim.v1.session_pb2 import Session, Trial
from natstim_display.trial.timeline import PlannedStep, Timeline


class SessionBegan(NamedTuple):
    """Or was taken up again."""

    session: Session


class MessageShown(NamedTuple):
    """It stays until one of these buttons is pressed."""

    buttons: Sequence[str]


class TrialStarted(NamedTuple):
    """The logger has the attempt, and the first step is next."""

    time: float
    trial: Trial
    timeline: Timeline


class FrameDue(NamedTuple):
    """The next frame is about to be drawn."""

    marker: int


class StepShown(NamedTuple):
    time: float
    step: PlannedStep


class FullStrength(NamedTuple):
    """The step's ramp up is over."""

    step: PlannedStep


class Responded(NamedTuple):
    time: float
    marker: int


class TrialEnded(NamedTuple):
    time: float
    response: int | None


class TrialInterrupted(NamedTuple):
    time: float


class AnswerCommitted(NamedTuple):
    time: float


class FeedbackGiven(NamedTuple):
    time: float
    right: bool
    marker: int
    by_tone: bool


Event = (
    SessionBegan
    | MessageShown
    | TrialStarted
    | FrameDue
    | StepShown
    | FullStrength
    | Responded
    | TrialEnded
    | TrialInterrupted
    | AnswerCommitted
    | FeedbackGiven
)


class EventStream:
    def __init__(self) -> None:
        self._subscribers: list[Callable[[Event], None]] = []

    def subscribe(self, subscriber: Callable[[Event], None]) -> None:
        self._subscribers.append(subscriber)

    def publish(self, event: Event) -> None:
        for subscriber in self._subscribers:
            subscriber(event)
