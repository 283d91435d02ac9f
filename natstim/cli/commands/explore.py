"""`natstim explore`: what a model has learnt, as a page or a table."""

from pathlib import Path
from typing import Annotated

import typer

from natstim.cli.options import Images, Overwrite, Transfer, open_corpus
from natstim.errors import InputError

app = typer.Typer()

PATCH_SIZE, MRF_SIZE, COUNT = 16, 7, 50_000


@app.command()
def explore(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL",
            help="ica, isa, tica, coherence, bubbles, sparse, two-layer, mrf, v2, or a FILE.npz.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(metavar="FILE", help="An .html page, or a .csv table of the findings alone."),
    ],
    images: Images = None,
    transfer: Transfer = None,
    patch_size: Annotated[
        int | None, typer.Option(metavar="N", help=f"Default: {PATCH_SIZE}; for mrf, {MRF_SIZE}.")
    ] = None,
    components: Annotated[
        int | None, typer.Option(metavar="N", help="Dimensions after PCA. Default: 144 at 16×16.")
    ] = None,
    count: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help=f"Training patches. Default: {COUNT:,}. With a FILE.npz, how many it was fitted "
            "to, if not the default of `natstim fit`.",
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="Default: 0.")] = None,
    frames: Annotated[
        bool, typer.Option("--frames", help="The images are a video's frames, in name order.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Fit a model of the visual cortex, and test its claims against scrambled images."""
    from natstim.cli.terminal import notes, progress_bar
    from natstim.common.files import check_new
    from natstim.cortex.comparison import Comparison
    from natstim.cortex.explore import cautions, explore, save_findings
    from natstim.models import load
    from natstim.models.fitting import TRAINING_COUNT

    if out.suffix.lower() not in (".html", ".htm", ".csv"):
        raise InputError(f"--out must name an .html or a .csv file, not {out}.")
    check_new(out, overwrite)
    corpus = open_corpus(images, transfer)
    with progress_bar() as progress:
        if model.lower().endswith(".npz"):
            if (patch_size, components, seed) != (None,) * 3:
                raise InputError(
                    f"{model} is fitted already. Leave out --patch-size, --components and --seed."
                )
            count = TRAINING_COUNT if count is None else count
            comparison = Comparison.of_saved_model(
                load(model), corpus, count, frames=frames, progress=progress
            )
        else:
            name = model.lower()
            usual_size = MRF_SIZE if name == "mrf" else PATCH_SIZE
            comparison = Comparison.of_new_model(
                name,
                corpus,
                usual_size if patch_size is None else patch_size,
                COUNT if count is None else count,
                components=components,
                seed=seed or 0,
                frames=frames,
                progress=progress,
            )
        if out.suffix.lower() == ".csv":
            save_findings(comparison, out, overwrite)
        else:
            explore(comparison).save(out, overwrite)
    for caution in cautions(comparison):
        notes.print(caution)
    notes.print(f"Saved {out}")
