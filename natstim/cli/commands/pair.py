"""`natstim pair` and `natstim tokens`: who may call the rig from another machine."""

from pathlib import Path
from typing import Annotated

import typer

from natstim.cli.options import Overwrite
from natstim.errors import InputError

app = typer.Typer()


@app.command()
def pair(
    file: Annotated[
        Path | None, typer.Argument(help="On the control PC: the file that the rig made.")
    ] = None,
    name: Annotated[str, typer.Option(help="Whom the token is for.")] = "control-pc",
    stimgen_only: Annotated[
        bool, typer.Option("--stimgen-only", help="For another lab: no display and no data.")
    ] = False,
    target: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Default: NAME.pairing.json.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """On the rig, make keys and a file to carry. On the control PC, take that file in."""
    from natstim.cli.terminal import out
    from natstim.rpc.address import SERVICES
    from natstim.rpc.keys import Pairing, RigKeys

    if file:
        if stimgen_only or target:
            raise InputError("Give a file to take in, or options to make one, but not both.")
        Pairing.read(file).install()
        out.print(f"Paired. Try `natstim status --rig HOST`, and delete {file}: it is a password.")
        return

    keys, target = RigKeys(), target or Path(f"{name}.pairing.json")
    was_open = keys.exist()
    keys.issue(name, ("stimgen",) if stimgen_only else SERVICES, target, overwrite)
    out.print(f"Wrote {target}. Keep it secret, and on the other machine run:")
    out.print(f"  natstim pair {target.name}")
    if not was_open:
        out.print(
            "Restart the rig's services. They will listen on the network, with TLS and tokens."
        )


@app.command()
def tokens(
    revoke: Annotated[
        str, typer.Option(metavar="NAME", help="Withdraw this token, with no restart.")
    ] = "",
) -> None:
    """On the rig, list the tokens given out, or revoke one."""
    from natstim.cli.terminal import out, print_table
    from natstim.rpc.keys import RigKeys

    keys = RigKeys()
    if revoke:
        keys.revoke(revoke)
        out.print(f"Revoked {revoke}.")
    else:
        holders = sorted(keys.holders().items())
        damaged = "nothing: its record is damaged"
        rows = [(name, ", ".join(opens) or damaged) for name, opens in holders]
        print_table(("token", "opens"), rows)
