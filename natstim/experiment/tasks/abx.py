"""One texture of each kind, and then a third that is like one of them."""

import random
from collections.abc import Sequence

from natstim.experiment.steps import Option, Step
from natstim.experiment.tasks import MODEL, REFERENCE, TASKS, Task


@TASKS.register("abx")
class Abx(Task):
    """Say whether the third texture is of the first one's kind or the second's."""

    alternatives = range(2, 3)
    judgement = "match"
    instructions = (
        "Three textures appear one after another. The first two are of different kinds.\n"
        "After the third has gone, say which of those two it was more like."
    )
    question = "Which was the last one like?"

    def kinds(self, answer: int, rng: random.Random) -> Sequence[str]:
        pair = rng.sample((REFERENCE, MODEL), 2)
        return [*pair, pair[answer]]

    def stimulus(self) -> list[Step]:
        return self.one_by_one()

    def options(self) -> Sequence[Option]:
        return self.interval_options()
