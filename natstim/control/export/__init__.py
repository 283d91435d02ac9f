"""A rig's data as files: CSV, BIDS, MATLAB, the stimuli as shown, and a reviewer's bundle."""

from collections.abc import Sequence
from pathlib import Path

from natstim.common.progress import Progress, silent
from natstim.control.export.bids import write_bids
from natstim.control.export.matlab import write_mat
from natstim.control.export.selection import Selection, select_sessions
from natstim.control.export.stimuli import write_stimuli
from natstim.control.export.table import trial_table, write_csv
from natstim.errors import InputError, check_choice
from natstim.rpc.logger import LoggerClient
from natstim.v1.session_pb2 import SessionSummary

__all__ = ["FORMATS", "choose_format", "export", "select_sessions", "trial_table"]


def _write_bundle(selection: Selection, path: Path, overwrite: bool) -> None:
    # The other formats need not wait for matplotlib and the models to load.
    from natstim.control.export.bundle.writing import write_bundle

    write_bundle(selection, path, overwrite)


FORMATS = {
    "csv": write_csv,
    "bids": write_bids,
    "mat": write_mat,
    "stimuli": write_stimuli,
    "bundle": _write_bundle,
}


def choose_format(asked: str, path: Path) -> str:
    """The format that was asked for, or else the one that the name implies."""
    implied = {".csv": "csv", ".mat": "mat"}.get(path.suffix.lower())
    if not (format := asked.lower() or implied):
        raise InputError(f"Say how to write {path}, with --format {'|'.join(FORMATS)}.")
    check_choice("format", format, FORMATS)
    if implied not in (None, format):
        raise InputError(f"{path} is no name for the format {format}. Change one of the two.")
    return format


def export(
    logger: LoggerClient,
    format: str,
    path: Path | str,
    sessions: Sequence[SessionSummary] | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    *,
    anonymize: bool | None = None,
    skip_damaged: bool = False,
) -> int:
    """Write a rig's answered trials. Sessions that were set aside are marked with the reason.

    Parameters
    ----------
    logger : LoggerClient
        A rig's `logger`.
    format : {"csv", "bids", "mat", "stimuli", "bundle"}
    path : Path or str
        A file for csv and mat, and otherwise a folder.
    sessions : sequence of SessionSummary, optional
        By default, all.
    overwrite : bool
        Whether to replace an earlier export.
    progress : callable, optional
        Called with what is being done, and the share of it that is complete.
    anonymize : bool, optional
        Give subjects pseudonyms, and leave out notes and free text. By default, only for a bundle.
    skip_damaged : bool
        Leave out the trials that fail their checksums. Otherwise they are an error.

    Returns
    -------
    int
        How many trials were written.

    Examples
    --------
    >>> with natstim.Rig() as rig:
    ...     trial_count = export(rig.logger, "csv", "all-trials.csv")
    """
    format = choose_format(format, Path(path))
    anonymize = format == "bundle" if anonymize is None else anonymize
    selection = Selection(
        logger, sessions, progress, anonymize=anonymize, skip_damaged=skip_damaged
    )
    FORMATS[format](selection, Path(path), overwrite)
    return selection.trials_read
