"""What the critic needs to know of a task."""

import random

from natstim.experiment.tasks import Task
from natstim.stimuli.request import Arrangement

DRAWS = 32
"""For each answer. Enough to meet every way in which a task lays that answer out."""


def arrangements_of(task: Task) -> list[Arrangement]:
    """List the ways in which a task lays out a trial, for `null_control`.

    Parameters
    ----------
    task : Task

    Returns
    -------
    list of Arrangement
        Each has the textures' `kinds` and the right `answer`. The list is empty if the textures
        share one natural set.
    """
    if task.shares_set:
        return []
    rng = random.Random(0)
    return sorted(
        {
            Arrangement(tuple(task.kinds(answer, rng)), answer)
            for answer in range(task.count)
            for _ in range(DRAWS)
        }
    )
