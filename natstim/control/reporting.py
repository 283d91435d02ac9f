"""The report on a rig's sessions."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from natstim.analysis import Results
from natstim.analysis.examples import Stimuli
from natstim.analysis.report.saving import check_output, save_report
from natstim.common.progress import Progress, silent
from natstim.control.export import trial_table
from natstim.errors import NatstimError
from natstim.rpc.logger import LoggerClient
from natstim.rpc.stimgen import StimgenClient
from natstim.v1.session_pb2 import SessionSummary


def write_report(
    logger: LoggerClient,
    path: Path | str,
    sessions: Sequence[SessionSummary] | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    stimgen: StimgenClient | None = None,
    figures: str = "",
    *,
    thresholds: bool = False,
    keep_second_looks: bool = False,
) -> Results:
    """Analyse a rig's sessions, and write the report.

    Parameters
    ----------
    logger : LoggerClient
        A rig's `logger`.
    path : Path or str
        A .html name gives the page, and a .csv name the table of cells.
    sessions : sequence of SessionSummary, optional
        By default, all.
    overwrite : bool
        Whether to replace an earlier report.
    progress : callable, optional
        Called with what is being done, and the share of it that is complete.
    stimgen : StimgenClient, optional
        Lends the models' filters, for the figure of what shuffling does.
    figures : {"", "pdf", "svg"}
        Also save each figure in this format, in a folder beside the page.
    thresholds : bool
        Write the table of thresholds to the .csv file instead.
    keep_second_looks : bool
        Whether to score trials that were cut off and shown again.

    Returns
    -------
    Results
    """
    check_output(Path(path), overwrite, figures, thresholds)
    trials = trial_table(logger, sessions, progress)
    whole = None
    if sessions and (others := _rest_of_their_studies(logger, sessions)):
        whole = pd.concat([trials, trial_table(logger, others, progress)])
    results = Results(trials, keep_second_looks=keep_second_looks, all_trials=whole)
    stimuli = Stimuli(logger.textures, partial(_filters, stimgen) if stimgen else None)
    save_report(results, Path(path), overwrite, progress, stimuli, figures, thresholds)
    return results


def _rest_of_their_studies(
    logger: LoggerClient, chosen: Sequence[SessionSummary]
) -> list[SessionSummary]:
    """A study's rules judge a participant on all their sessions, whichever are reported."""
    enrolled = {(each.session.study, each.session.subject) for each in chosen if each.session.study}
    ids = {each.session.id for each in chosen}
    return [
        each
        for each in (logger.sessions() if enrolled else ())
        if (each.session.study, each.session.subject) in enrolled
        and each.session.id not in ids
        and each.answered
    ]


def _filters(
    stimgen: StimgenClient, corpus: str, model: str, patch_size: int, digest: str
) -> NDArray[np.float64] | None:
    """Only from the very fit that made the stimuli, and never by fitting anew."""
    try:
        if any(fit.digest == digest for info in stimgen.models(corpus) for fit in info.fits):
            return stimgen.filters(model, patch_size, corpus)
    except NatstimError:
        # stimgen is down or has lost that corpus. The figure then says that it shows pixels.
        pass
    return None
