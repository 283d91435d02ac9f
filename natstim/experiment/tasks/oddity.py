"""Textures one after another, of which one is of another kind than the rest."""

import random
from collections.abc import Sequence

from natstim.experiment.presentation import MAX_OPTIONS
from natstim.experiment.steps import Option, Step
from natstim.experiment.tasks import MODEL, REFERENCE, TASKS, Task


@TASKS.register("oddity")
class Oddity(Task):
    """Choose the odd interval. It is as often the natural texture as the model's."""

    alternatives = range(3, MAX_OPTIONS + 1)
    judgement = "odd"
    instructions = (
        "Textures appear one after another. No two are the same, but one is of another kind.\n"
        "After the last has gone, say which was the odd one."
    )
    question = "Which was the odd one?"

    def kinds(self, answer: int, rng: random.Random) -> Sequence[str]:
        odd, rest = rng.sample((REFERENCE, MODEL), 2)
        return [odd if at == answer else rest for at in range(self.count)]

    def stimulus(self) -> list[Step]:
        return self.one_by_one()

    def options(self) -> Sequence[Option]:
        return self.interval_options()
