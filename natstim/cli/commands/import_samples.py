"""`natstim import-samples`: a model from a file of its samples."""

from pathlib import Path
from typing import Annotated

import typer

from natstim.cli.options import Overwrite
from natstim.errors import InputError

app = typer.Typer()


@app.command("import-samples")
def import_samples(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .npy, .npz or .mat file.")],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="What protocols call it.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save it here, for --models DIR.")
    ] = None,
    rig: Annotated[
        str | None,
        typer.Option(metavar="HOST[:PORT]", help="Send it to this rig, which offers it at once."),
    ] = None,
    transfer: Annotated[
        str | None,
        typer.Option(metavar="log|linear|srgb", help="What the values are. Default: log."),
    ] = None,
    variable: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which array, if the file has several.")
    ] = None,
    images: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The photographs that it was trained on, for the record."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Make a model from its samples: patches, or rows of pixels."""
    from natstim.cli.terminal import notes
    from natstim.common.files import check_new
    from natstim.images import Corpus
    from natstim.rpc.stimgen import StimgenClient
    from natstim.stimuli import importing
    from natstim.stimuli.sample_files import read_samples
    from natstim.stimuli.saved import file_name
    from natstim.stimuli.stimulus import SET_SIZE

    if not out and not rig:
        raise InputError("Say where the model goes: --out DIR, --rig HOST, or both.")
    if out and (out.is_file() or out.suffix.lower() == ".npz"):
        raise InputError(f"--out must name a folder, not {out}.")
    digest = Corpus(images).digest if images else ""
    model = importing.import_samples(read_samples(file, variable), name, transfer, digest)
    count, size = len(model.patches), model.patch_size
    notes.print(
        f"{model.name}: {count:,} samples of {size}×{size}, which make {count // SET_SIZE:,} "
        f"textures. Their RMS in log luminance is {model.patches.std():.3g}."
    )
    if out:
        check_new(path := out / file_name(model.name, size), overwrite)
    if rig:
        with StimgenClient(rig) as stimgen:
            stimgen.import_samples(model, overwrite)
        notes.print(f"The rig at {rig} now offers {model.name}.")
    if out:
        model.save(path, overwrite)
        notes.print(f"Wrote {path}. Offer it with --models {out}")
