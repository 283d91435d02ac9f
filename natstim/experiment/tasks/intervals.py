"""Textures one after another, of which one is natural."""

import random
from collections.abc import Sequence

from natstim.experiment.design import Design
from natstim.experiment.steps import Option, Step
from natstim.experiment.tasks import MODEL, REFERENCE, TASKS, Task


@TASKS.register("intervals")
class Intervals(Task):
    """Choose the interval that held the natural texture."""

    shares_set = True
    instructions = (
        "Textures appear one after another. One is made of small pieces of photographs.\n"
        "After the last has gone, say which it was."
    )
    question = "Which was made of photographs?"

    def __init__(self, design: Design, patch_size: int = 0) -> None:
        super().__init__(design, patch_size)
        if not self.has_patches_of_photographs:
            self.instructions = (
                "Pictures appear one after another.\n"
                "After the last has gone, say which looked most natural."
            )
            self.question = "Which looked most natural?"

    def kinds(self, answer: int, rng: random.Random) -> Sequence[str]:
        return [REFERENCE if at == answer else MODEL for at in range(self.count)]

    def stimulus(self) -> list[Step]:
        return self.one_by_one()

    def options(self) -> Sequence[Option]:
        return self.interval_options()
