"""`natstim denoise`: remove noise from an image, with a model as the prior."""

from pathlib import Path
from typing import Annotated

import typer

from natstim.cli.options import Images, Overwrite, Transfer, open_corpus
from natstim.errors import InputError

app = typer.Typer()


@app.command()
def denoise(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="A grey or colour image.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=".png, .tif or .npy. Default: NAME-denoised, beside it."),
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="epll (default), shrinkage, mrf, wiener or threshold."),
    ] = None,
    noise: Annotated[
        float | None,
        typer.Option(metavar="SD", help="In the file's grey levels. Default: estimated."),
    ] = None,
    mask: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A picture that is white where pixels are missing."),
    ] = None,
    images: Images = None,
    transfer: Transfer = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE.npz", help="A saved prior, instead of one fitted to --images."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Remove white noise from an image, and fill in missing pixels."""
    from natstim.cache.fits import CachedFit
    from natstim.cli.terminal import notes, progress_bar
    from natstim.common.files import check_new
    from natstim.common.folders import fits_folder
    from natstim.models import load
    from natstim.restoration.denoising import check_method, denoise, estimate_noise, usual_prior
    from natstim.restoration.image_file import ImageFile, read_mask

    method = check_method(method.lower(), mask is not None) if method else None
    if model and images:
        raise InputError("Give --model or --images, not both.")
    file = ImageFile(image)
    missing = read_mask(mask, file.colours.shape[:2]) if mask else None
    out = out or image.with_name(f"{image.stem}-denoised{file.suffixes[0]}")
    file.check_output(out)
    check_new(out, overwrite)
    if noise is None:
        noise = estimate_noise(file.colours, missing)
        notes.print(f"Estimated noise: {noise:.3g} grey levels. Set it with --noise.")
    with progress_bar() as progress:
        if model:
            prior = load(model)
        else:
            corpus = open_corpus(images, transfer)
            corpus.compute_digest(progress)
            name, size = usual_prior(method or "epll")
            prior = CachedFit(fits_folder(), corpus, size, model=name).get(progress)
        estimate = denoise(file.colours, prior, noise, method, progress, missing=missing)
        file.save(estimate, out, overwrite)
    notes.print(f"Saved {out}")
