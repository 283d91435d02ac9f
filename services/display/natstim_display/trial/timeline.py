"""A trial's every frame, worked out before it starts from its steps and the refresh rate."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from natstim.experiment.steps import KEYS
from natstim.experiment.wording import Text, fill
from natstim.sessions.frames import frames_of
from natstim.v1.session_pb2 import GazeWindow, Item, Presentation, Question, Step
from natstim_display.responses import ResponseDevice
from natstim_display.screen.geometry import Box, Geometry
from natstim_display.screen.scenes import Quad, Scene, ink
from natstim_display.trial.layout import Size, fixation_bars, frame_round, item_boxes


class Picture(NamedTuple):
    """A texture as it goes to the graphics card."""

    texture: int
    contrast: float
    resampled_to: Size | None


@dataclass(frozen=True, eq=False)
class PlannedStep:
    step: Step
    length: int | None
    """In frames, with the ramps. None if the step waits."""
    boxes: tuple[Box, ...]
    """One for each item."""
    text: str
    choices: Mapping[str, int]
    """The option that each button gives. Empty if the step asks nothing."""
    deadline: float
    """In seconds from its onset."""
    gaze: GazeWindow | None
    rising: tuple[Scene, ...]
    """The frames of the ramp up, and then the scene at full strength."""
    reminder: Scene | None
    cleared: Scene
    """With only its fixation mark."""

    @property
    def ramp(self) -> int:
        return len(self.rising) - 1

    @property
    def is_still(self) -> bool:
        """Whether it waits with nothing on the screen whose frames need counting."""
        return self.length is None and not self.boxes

    def scene(self, frame: int) -> Scene:
        if self.length is not None:
            frame = min(frame, self.length - 1 - frame)
        return self.rising[min(frame, self.ramp)]


@dataclass(frozen=True)
class Timeline:
    hz: float
    steps: tuple[PlannedStep, ...]
    repeat: PlannedStep | None
    """What follows an error."""
    pictures: tuple[Picture | str, ...]
    """What each slot of the screen must hold: a texture, or a text."""
    sizes: Sequence[Size]
    """Of the trial's textures, in their own pixels."""

    @property
    def blank(self) -> Scene:
        """What stays up between trials."""
        return self.steps[0].cleared

    @property
    def question(self) -> PlannedStep:
        """The one that is scored."""
        return next(step for step in self.steps if step.choices)

    @property
    def needs_gaze(self) -> bool:
        return any(step.gaze is not None for step in self.steps)


@dataclass(frozen=True)
class Planner:
    """Plans trials for one screen and one set of buttons. It touches no device."""

    geometry: Geometry
    hz: float
    responses: ResponseDevice
    text: Text
    text_size: Callable[[str], Size]

    def plan(
        self,
        presentation: Presentation,
        sizes: Sequence[Size],
        jitter_ms: float = 0,
        right: int | None = None,
    ) -> Timeline:
        """Raises `InputError` for a trial that does not fit. `right` is the option to frame."""
        slots: dict[Picture | str, int] = {}
        background, steps = presentation.background, []
        for step in presentation.steps:
            duration = step.duration_ms + jitter_ms if step.HasField("duration_ms") else None
            if duration is not None:
                jitter_ms = 0
            steps.append(self._step(step, duration, background, sizes, slots))
        repeat = None
        if (step := presentation.feedback.repeat).duration_ms:
            options = next(one.step.question.options for one in steps if one.choices)
            has_texture = right is not None and options[right].HasField("texture")
            framed = [options[right or 0].texture] * has_texture
            repeat = self._step(step, step.duration_ms, background, sizes, slots, framed)
        return Timeline(self.hz, tuple(steps), repeat, tuple(slots), sizes)

    def legend(self, question: Question) -> str:
        """Each option with its button, in the order of the buttons."""
        lines = []
        for button, index in self._choices(question).items():
            name = self.text.buttons.get(button) or self.responses.label(button)
            lines.append(fill(self.text.legend, option=question.options[index].label, button=name))
        return "\n".join(lines)

    def prompt(self, message: str, question: Question) -> str:
        """Instructions or a break, with how to go on."""
        parts = message or self.text.ready, self.legend(question), self.text.go_on
        return "\n\n".join(filter(None, parts))

    def page(self, text: str, background: float, slot: int) -> Scene:
        """A scene of nothing but the text that is in `slot`."""
        return Scene(background, self._text(text, background, slot) + self._photodiode(0))

    def _step(
        self,
        step: Step,
        duration_ms: float | None,
        background: float,
        sizes: Sequence[Size],
        slots: dict[Picture | str, int],
        framed: Sequence[int] | None = None,
    ) -> PlannedStep:
        """`framed` is given for the repeat after an error: the textures to draw a frame round."""
        geometry, question = self.geometry, step.question
        ramp, length = frames_of(step.ramp_ms, self.hz), None
        if duration_ms is not None:
            hold = frames_of(duration_ms, self.hz, at_least=int(bool(step.items)))
            length = 2 * ramp + hold if duration_ms else 0
        boxes = item_boxes(geometry, step.items, sizes, with_frames=framed is not None)
        placed = list(zip(step.items, boxes, strict=True))
        pictures = [
            (box, slots.setdefault(_picture(item, box), len(slots))) for item, box in placed
        ]

        def written(template: str) -> tuple[str, tuple[Quad, ...]]:
            text = template.replace(KEYS, self.legend(question) if question.options else "")
            slot = slots.setdefault(text, len(slots)) if text else 0
            return text, self._text(text, background, slot)

        # The mark and the text go under the textures, so that they change none of their pixels.
        bars = fixation_bars(geometry, step.fixation_deg)
        mark = tuple(Quad(bar, ink(background)) for bar in bars)
        text, words = written(step.text)
        # White, unless that would hardly show.
        over = tuple(
            Quad(side, 1.0 if background < 0.75 else 0.0)
            for item, box in placed
            if item.texture in (framed or ())
            for side in frame_round(geometry, box)
        ) + self._photodiode(bool(boxes) and framed is None)

        def scene(strength: float) -> Scene:
            textures = tuple(Quad(box, background, slot, strength) for box, slot in pictures)
            return Scene(background, mark + words + textures + over)

        reminder = None
        if question.reminder and not (text or boxes):
            reminder = Scene(background, written(question.reminder)[1] + over)
        return PlannedStep(
            step=step,
            length=length,
            boxes=boxes,
            text=text,
            choices=self._choices(question),
            deadline=question.deadline_ms / 1000 if question.HasField("deadline_ms") else math.inf,
            gaze=step.gaze if step.HasField("gaze") else None,
            rising=(*(scene(_raised_cosine(frame, ramp)) for frame in range(ramp)), scene(1.0)),
            reminder=reminder,
            cleared=Scene(background, mark + self._photodiode(0)),
        )

    def _choices(self, question: Question) -> dict[str, int]:
        if not (options := question.options):
            return {}
        in_order = sorted(range(len(options)), key=lambda index: options[index].button)
        buttons = self.responses.buttons(len(options), question.square)
        return dict(zip(buttons, in_order, strict=True))

    def _text(self, text: str, background: float, slot: int) -> tuple[Quad, ...]:
        if not text:
            return ()
        height, width = self.text_size(text)
        return (Quad(self.geometry.box_at(0, 0, width, height), background, slot, 1.0),)

    def _photodiode(self, level: float) -> tuple[Quad, ...]:
        patch = self.geometry.photodiode
        return (Quad(patch, float(level)),) if patch else ()


def _picture(item: Item, box: Box) -> Picture:
    contrast = item.contrast if item.HasField("contrast") else 1.0
    return Picture(item.texture, contrast, Size(box.height, box.width) if item.smooth else None)


def _raised_cosine(frame: int, ramp: int) -> float:
    """Sampled at the middle of the frame."""
    return (1 - math.cos(math.pi * (frame + 0.5) / ramp)) / 2
