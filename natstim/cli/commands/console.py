"""`natstim console`: the web page that runs sessions."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from natstim.cli.options import THIS_MACHINE, RigAddress
from natstim.errors import StateError

app = typer.Typer()


@app.command()
def console(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Your own protocols and studies, to offer too."),
    ] = None,
    port: Annotated[int, typer.Option(metavar="N", help="Default: any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    address: RigAddress = THIS_MACHINE,
) -> None:
    """Run sessions and look at results from a page on this machine."""
    from importlib.util import find_spec

    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise StateError(
            'The console needs natstim\'s "console" extra. In the clone: pip install ".[console]"'
        )
    from natstim.cli.terminal import notes, out
    from natstim.console.actions import Actions
    from natstim.console.server import Console
    from natstim.control.rig import Rig
    from natstim.experiment.study import load_experiment

    for file in files or ():
        load_experiment(file)
    with Rig(address) as rig, suppress(KeyboardInterrupt):
        server = Console(Actions(rig, files or ()), port)
        out.print(server.url)
        notes.print("Open that address; it holds this console's key. Ctrl-C ends the console.")
        if browser:
            # Some launchers wait for the browser, which waits for the page.
            threading.Thread(target=server.open_in_browser, daemon=True).start()
        server.serve_forever()
