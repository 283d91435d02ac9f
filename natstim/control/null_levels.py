"""For a session's cells: how often the procedure itself lets a trial be answered."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from natstim.common.progress import Progress, silent
from natstim.evaluation.tasks import arrangements_of
from natstim.experiment.tasks import Task
from natstim.rpc.stimgen import StimgenClient
from natstim.stimuli.request import Request

AT_ONCE = 2


def null_levels(
    stimgen: StimgenClient, cells: Sequence[tuple[Task, Request]], progress: Progress = silent
) -> list[float | None]:
    """For each cell, the share correct against a perfect model, or None if that is chance.

    A cell is a task and any one of its trials' requests. Call this once the models are fitted.
    """
    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        levels = []
        for level in pool.map(
            lambda cell: stimgen.null_level(cell[1], arrangements_of(cell[0])), cells
        ):
            levels.append(level)
            progress("Running the null control", len(levels) / len(cells))
        return levels
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
