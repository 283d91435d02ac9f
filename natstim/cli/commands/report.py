"""`natstim report`: the analysis, from the rig or from exported tables."""

import gc
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from natstim.cli.commands.export import Protocols, Sessions, Subjects
from natstim.cli.options import THIS_MACHINE, Overwrite, RigAddress
from natstim.errors import InputError

app = typer.Typer()


@app.command()
def report(
    file: Annotated[
        Path,
        typer.Option("--out", metavar="FILE", help="A .html page, or a .csv table of the cells."),
    ],
    tables: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[TABLE]...", help="Exported CSV files. Default: ask the rig."),
    ] = None,
    subjects: Subjects = None,
    protocols: Protocols = None,
    sessions: Sessions = None,
    thresholds: Annotated[
        bool,
        typer.Option("--thresholds", help="With a .csv name: a row for each observer's threshold."),
    ] = False,
    keep_second_looks: Annotated[
        bool,
        typer.Option(
            "--keep-second-looks", help="Also score trials that were cut off and shown again."
        ),
    ] = False,
    figures: Annotated[
        str, typer.Option(metavar="pdf|svg", help="Also save each figure, in FILE-figures/.")
    ] = "",
    stimuli: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="With tables: exported stimuli, for example textures."),
    ] = None,
    overwrite: Overwrite = False,
    address: RigAddress = THIS_MACHINE,
) -> None:
    """Analyse the data: scores, thresholds, figures and a draft of the methods."""
    # pandas and matplotlib make many objects that last. Searching them for garbage, as they load
    # and again at exit, would take a tenth of the command's time.
    gc.disable()
    from natstim.analysis import Results, read_trials
    from natstim.analysis.cautions import cautions
    from natstim.analysis.examples import Stimuli
    from natstim.analysis.filters import Filters
    from natstim.analysis.report.saving import check_output, figures_folder, save_report
    from natstim.cli.terminal import notes, out, progress_bar
    from natstim.sessions.texture_files import read_textures

    gc.freeze()
    gc.enable()
    if file.exists() and any(table.exists() and file.samefile(table) for table in tables or ()):
        raise InputError(f"{file} is one of the tables to analyse. Give --out another name.")
    if stimuli and not tables:
        raise InputError("--stimuli goes with exported tables. A rig has its own stimuli.")
    check_output(file, overwrite, figures, thresholds)
    filters = Filters(subjects or (), protocols or (), sessions or ())
    with progress_bar() as progress:
        if tables:
            trials = read_trials(*tables, progress=progress)
            kept = filters.apply(trials)
            whole = trials if len(kept) < len(trials) else None
            results = Results(kept, keep_second_looks=keep_second_looks, all_trials=whole)
            found = Stimuli(partial(read_textures, stimuli)) if stimuli else None
            save_report(results, file, overwrite, progress, found, figures, thresholds)
        else:
            from natstim.control.export import select_sessions
            from natstim.control.reporting import write_report
            from natstim.control.rig import Rig

            with Rig(address) as rig:
                chosen = select_sessions(rig.logger, filters)
                results = write_report(
                    rig.logger,
                    file,
                    chosen,
                    overwrite,
                    progress,
                    rig.stimgen,
                    figures,
                    thresholds=thresholds,
                    keep_second_looks=keep_second_looks,
                )
    for caution in cautions(results):
        notes.print(caution)
    out.print(f"Wrote {file}" + (f" and {figures_folder(file)}." if figures else "."))
