"""`natstim fit`: fit models to a corpus, compare them, and save them."""

import tomllib
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from natstim.cli.lists import WithLists
from natstim.cli.options import Images, Overwrite, Transfer, open_corpus
from natstim.errors import InputError

if TYPE_CHECKING:
    from natstim.cache.fits import CachedFit

app = typer.Typer()

_COLUMNS = ("model", "size", "seed", "nats/patch", "bits over Gaussian", "converged", "digest")
MAX_FITS = 10_000


@app.command(cls=WithLists)
def fit(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help="Such as ica lp mec16.")],
    patch_size: Annotated[list[int], typer.Option(metavar="N...", help="Pixels along a side.")],
    images: Images = None,
    transfer: Transfer = None,
    seed: Annotated[
        list[int] | None, typer.Option(metavar="S...", help="For patches and fit. Default: 0.")
    ] = None,
    count: Annotated[int, typer.Option(metavar="N", help="Training patches.")] = 64_000,
    components: Annotated[
        int | None, typer.Option(metavar="N", help="Reduce the patches to N dimensions by PCA.")
    ] = None,
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="A model's own option. Repeat it for more."),
    ] = None,
    frames: Annotated[
        bool, typer.Option("--frames", help="The images are a video's frames, in name order.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR|FILE.npz", help="Save the models in a folder, or one as a file."),
    ] = None,
    overwrite: Overwrite = False,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Fits at once. Default: one per core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Fit on this Dask cluster.")
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where fits are kept. Default: stimgen's.")
    ] = None,
) -> None:
    """Fit models, and print their held-out likelihoods."""
    from natstim.cache.cluster import fit_all
    from natstim.cache.fits import CachedFit
    from natstim.cli.terminal import notes, print_table, progress_bar
    from natstim.common.arrays import check_whole
    from natstim.common.files import check_new
    from natstim.common.folders import fits_folder

    options = dict(map(_parse_option, option or ()))
    if components is not None:
        options["components"] = components
    corpus = open_corpus(images, transfer)
    cache = (cache or fits_folder()).absolute()
    axes: list[list[Any]] = [
        list(dict.fromkeys(axis)) for axis in (patch_size, models, seed or [0])
    ]
    check_whole("The number of fits", len(axes[0]) * len(axes[1]) * len(axes[2]), 1, MAX_FITS)
    fits = [
        CachedFit(cache, corpus, size, its_seed, count, model=name, options=options, frames=frames)
        for size, name, its_seed in product(*axes)
    ]
    for each in fits:
        each.check()
    paths = _output_paths(fits, out) if out else []
    for path in paths:
        check_new(path, overwrite)

    with progress_bar() as progress:
        corpus.compute_digest(progress)
        fit_all(fits, jobs, scheduler, progress)
    notes.print(f"Corpus: {corpus.name}, {len(corpus):,} images. Likelihoods are held-out.")
    print_table(_COLUMNS, map(_row, fits))
    for each, path in zip(fits, paths, strict=False):
        each.get().save(path, overwrite)
        notes.print(f"Saved {path}")


def _parse_option(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"Write --option as KEY=VALUE, such as max_iterations=500, not {text!r}.")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        parsed = value
    return key.strip().replace("-", "_"), parsed if isinstance(parsed, int | float) else value


def _output_paths(fits: list[CachedFit], out: Path) -> list[Path]:
    from natstim.stimuli.saved import file_name

    if out.suffix.lower() == ".npz":
        if len(fits) > 1:
            raise InputError(f"{out} can hold one model, not {len(fits)}. Give --out a folder.")
        return [out]
    if out.is_file():
        raise InputError(f"{out} is a file. Give --out a folder, or a name that ends in .npz.")
    seeds = len({each.seed for each in fits}) > 1
    return [
        out / file_name(f"{each.model}-seed{each.seed}" if seeds else each.model, each.patch_size)
        for each in fits
    ]


def _row(fit: CachedFit) -> tuple[object, ...]:
    summary = fit.summary()
    assert summary is not None
    nats, bits = summary.log_likelihood, summary.bits_over_gaussian
    return (
        fit.model,
        fit.patch_size,
        fit.seed,
        "-" if nats is None else f"{nats:.3f}",
        "-" if bits is None else f"{bits:.4f}",
        "yes" if summary.converged else "NO: stopped at its limit",
        summary.digest[:12],
    )
