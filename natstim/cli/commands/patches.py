"""`natstim patches`: the patches that natstim's models see, to train another model on."""

from pathlib import Path
from typing import Annotated

import typer

from natstim.cli.options import Images, Overwrite, Transfer, open_corpus
from natstim.common.files import check_new, writing
from natstim.errors import check_choice

app = typer.Typer()


@app.command()
def patches(
    patch_size: Annotated[int, typer.Option(metavar="N", help="Pixels along a patch's side.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .npy or .mat file.")],
    count: Annotated[int, typer.Option(metavar="N", help="How many patches.")] = 64_000,
    seed: Annotated[int, typer.Option(metavar="S", help="Decides which patches.")] = 0,
    images: Images = None,
    transfer: Transfer = None,
    overwrite: Overwrite = False,
) -> None:
    """Write patches to train your own model on: (count, N, N), log luminance, each of mean 0."""
    import numpy as np
    from scipy.io import savemat

    from natstim.cli.terminal import notes, progress_bar
    from natstim.models.coordinates import check_patch_size

    suffix = check_choice("kind of file", out.suffix.lower(), (".npy", ".mat"))
    check_new(out, overwrite)
    corpus = open_corpus(images, transfer)
    with progress_bar() as progress:
        drawn = corpus.patches(check_patch_size(patch_size), count, seed, progress)
    with writing(out, overwrite, private=False) as scratch:
        if suffix == ".mat":
            savemat(scratch, {"patches": drawn}, appendmat=False)
        else:
            # Given a name, NumPy would append ".npy" to ".NPY".
            with scratch.open("wb") as file:
                np.save(file, drawn)
    notes.print(
        f"Wrote {out}: {count:,} patches of {patch_size}×{patch_size} from the corpus "
        f"{corpus.name}. Their RMS in log luminance is {drawn.std():.3g}."
    )
