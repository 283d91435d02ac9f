"""`natstim schema`: what an editor needs to complete and check a settings file."""

import sys
from importlib import resources
from typing import Annotated

import typer

from natstim.errors import check_choice

app = typer.Typer()

KINDS = ("protocol", "study", "rig")


@app.command()
def schema(kind: Annotated[str, typer.Argument(metavar="|".join(KINDS))]) -> None:
    """Print the JSON Schema of a kind of file, for your editor."""
    name = f"{check_choice('kind of file', kind.lower(), KINDS)}.schema.json"
    sys.stdout.buffer.write(resources.files("natstim").joinpath("schemas", name).read_bytes())
