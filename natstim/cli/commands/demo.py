"""`natstim demo`: the whole path, from photographs to a report, in two minutes."""

import os
import sys
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from natstim.cli.options import Overwrite, Simulate

if TYPE_CHECKING:
    from natstim.control.rig import Rig
    from natstim.v1.session_pb2 import SessionSummary

app = typer.Typer()


@app.command()
def demo(
    simulate: Simulate = False,
    folder: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="For the results. Default: a new natstim-demo."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Run a two-minute session, and write its table and report."""
    from natstim.cli.terminal import notes, progress_bar
    from natstim.common.files import check_new
    from natstim.launch.supervisor import Supervisor, free_ports

    folder = folder or _new_folder()
    for name in ("trials.csv", "report.html"):
        check_new(folder / name, overwrite)
    if not simulate and sys.platform == "linux" and not os.environ.get("DISPLAY"):
        notes.print("This machine has no screen.")
        simulate = True
    if simulate:
        notes.print("Simulated: the textures are drawn off screen, and a program answers.")

    # Its own home keeps the demo on loopback, and apart from a real rig's data and keys.
    os.environ["NATSTIM_HOME"] = str(folder.absolute() / "rig")
    os.environ.setdefault("NATSTIM_LOG", "warning")
    with Supervisor(folder / "rig", free_ports(), simulate) as supervisor:
        from natstim.cli.watching import run_and_watch
        from natstim.control.rig import Rig

        with Rig(str(supervisor.address)) as rig:
            with progress_bar() as progress:
                summary = rig.prepare("demo", "demo", new=True, progress=progress, demo=True)
            if not simulate:
                notes.print("Go to the demo's window. Escape pauses; a second Escape ends it.")
            summary = run_and_watch(rig, summary, demo=True)
            if summary.answered:
                _report(rig, summary, folder)


def _report(rig: Rig, summary: SessionSummary, folder: Path) -> None:
    from natstim.cli.terminal import out, print_table, progress_bar
    from natstim.control.export import export
    from natstim.control.reporting import write_report

    table, page = folder / "trials.csv", folder / "report.html"
    with progress_bar() as progress:
        export(rig.logger, "csv", table, [summary], True, progress)
        results = write_report(rig.logger, page, [summary], True, progress, rig.stimgen)
    who = "a simulated observer" if summary.session.simulated else "you"
    out.print(f"\nHow often {who} found the natural texture (chance is 50%):")
    print_table(
        ("model", "trials", "percent correct", "95% interval"),
        (
            (model, trials, f"{percent:.0f}", f"{low:.0f} to {high:.0f}")
            for model, trials, percent, low, high in results.models()[
                ["model", "trials", "percent_correct", "ci_low", "ci_high"]
            ].itertuples(index=False)
        ),
    )
    out.print(f"\nWrote {table} and {page}.")


def _new_folder() -> Path:
    names = (Path(f"natstim-demo-{n}" if n > 1 else "natstim-demo") for n in count(1))
    return next(name for name in names if not name.exists())
