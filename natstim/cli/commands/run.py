"""Running a session: `run`, `pause`, `resume` and `stop`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from natstim.cli.options import (
    THIS_MACHINE,
    ChangedStudy,
    Fields,
    Models,
    NewSubject,
    RigAddress,
    parse_fields,
)
from natstim.cli.questions import call_with_questions, is_interactive
from natstim.errors import AlreadyFinishedError, InputError, StateError

if TYPE_CHECKING:
    from natstim.v1.session_pb2 import SessionSummary

app = typer.Typer()


@app.command()
def run(
    protocol: Annotated[
        str,
        typer.Argument(
            help="A protocol or a study: a TOML file, or a name from `natstim protocols`."
        ),
    ],
    subject: Annotated[str, typer.Option(metavar="ID", help="Who observes.")] = "",
    seed: Annotated[
        int | None, typer.Option(metavar="S", help="Repeat a session's trials. Default: fresh.")
    ] = None,
    new: Annotated[
        bool, typer.Option("--new", help="Start a new session even if one is unfinished.")
    ] = False,
    corpus: Annotated[
        str, typer.Option(metavar="NAME", help="One of the rig's corpora, or builtin.")
    ] = "",
    settings: Fields = None,
    new_subject: NewSubject = False,
    changed_study: ChangedStudy = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the trials as CSV. Needs no rig.")
    ] = False,
    models: Models = None,
    address: RigAddress = THIS_MACHINE,
) -> None:
    """Run a session, or resume the subject's unfinished one. In a study, run their next."""
    from natstim.cli.dry_run import print_plan
    from natstim.cli.terminal import notes, progress_bar
    from natstim.cli.watching import run_and_watch
    from natstim.control.rig import Rig
    from natstim.experiment.study import load_experiment

    experiment, fields = load_experiment(protocol), parse_fields(settings)
    if dry_run:
        print_plan(experiment, subject, seed, corpus, models)
        return
    if models:
        raise InputError(
            "--models serves --dry-run. A rig takes it at start: natstim rig --models."
        )
    if not subject:
        raise InputError("Say who observes, with --subject ID.")
    with Rig(address) as rig:

        def prepare(**answers: bool) -> SessionSummary:
            with progress_bar() as progress:
                return rig.prepare(
                    experiment,
                    subject,
                    seed,
                    new,
                    corpus,
                    progress,
                    fields=fields,
                    interactive=is_interactive(),
                    **answers,
                )

        ask = partial(
            call_with_questions, prepare, new_subject=new_subject, changed_study=changed_study
        )
        try:
            summary = ask(again=False)
        except AlreadyFinishedError as error:
            # A script has nobody to ask, and means what it says.
            notes.print(str(error))
            summary = ask(again=True)
        _check_finished(run_and_watch(rig, summary))


def _check_finished(summary: SessionSummary) -> None:
    """A script must not take a stopped session for a finished one."""
    if not summary.finished:
        raise StateError(
            "The session was stopped before its end, or the rig was. No answer is lost: "
            f"`natstim resume {summary.session.id[:9]}` continues it."
        )


@app.command()
def resume(
    session: Annotated[
        str, typer.Argument(help="The start of its id. Default: the display's latest session.")
    ] = "",
    changed_rig: Annotated[
        bool,
        typer.Option("--changed-rig", help="Go on though the screen or its calibration changed."),
    ] = False,
    address: RigAddress = THIS_MACHINE,
) -> None:
    """Go on with a paused or unfinished session, and watch it."""
    from natstim.cli.watching import run_and_watch
    from natstim.control.rig import Rig

    with Rig(address) as rig:
        session = session or rig.display.status().summary.session.id
        if not session:
            raise StateError("The display has no session. Name one from `natstim sessions`.")
        _check_finished(run_and_watch(rig, rig.find_session(session), changed_rig=changed_rig))


@app.command()
def pause(address: RigAddress = THIS_MACHINE) -> None:
    """Pause the running session."""
    _interrupt(address, stop=False)


@app.command()
def stop(address: RigAddress = THIS_MACHINE) -> None:
    """Take the session off the display. It can be resumed later."""
    _interrupt(address, stop=True)


def _interrupt(address: str, stop: bool) -> None:
    from natstim.cli.terminal import out
    from natstim.cli.watching import state_line
    from natstim.control.rig import Rig, describe, state_name
    from natstim.rpc.display import BUSY_STATES
    from natstim.v1.display_pb2 import STATE_AWAITING_TRIALS, STATE_PAUSED

    with Rig(address) as rig:
        state = rig.display.status().state
        if state not in BUSY_STATES and not (stop and state == STATE_AWAITING_TRIALS):
            out.print("No session is running.")
            return
        status = rig.display.stop() if stop else rig.display.pause()
    if status.state in BUSY_STATES and (stop or status.state != STATE_PAUSED):
        verb = "stop" if stop else "pause"
        raise StateError(f"The session will {verb} once it can. {state_line(status)}")
    reason = status.reason if stop else ""
    out.print(f"{state_name(status).capitalize()} {describe(status.summary)}. {reason}".strip())
