"""`natstim status`: whether the services answer, and what the rig is doing."""

from typing import Annotated

import typer

from natstim.cli.options import THIS_MACHINE, RigAddress

app = typer.Typer()


@app.command()
def status(
    service: Annotated[
        str, typer.Argument(help="Only check this service's health: stimgen, display or logger.")
    ] = "",
    address: RigAddress = THIS_MACHINE,
) -> None:
    """Show the health of the rig, and what it is running."""
    if service:
        _check_health(service, address)
        return

    from natstim.cli.terminal import out
    from natstim.cli.watching import progress_line, state_line, track_lines
    from natstim.control.rig import Rig
    from natstim.rpc.display import BUSY_STATES

    with Rig(address) as rig:
        faults = rig.health()
        lines = dict(faults)
        if not faults["stimgen"]:
            corpora = (f"{each.name} ({each.images:,} images)" for each in rig.stimgen.corpora())
            lines["stimgen"] = f"Corpora: {', '.join(corpora)}."
        if not faults["logger"]:
            storage = rig.logger.storage()
            lines["logger"] = (
                f"{storage.database_bytes / 2**20:,.1f} MiB stored, "
                f"{storage.free_bytes / 2**30:,.1f} GiB free."
            )
        now = None if faults["display"] else rig.display.status()
    if now:
        lines["display"] = now.rig
    for name, line in lines.items():
        out.print(f"{name:8} {'FAULT' if faults[name] else 'ok':6} {line}")
    if now and now.summary.session.id:
        out.print(state_line(now))
        if now.state in BUSY_STATES:
            out.print(progress_line(now), *track_lines(now.summary), sep="\n")
    if any(faults.values()):
        raise typer.Exit(1)


def _check_health(service: str, address: str) -> None:
    """Containers run this every few seconds beside a session, so it imports little."""
    from natstim.errors import check_choice
    from natstim.rpc.address import SERVICES, Address
    from natstim.rpc.client import HealthClient

    check_choice("service", service, SERVICES)
    with HealthClient(service, Address.parse(address).of(service)) as client:
        client.check_health()
    print(f"{service} ok")
