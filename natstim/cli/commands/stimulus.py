"""`natstim stimulus`: textures as a file, for use in other software."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from natstim.cli.options import Images, Models, Overwrite, Transfer, open_corpus

app = typer.Typer()


@app.command()
def stimulus(
    model: Annotated[str, typer.Option(metavar="NAME", help="Such as ica or mec16.")],
    patch_size: Annotated[int, typer.Option(metavar="N", help="Pixels along a patch's side.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A 16-bit .png, a .npz or a .mat.")],
    seed: Annotated[int, typer.Option(metavar="S", help="Decides all that is random.")] = 0,
    count: Annotated[
        int | None, typer.Option(metavar="N", help="A set of N, with seeds S, S+1 and so on.")
    ] = None,
    alternatives: Annotated[int, typer.Option(metavar="N", help="Textures per stimulus.")] = 2,
    manipulation: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Such as binary. Repeat it for more.")
    ] = None,
    natural: Annotated[
        int | None, typer.Option(metavar="I", help="The natural texture's place, from 0.")
    ] = None,
    set_seed: Annotated[
        int | None, typer.Option(metavar="S", help="Fixes the 64 natural patches.")
    ] = None,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Use patches that the model was not fitted to.")
    ] = False,
    binary_white: Annotated[
        float, typer.Option(metavar="X", help="The luminance of white under binary.")
    ] = 0.25,
    reference: Annotated[
        str, typer.Option(metavar="NAME", help="A model to put in the natural texture's place.")
    ] = "natural",
    morph: Annotated[
        float, typer.Option(metavar="X", help="The share of tiles that are the model's.")
    ] = 1.0,
    contrast: Annotated[
        float, typer.Option(metavar="X", help="Scale each texture about its mean, from 0 to 1.")
    ] = 1.0,
    scale: Annotated[int, typer.Option(metavar="N", help="Make each pixel an N×N block.")] = 1,
    images: Images = None,
    transfer: Transfer = None,
    models: Models = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a stimulus, or a set of them, to a file."""
    from natstim.cli.terminal import notes, progress_bar
    from natstim.common.arrays import MAX_SEED, check_whole
    from natstim.common.folders import fits_folder
    from natstim.stimuli.generator import Generator
    from natstim.stimuli.numbering import SampleCounter
    from natstim.stimuli.output import write_stimuli
    from natstim.stimuli.request import Request
    from natstim.stimuli.saved import load_saved_models
    from natstim.stimuli.stimulus import Stimulus

    names = tuple(name for condition in manipulation or () for name in condition.split("+"))
    request = Request(
        model, patch_size, seed, alternatives, names, "", natural, set_seed, held_out, binary_white
    )
    request = replace(request, reference=reference, morph=morph, contrast=contrast)
    corpus = open_corpus(images, transfer)
    saved = load_saved_models(models) if models else None
    generator = Generator({corpus.name: corpus}, fits_folder(), saved)
    generator.check(request)
    counter = SampleCounter(seed)

    def make() -> Iterator[Stimulus]:
        total = count or 1
        check_whole("The last seed", seed + total - 1, 0, MAX_SEED)
        with progress_bar() as progress:
            corpus.compute_digest(progress)
            requests = [counter.number(replace(request, seed=seed + at)) for at in range(total)]
            generator.check_samples(requests, progress)
            for step, each in enumerate(requests):
                yield generator.generate(each, progress)
                progress("Making stimuli", (step + 1) / total)

    written = write_stimuli(out, request, count, make, scale, overwrite)
    if count is None:
        what = (
            f"{alternatives} textures; counting from 0, number {written['natural']} is {reference}"
        )
    else:
        what = f"{count:,} stimuli of {alternatives} textures"
    notes.print(f"Wrote {out}: {what}. Corpus: {corpus.name}.")
