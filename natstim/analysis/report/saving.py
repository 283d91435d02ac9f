"""The report as files: a page with its figures, or a table."""

from pathlib import Path

from natstim.analysis.examples import Stimuli
from natstim.analysis.report import build_report
from natstim.analysis.results import Results
from natstim.analysis.thresholds import MIN_LEVELS
from natstim.common.files import check_new
from natstim.common.pages import FIGURE_FORMATS
from natstim.common.progress import Progress, silent
from natstim.common.spreadsheets import write_table
from natstim.errors import InputError, StateError, check_choice


def check_output(path: Path, overwrite: bool, figures: str, thresholds: bool = False) -> None:
    """Refuse now what would otherwise fail after the work."""
    check_choice("kind of report", path.suffix.lower(), (".html", ".htm", ".csv"))
    check_new(path, overwrite)
    if thresholds and path.suffix.lower() != ".csv":
        raise InputError(
            "--thresholds writes a table, so give --out a name that ends in .csv. "
            "A page shows thresholds without it."
        )
    if figures:
        check_choice("figure format", figures, FIGURE_FORMATS)
        if path.suffix.lower() == ".csv":
            raise InputError("Figures come with a page. Give --out a name that ends in .html.")
        for earlier in _saved_figures(path, figures):
            check_new(earlier, overwrite)


def figures_folder(path: Path) -> Path:
    return path.with_name(f"{path.stem}-figures")


def _saved_figures(path: Path, format: str) -> list[Path]:
    return list(figures_folder(path).glob(f"[0-9][0-9]*-pool-*.{format}"))


def save_report(
    results: Results,
    path: Path,
    overwrite: bool = False,
    progress: Progress = silent,
    stimuli: Stimuli | None = None,
    figures: str = "",
    thresholds: bool = False,
) -> None:
    if path.suffix.lower() == ".csv":
        table = results.thresholds() if thresholds else results.cells()
        if thresholds and table.empty:
            raise StateError(
                "There is no threshold to fit. That takes adaptive tracks, or a number that was "
                f"varied over at least {MIN_LEVELS} levels."
            )
        write_table(path, list(table.columns), table.itertuples(index=False), overwrite)
        return
    page = build_report(results, stimuli, progress)
    if figures:
        # An earlier report may have had more figures, which would pass for this one's.
        for earlier in _saved_figures(path, figures) if overwrite else ():
            earlier.unlink()
        page.save_figures(figures_folder(path), figures, overwrite)
    page.save(path, overwrite)
