"""Nobody in the chair: a model observer looks at the framebuffer, and presses buttons."""

import numpy as np

from natstim.v1.session_pb2 import Question
from natstim_display.encodings import Levels
from natstim_display.responses import Press
from natstim_display.screen.geometry import Box
from natstim_display.screen.screen import Screen
from natstim_display.simulation import crt
from natstim_display.simulation.buttons import SimulatedButtons
from natstim_display.trial import events
from natstim_display.trial.layout import Size, frame_round
from natstim_display.trial.timeline import PlannedStep

_MEDIAN_DELAY = 0.45


class SimulatedObserver:
    """Knows what the instructions tell a person: where to look, what a mask is, what to judge.

    Which answer is right it learns only from the tone and the frame.
    """

    def __init__(self, screen: Screen, buttons: SimulatedButtons) -> None:
        self._screen, self._buttons, self._clock = screen, buttons, buttons.clock
        self._session = ""

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.SessionBegan(session) if session.id != self._session:
                from natstim.observer import Observer

                self._session, self._observer = session.id, Observer(session.seed)
                self._rng = np.random.default_rng(session.seed)
            case events.MessageShown(buttons):
                self._buttons.plan(Press(buttons[0], self._clock.now() + self._delay()))
            case events.TrialStarted(_, trial, timeline):
                self._timeline, self._judged = timeline, False
                self._masks = {at for at, source in enumerate(trial.sources) if source == "mask"}
                self._seen: dict[int, Levels] = {}
                self._buttons.plan(None)
            case events.StepShown(time, step) if step.choices:
                self._press_at = time + self._delay()
            case events.FullStrength(step) if step is self._timeline.repeat:
                self._learn_from_frame(step)
            case events.FullStrength(step):
                self._look(step)
                if step.choices:
                    self._answer(step)
            case events.TrialEnded() | events.TrialInterrupted():
                self._buttons.plan(None)
            case events.FeedbackGiven(_, right) if self._judged:
                if right or len(self._timeline.question.choices) == 2:
                    self._observer.learn(self._choice if right else 1 - self._choice)

    def _delay(self) -> float:
        return _MEDIAN_DELAY * self._rng.lognormal(0, 0.25)

    def _look(self, step: PlannedStep) -> None:
        for item, box in zip(step.step.items, step.boxes, strict=True):
            if item.texture not in self._masks:
                self._seen[item.texture] = self._see(box, self._timeline.sizes[item.texture])

    def _answer(self, step: PlannedStep) -> None:
        question, count = step.step.question, len(step.choices)
        if step is self._timeline.question and (textures := self._to_judge(question)):
            smallest = Size(*np.min([texture.shape for texture in textures], axis=0))
            pixels = [_sampled(texture, smallest) for texture in textures]
            option = self._choice = self._observer.choose(pixels, question.judgement or "natural")
            self._judged = True
        elif question.judgement == "rating" and self._judged:
            option = self._observer.rate(count)
        else:
            option = int(self._rng.integers(count))
        button = next(button for button, gives in step.choices.items() if gives == option)
        self._buttons.plan(Press(button, self._press_at))

    def _to_judge(self, question: Question) -> list[Levels]:
        """The textures as `Observer.choose` takes them. Empty if it cannot judge them."""
        named = [option.texture for option in question.options if option.HasField("texture")]
        count, last = len(question.options), list(self._seen)[-1:]
        match question.judgement or "natural", count:
            case ("natural", _) | ("odd", 3 | 4 | 5 | 6 | 7 | 8) if len(named) == count:
                wanted = named
            case "match", 2 if len(named) == count:
                wanted = named + last
            case "yes-no", 2:
                wanted = last
            case _:
                wanted = []
        return [self._seen[at] for at in wanted] if self._seen.keys() >= set(wanted) else []

    def _learn_from_frame(self, step: PlannedStep) -> None:
        options = [option.texture for option in self._timeline.question.step.question.options]
        # With two options, the tone has said it all.
        if len(options) == 2 or not self._judged or not step.boxes:
            return
        frames = (frame_round(self._screen.geometry, box) for box in step.boxes)
        surrounds = np.array([sum(self._see(side).mean() for side in sides) for sides in frames])
        framed = step.step.items[int(np.argmax(abs(surrounds - np.median(surrounds))))].texture
        if framed in options:
            self._observer.learn(options.index(framed))

    def _see(self, box: Box, size: Size | None = None) -> Levels:
        """The light from a box, at one point for each pixel of a texture of this size."""
        pixels = self._screen.read(box)
        drive = self._screen.encoding.decode(_sampled(pixels, size) if size else pixels)
        return np.clip((crt.luminance(drive) - crt.BLACK) / (crt.WHITE - crt.BLACK), 0, 1)


def _sampled(pixels: np.ndarray, size: Size) -> np.ndarray:
    """The middle of each cell of a grid of this size, or of as fine a grid as there is."""
    for axis, (has, wanted) in enumerate(zip(pixels.shape, size, strict=False)):
        if wanted < has:
            pixels = pixels.take((2 * np.arange(wanted) + 1) * has // (2 * wanted), axis)
    return pixels
