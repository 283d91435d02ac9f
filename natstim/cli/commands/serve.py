"""`natstim serve` and `natstim rig`: start one service, or all three."""

from pathlib import Path
from typing import Annotated

import typer

from natstim.cli.options import Models, RigFile, Simulate, Transfer

app = typer.Typer()

Corpora = Annotated[
    list[str] | None,
    typer.Option(
        "--images",
        metavar="[NAME=]DIR",
        help="A folder of photographs for stimgen. Repeat it for more; the first is the default.",
    ),
]
Data = Annotated[Path | None, typer.Option(metavar="DIR", help="Where to keep data.")]


# Compose override files cannot add to a command, so each option is also NATSTIM_SERVE_<OPTION>.
@app.command(context_settings={"auto_envvar_prefix": "NATSTIM_SERVE"})
def serve(
    service: Annotated[str, typer.Argument(metavar="stimgen|display|logger")],
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help="Default: loopback, or every address once the rig is paired."
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(metavar="N", help="Without --listen: the rig's first port.")
    ] = 50051,
    data: Data = None,
    images: Corpora = None,
    transfer: Transfer = None,
    models: Models = None,
    rig_file: RigFile = None,
    simulate: Simulate = False,
    logger: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="The display's logger. Default: the next port."),
    ] = None,
    supervised: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Run one service."""
    from natstim.common.folders import data_folder
    from natstim.launch.data_folders import service_folder
    from natstim.launch.services import default_listen, end_with_parent, run_service
    from natstim.rpc.address import LOOPBACK, Address
    from natstim.rpc.options import ServiceOptions

    if supervised:
        end_with_parent()
    address = default_listen(service, port)
    if listen:
        address = Address.parse(listen, address.port)
    beside = Address(LOOPBACK, address.port + 1) if service == "display" else None
    if data and not supervised:
        data = service_folder(service, data, whole_rig=False)
    options = ServiceOptions(
        listen=address,
        data=data or data_folder() / service,
        images=tuple(images or ()),
        transfer=transfer,
        models=models,
        rig_file=rig_file,
        simulate=simulate,
        logger=Address.parse(logger, port + 2) if logger else beside,
    )
    run_service(service, options)


@app.command()
def rig(
    simulate: Simulate = False,
    images: Corpora = None,
    data: Data = None,
    port: Annotated[
        int, typer.Option(metavar="N", help="stimgen takes N, display N+1 and logger N+2.")
    ] = 50051,
    rig_file: RigFile = None,
    transfer: Transfer = None,
    models: Models = None,
) -> None:
    """Run the three services, and restart any that dies."""
    from natstim.cli.terminal import notes
    from natstim.common.folders import data_folder
    from natstim.launch.supervisor import Supervisor
    from natstim.rpc.server import stop_signal, wait_for

    data = data or data_folder()
    with Supervisor(data, port, simulate, images or (), rig_file, transfer, models):
        stop = stop_signal()
        kind = "simulated rig" if simulate else "rig"
        notes.print(f"The {kind} is ready on ports {port} to {port + 2}, with its data in {data}.")
        notes.print("Ctrl-C ends it.")
        wait_for(stop)
