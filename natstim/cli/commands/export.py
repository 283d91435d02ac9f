"""`natstim export`: the rig's data as files."""

from pathlib import Path
from typing import Annotated

import typer

from natstim.cli.options import THIS_MACHINE, Overwrite, RigAddress

app = typer.Typer()

Subjects = Annotated[
    list[str] | None,
    typer.Option("--subject", metavar="ID", help="Only this subject. Repeat it for more."),
]
Protocols = Annotated[
    list[str] | None,
    typer.Option("--protocol", metavar="NAME", help="Only this protocol. Repeat it for more."),
]
Sessions = Annotated[
    list[str] | None,
    typer.Option("--session", metavar="ID", help="Only this session, by the start of its id."),
]


@app.command()
def export(
    path: Annotated[
        Path,
        typer.Option("--out", metavar="PATH", help="A file for csv and mat; otherwise a folder."),
    ],
    format: Annotated[
        str, typer.Option(metavar="csv|bids|mat|stimuli|bundle", help="Default: by PATH's suffix.")
    ] = "",
    subjects: Subjects = None,
    protocols: Protocols = None,
    sessions: Sessions = None,
    anonymize: Annotated[
        bool | None,
        typer.Option(help="Pseudonyms, and no notes or free text. Default: only for a bundle."),
    ] = None,
    skip_damaged: Annotated[
        bool, typer.Option("--skip-damaged", help="Leave out trials that fail their checksums.")
    ] = False,
    overwrite: Overwrite = False,
    address: RigAddress = THIS_MACHINE,
) -> None:
    """Write the answered trials, the stimuli, or a bundle for reviewers."""
    from natstim.analysis.filters import Filters
    from natstim.cli.terminal import notes, out, progress_bar
    from natstim.control import export as exporting
    from natstim.control.rig import Rig, describe

    format = exporting.choose_format(format, path)
    anonymize = format == "bundle" if anonymize is None else anonymize
    filters = Filters(subjects or (), protocols or (), sessions or ())
    with Rig(address) as rig, progress_bar() as progress:
        chosen = exporting.select_sessions(rig.logger, filters)
        count = exporting.export(
            rig.logger,
            format,
            path,
            chosen,
            overwrite,
            progress,
            anonymize=anonymize,
            skip_damaged=skip_damaged,
        )
    chosen = [summary for summary in chosen if not summary.damage]
    for summary in chosen:
        if summary.set_aside:
            notes.print(f"Set aside, and marked in the column set_aside: {describe(summary)}.")
        elif not summary.finished:
            notes.print(f"Unfinished: {describe(summary)}.")
    out.print(f"Wrote {count:,} trials of {len(chosen):,} session(s) to {path}.")
    if not anonymize:
        notes.print("It names its subjects. To share data, export with --anonymize.")
    else:
        notes.print(
            "Subjects have pseudonyms, and notes and text fields are left out. Before you share "
            "it, read what remains: session times, fields that are numbers or choices, the "
            "instructions, and the names of protocols, pictures and factors."
        )
