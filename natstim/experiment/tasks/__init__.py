"""What an observer is asked to do. Each task is one class in one file, and compiles to steps."""

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from natstim.common.registry import Registry
from natstim.errors import InputError
from natstim.experiment import markers
from natstim.experiment.design import Design
from natstim.experiment.phases import TRAINING
from natstim.experiment.presentation import MAX_OPTIONS
from natstim.experiment.steps import (
    KEYS,
    Feedback,
    GazeWindow,
    GridPlace,
    Item,
    Option,
    Place,
    Presentation,
    Question,
    Step,
)
from natstim.stimuli.request import MODEL as MODEL
from natstim.stimuli.request import NATURAL, UNPERTURBED, Request
from natstim.stimuli.request import REFERENCE as REFERENCE

ORDINALS = ("First", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh", "Eighth")


class Task(ABC):
    """A subclass says which textures a trial has, how they are shown, and what can be answered.

    The pause, masks, fixation control, deadline, confidence rating and feedback are added here.

    Parameters
    ----------
    design : Design
        The trial's settings.
    patch_size : int
        The side of a patch in pixels, or 0 for pictures that are not tiled from patches.
    """

    alternatives: ClassVar[range] = range(2, MAX_OPTIONS + 1)
    """How many answers it can have. The first is the default."""
    judgement: ClassVar[str] = "natural"
    """For the simulated observer and for d′: "natural", "odd", "match" or "yes-no"."""
    shares_set: ClassVar[bool] = False
    """Whether the model's textures are made from the one reference texture's patches."""
    instructions: str
    question = ""
    """Shown with the keys once answers count. With none, the screen is blank."""
    square_buttons = False

    def __init__(self, design: Design, patch_size: int = 0) -> None:
        if design.alternatives not in self.alternatives:
            raise InputError(
                f"The task {design.task} has {_span(self.alternatives)} alternatives, "
                f"not {design.alternatives}."
            )
        self.design, self.patch_size = design, patch_size
        self.count = design.alternatives

    @classmethod
    def alternatives_for(cls, design: Design, textures: int) -> int:
        """How many answers a trial of so many textures has."""
        needs = {
            cls(design.model_copy(update={"alternatives": count})).textures: count
            for count in cls.alternatives
        }
        if textures not in needs:
            raise InputError(
                f"The task {design.task} takes {_span(list(needs))} textures, not {textures}."
            )
        return needs[textures]

    @abstractmethod
    def kinds(self, answer: int, rng: random.Random) -> Sequence[str]:
        """Say what each texture of a trial is.

        Parameters
        ----------
        answer : int
            The option that is to be right, from 0.
        rng : random.Random
            For whatever the answer leaves open.

        Returns
        -------
        sequence of str
            REFERENCE or MODEL for each texture.
        """

    @abstractmethod
    def stimulus(self) -> list[Step]:
        """Give the steps from the first texture to the last, as `view` or `one_by_one` do."""

    @abstractmethod
    def options(self) -> Sequence[Option]:
        """List the answers, in the order in which the data number them."""

    def feedback(self) -> Feedback:
        return Feedback()

    @property
    def textures(self) -> int:
        """How many a trial has, without its masks. Texture i's mask follows as textures + i."""
        return len(self.kinds(0, random.Random(0)))

    @property
    def has_patches_of_photographs(self) -> bool:
        """False for a lab's own pictures, and where the reference is a model too."""
        return bool(self.patch_size) and self.design.reference == NATURAL

    def item(self, texture: int, at: Place | GridPlace) -> Item:
        """Place a texture, counted from 0, with the protocol's size, contrast and scaling."""
        design = self.design
        return Item(
            texture,
            design.layout.width_deg(self.patch_size),
            place=at if isinstance(at, Place) else None,
            grid=at if isinstance(at, GridPlace) else None,
            contrast=None if design.contrast == 1 else design.contrast,
            smooth=design.layout.scaling == "smooth",
        )

    def view(self, items: Sequence[Item], name: str = "stimulus") -> list[Step]:
        """Show textures together for the protocol's time, and then their masks.

        Parameters
        ----------
        items : sequence of Item
            From `item`.
        name : str
            The step's name in the data.

        Returns
        -------
        list of Step
            One step, or two if the protocol has a mask.
        """
        timing = self.design.timing
        hold = timing.hold_ms if timing.viewing == "timed" else None
        steps = [Step(name, tuple(items), hold, timing.ramp_ms)]
        if timing.mask_ms:
            masks = (replace(i, texture=self.textures + i.texture, contrast=None) for i in items)
            steps.append(Step(f"mask of {name}", tuple(masks), timing.mask_ms))
        return steps

    def one_by_one(self) -> list[Step]:
        """Give the steps that show each texture in an interval of its own, all at one place."""
        layout, count = self.design.layout, self.textures
        if len(layout.places_deg) > 1:
            raise InputError(f"The task {self.design.task} takes one place in layout.places_deg.")
        place = Place(*layout.places_deg[0] if layout.places_deg else (layout.eccentricity_deg, 0))
        steps = []
        for texture in range(count):
            if texture:
                steps.append(Step(f"gap {texture}", duration_ms=self.design.timing.gap_ms))
            name = f"interval {texture + 1}" if count > 1 else "stimulus"
            steps += self.view([self.item(texture, place)], name)
        return steps

    def interval_options(self) -> list[Option]:
        return [Option(ORDINALS[at], at, at) for at in range(self.count)]

    def request(
        self, model: str, condition: str, seed: int = 0, answer: int | None = None
    ) -> Request:
        """What to ask of stimgen for a trial whose right option is `answer`."""
        design = self.design
        kinds = tuple(self.kinds(answer or 0, random.Random(seed)))
        return Request(
            model,
            self.patch_size,
            seed,
            len(kinds),
            manipulations_of(condition),
            design.corpus,
            natural=kinds.index(REFERENCE) if self.shares_set and answer is not None else None,
            held_out=design.held_out,
            binary_white=design.binary_white,
            reference=design.reference,
            morph=design.morph,
            kinds=() if self.shares_set else kinds,
        )

    def presentation(self, phase: str, marker: int = markers.FIRST_CELL) -> Presentation:
        """The whole trial. It is the same whichever answer is right."""
        design, layout = self.design, self.design.layout
        stimulus = self.stimulus()
        if any(step.duration_ms is None for step in stimulus[:-1]):
            raise InputError('viewing = "unlimited" needs a task with one screen, and no mask.')
        steps = [Step("pause", duration_ms=design.timing.pause_ms), *stimulus]
        if radius := design.fixation.window_deg:
            gaze = GazeWindow(radius, design.fixation.settle_ms, design.fixation.blink_ms)
            steps = [replace(step, gaze=gaze) for step in (Step("fixate"), *steps)]
        if stimulus[-1].duration_ms is not None:
            cue = self.question if design.text.question is None else design.text.question
            steps.append(Step("answer", text=cue and f"{cue}\n\n{KEYS}"))
        steps[-1] = replace(steps[-1], question=self._question())
        if design.confidence:
            steps.append(self._rating())

        first = next(step for step in steps if step.items)
        finished = (
            replace(
                step,
                fixation_deg=0 if step.text else layout.fixation_deg,
                marker=marker if step is first else _code(step),
            )
            for step in steps
        )
        told = design.feedback == "always" or design.feedback == phase == TRAINING
        feedback = self.feedback() if told else None
        return Presentation(layout.background, tuple(finished), feedback, layout.tolerance)

    def _question(self) -> Question:
        text, options = self.design.text, self.options()
        if text.options:
            if len(text.options) != len(options):
                raise InputError(f"text.options needs {len(options)} labels, one for each answer.")
            options = [replace(option, label=text.options[option.button]) for option in options]
        return Question(
            tuple(options),
            self.judgement,
            self.design.timing.deadline_ms,
            self.square_buttons,
            text.reminder and f"{text.reminder}\n\n{KEYS}",
        )

    def _rating(self) -> Step:
        text, count = self.design.text, self.design.confidence
        ends = {0: f" ({text.least_sure})", count - 1: f" ({text.most_sure})"}
        options = tuple(Option(f"{at + 1}{ends.get(at, '')}", at) for at in range(count))
        return Step(
            "confidence", text=f"{text.confidence}\n\n{KEYS}", question=Question(options, "rating")
        )


def _span(counts: Sequence[int]) -> str:
    return f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else str(counts[0])


def _code(step: Step) -> int:
    unnamed = markers.LATER_STIMULUS if step.items else markers.OTHER_STEP
    return markers.STEP_CODES.get(step.name.partition(" ")[0], unnamed)


def manipulations_of(condition: str) -> tuple[str, ...]:
    names = (name.strip() for name in condition.split("+"))
    return tuple(name for name in names if name != UNPERTURBED)


TASKS: Registry[type[Task]] = Registry("task", __name__, "natstim.tasks")


def make_task(design: Design, patch_size: int = 0) -> Task:
    return TASKS[design.task](design, patch_size)
