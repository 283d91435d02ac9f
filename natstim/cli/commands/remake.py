"""`natstim remake`: a reviewer's check of a bundle."""

from pathlib import Path
from typing import Annotated

import typer

from natstim.cli.options import Transfer
from natstim.errors import StateError

app = typer.Typer()

MAX_DIFFERENCES = 50


@app.command()
def remake(
    bundle: Annotated[Path, typer.Argument(help="A folder from `natstim export --format bundle`.")],
    images: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="The study's photographs. Repeat it for more sets."),
    ] = None,
    transfer: Transfer = None,
) -> None:
    """Check a bundle's files, and make its stimuli, results and figures again."""
    from natstim.cli.terminal import out, progress_bar
    from natstim.common.folders import fits_folder
    from natstim.control.export.bundle import remaking
    from natstim.images import Corpus

    corpora = [*(Corpus(folder, transfer=transfer) for folder in images or ()), Corpus.builtin()]
    with progress_bar() as progress:
        for corpus in corpora:
            corpus.compute_digest(progress)
        found = remaking.remake(bundle, corpora, fits_folder(), progress)
    stored = f", and checked the stored textures of {found.checked:,}" if found.checked else ""
    out.print(f"Remade {found.figures} figures and the stimuli of {found.remade:,} trials{stored}.")
    for note in found.notes:
        out.print(note)
    if differences := found.differences:
        hidden_count = len(differences) - MAX_DIFFERENCES
        more = [f"And {hidden_count:,} more."] if hidden_count > 0 else []
        raise StateError(
            "\n".join(["They do not all match.", *differences[:MAX_DIFFERENCES], *more])
        )
    out.print("All of them match.")
