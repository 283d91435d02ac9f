"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from natstim.errors import InputError

if TYPE_CHECKING:
    from natstim.images import Corpus

RigAddress = Annotated[
    str,
    typer.Option("--rig", metavar="HOST[:PORT]", envvar="NATSTIM_RIG", help="The rig to talk to."),
]
THIS_MACHINE = "127.0.0.1"

Images = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A folder of photographs. Default: the built-in corpus."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
Transfer = Annotated[
    str | None,
    typer.Option(metavar="srgb|linear", help="How to read pixel values. Default: by file format."),
]
Models = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A folder of saved models for stimgen to offer by name."),
]
RigFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The screen and devices, in TOML. Default: a laptop."),
]
Simulate = Annotated[
    bool, typer.Option("--simulate", help="Draw off screen, and let a simulated observer answer.")
]
NewSubject = Annotated[
    bool, typer.Option("--new-subject", help="This is a new person, though the id is like another.")
]
ChangedStudy = Annotated[
    bool, typer.Option("--changed-study", help="Continue though the study's protocols changed.")
]
Fields = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="FIELD=VALUE", help="A participant's field in a study. Repeat it for more."
    ),
]


def parse_fields(typed: list[str] | None) -> dict[str, str]:
    fields = {}
    for entry in typed or ():
        name, equals, value = entry.partition("=")
        if not equals:
            raise InputError(f"--set takes FIELD=VALUE, such as age=24, not {entry!r:.60}.")
        fields[name] = value
    return fields


def open_corpus(images: Path | None, transfer: str | None) -> Corpus:
    from natstim.images import Corpus

    return Corpus(images, transfer=transfer) if images else Corpus.builtin()
