"""`natstim evaluate`: models side by side."""

from pathlib import Path
from typing import Annotated

import typer

from natstim.cli.lists import WithLists
from natstim.cli.options import Images, Models, Overwrite, Transfer, open_corpus
from natstim.common.files import check_new
from natstim.common.folders import fits_folder
from natstim.errors import check_choice

app = typer.Typer()


@app.command(cls=WithLists)
def evaluate(
    names: Annotated[list[str], typer.Argument(metavar="MODEL...", help="Such as ica mec16.")],
    patch_size: Annotated[
        list[int], typer.Option(metavar="N...", help="Pixels along a patch's side.")
    ],
    images: Images = None,
    test_images: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Judge on these. Default: every fourth of --images."),
    ] = None,
    out: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A .csv table, or an .html page. Repeat it for both."),
    ] = None,
    transfer: Transfer = None,
    models: Models = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare models: held-out likelihood, a learnt critic, and predicted percent correct."""
    from natstim.cli import terminal
    from natstim.common.spreadsheets import write_table
    from natstim.evaluation import comparison, tables
    from natstim.stimuli.saved import load_saved_models

    names = [name.lower() for name in names]
    for path in out or ():
        check_choice("kind of file", path.suffix.lower(), (".csv", ".html"))
        check_new(path, overwrite)
    corpus = open_corpus(images, transfer)
    test = open_corpus(test_images, transfer) if test_images else None
    saved = load_saved_models(models) if models else None
    with terminal.progress_bar() as progress:
        corpus.compute_digest(progress)
        rows = comparison.evaluate(names, corpus, patch_size, fits_folder(), saved, test, progress)

    training, held_out = (corpus, test) if test else comparison.split_corpus(corpus)
    about = (
        f"Fitted to {len(training):,} images of {corpus.name}, and judged on {len(held_out):,} "
        f"others{f' of {test.name}' if test else ''}."
    )
    if corpus.is_builtin:
        about += " The built-in corpus is no basis for a study."
    terminal.out.print(f"{about}\n")
    terminal.print_table(tables.HEADINGS, map(tables.printed_row, rows))
    terminal.out.print("", *tables.legend(rows), sep="\n")
    for path in out or ():
        if path.suffix.lower() == ".csv":
            write_table(path, tables.COLUMNS, map(tables.saved_row, rows), overwrite)
        else:
            tables.evaluation_page(rows, about).save(path, overwrite)
        terminal.notes.print(f"Wrote {path}")
