"""`natstim check`: the rig's self-test."""

from typing import Annotated

import typer

from natstim.cli.options import THIS_MACHINE, RigAddress
from natstim.errors import StateError, check_range

app = typer.Typer()

_COLOURS = {"PASS": "green", "NOTE": "yellow", "FAIL": "red"}


@app.command()
def check(
    rig: RigAddress = THIS_MACHINE,
    pattern: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long to show the test pattern.")
    ] = 8,
) -> None:
    """Test the whole rig, and say what to do about each fault."""
    from natstim.cli.terminal import out
    from natstim.control.check import check_rig
    from natstim.control.rig import Rig
    from natstim.v1.display_pb2 import Outcome

    check_range("--pattern", pattern, 0, 600)
    failed = []
    with Rig(rig) as the_rig:
        for finding in check_rig(the_rig, pattern):
            outcome = Outcome.Name(finding.outcome).removeprefix("OUTCOME_")
            out.print(outcome, style=_COLOURS[outcome], end="")
            out.print(f"  {finding.part:<12} {finding.detail}")
            if outcome == "FAIL":
                failed.append(finding.part)
        if failed:
            raise StateError(f"The rig failed its check: {', '.join(failed)}.")
        out.print(f"The {'simulated ' if the_rig.display.status().simulated else ''}rig passed.")
