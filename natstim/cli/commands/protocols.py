"""`natstim protocols`: the built-in protocols."""

import sys
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def protocols(
    name: Annotated[str, typer.Argument(help="Print this one's file, to start your own.")] = "",
) -> None:
    """List the built-in protocols and studies, or print one."""
    from natstim.cli.terminal import print_table
    from natstim.experiment.plan import estimate_seconds, plan_trials
    from natstim.experiment.protocol import builtin_protocols, load_protocol, protocol_file
    from natstim.experiment.study import builtin_studies, load_study, study_file

    if name:
        sys.stdout.buffer.write((study_file(name) or protocol_file(name)).read_bytes())
        return
    rows = []
    for protocol in map(load_protocol, builtin_protocols()):
        plan = plan_trials(protocol, seed=0)
        minutes = round(estimate_seconds(protocol, plan) / 60)
        rows.append((protocol.name, len(plan), minutes, protocol.description))
    print_table(("protocol", "trials", "minutes", "description"), rows)
    studies = map(load_study, builtin_studies())
    print_table(
        ("study", "sessions", "description"),
        ((study.name, ", ".join(study.sessions), study.description) for study in studies),
    )
