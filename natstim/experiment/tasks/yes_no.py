"""One texture, which is natural or not."""

import random
from collections.abc import Sequence

from natstim.experiment.design import Design
from natstim.experiment.steps import Option, Step
from natstim.experiment.tasks import MODEL, REFERENCE, TASKS, Task


@TASKS.register("yes-no")
class YesNo(Task):
    """Say whether the texture is natural. Answer 0 is yes."""

    alternatives = range(2, 3)
    judgement = "yes-no"
    instructions = (
        "A texture is either made of small pieces of photographs, or computer-made.\n"
        "Say whether it is made of photographs. If it goes by itself, wait until it has gone."
    )
    question = "Was it made of photographs?"

    def __init__(self, design: Design, patch_size: int = 0) -> None:
        super().__init__(design, patch_size)
        if not self.has_patches_of_photographs:
            self.instructions = (
                "Say whether each picture looks natural.\n"
                "If it goes by itself, wait until it has gone."
            )
            self.question = "Did it look natural?"

    def kinds(self, answer: int, rng: random.Random) -> Sequence[str]:
        return [MODEL if answer else REFERENCE]

    def stimulus(self) -> list[Step]:
        return self.one_by_one()

    def options(self) -> Sequence[Option]:
        return [Option("Yes", 0), Option("No", 1)]
