"""Every word that an observer reads."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from natstim.common.settings import AnyCase, Settings
from natstim.experiment.presentation import MAX_TEXT

Message = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(str.strip)]
Label = Annotated[str, Field(min_length=1, max_length=100)]


class Text(Settings):
    """A protocol's `text` table. Each value is shown as it is, but for its {fields}."""

    instructions: Message | None = None
    """Before the first trial. By default, the task's own."""
    question: Message | None = None
    """While the answer is awaited, above the keys. By default, the task's own."""
    options: tuple[Label, ...] = ()
    """What the list of keys calls each answer, in the order of the keys."""
    reminder: Message = "Answer now."
    """For an observer who pressed too early, if no question is shown."""
    confidence: Message = "How sure are you?"
    least_sure: Label = "guessing"
    most_sure: Label = "certain"
    test_begins: Message = "The practice is over. Now the test begins."
    next_condition: Message = "The textures will now look different. The task stays the same."
    rest: Message = "Take a break."
    progress: Message = "You have done {done} of {total} trials."
    """Below the text of each break. It may also use {percent}."""

    legend: Label = "{option}: {button}"
    """One line of the list of keys."""
    buttons: dict[Annotated[Label, AnyCase], Label] = Field(default_factory=dict)
    """What to call a key or button, by its name in the rig file."""
    go_on: Message = "Press one of them to go on."
    ready: Message = "Ready?"
    correct: Message = "Correct"
    """In place of the tone, on a rig that has none."""
    wrong: Message = "Wrong"
    too_slow: Message = "Too slow"
    broken_fixation: Message = "Keep your eyes on the mark."
    paused_by_observer: Message = (
        "Paused\n\nPress an answer button to go on, or press Escape to stop."
    )
    paused_by_experimenter: Message = (
        "Paused\n\nWait for the experimenter, or press Escape to stop."
    )
    waiting: Message = "One moment, please."
    device_lost: Message = "A device is unplugged.\nPlease call the experimenter."
    device_back: Message = "The device is back. Get ready."
    farewell: Message = "That was the last trial. Thank you."


def fill(template: str, **fields: object) -> str:
    """Replace each known {field}. Unlike `str.format`, it leaves any other braces as text."""
    return re.sub(r"\{(\w+)\}", lambda found: str(fields.get(found[1], found[0])), template)
