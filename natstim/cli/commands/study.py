"""`natstim study`: who has done what."""

from typing import TYPE_CHECKING, Annotated

import typer

from natstim.cli.options import (
    THIS_MACHINE,
    ChangedStudy,
    Fields,
    NewSubject,
    RigAddress,
    parse_fields,
)
from natstim.cli.questions import call_with_questions, is_interactive
from natstim.errors import InputError

if TYPE_CHECKING:
    from natstim.control.studies import Place

app = typer.Typer()


@app.command()
def study(
    name: Annotated[
        str,
        typer.Argument(metavar="STUDY", help="A TOML file, or a name from `natstim protocols`."),
    ],
    subject: Annotated[
        str, typer.Option("--enrol", metavar="ID", help="Enrol someone, or correct their fields.")
    ] = "",
    settings: Fields = None,
    new_subject: NewSubject = False,
    changed_study: ChangedStudy = False,
    address: RigAddress = THIS_MACHINE,
) -> None:
    """Show who is enrolled in a study, and which sessions each has done."""
    from natstim.cli.terminal import out, print_table
    from natstim.control import studies
    from natstim.control.confirmations import Confirmations
    from natstim.control.preparation import subject_id
    from natstim.control.rig import Rig
    from natstim.experiment.study import Study, load_experiment

    if not isinstance(the_study := load_experiment(name), Study):
        raise InputError(f"{name} is a protocol. A study lists protocols under the key sessions.")
    if settings and not subject:
        raise InputError("Say whose fields these are, with --enrol ID.")
    with Rig(address) as rig:

        def enrol(**answers: bool) -> None:
            simulated, fields = rig.display.status().simulated, parse_fields(settings)
            confirmations = Confirmations(interactive=is_interactive(), **answers)
            rig.logger.enrol(
                studies.plan_enrolment(
                    rig.logger, the_study, subject_id(subject), simulated, fields, confirmations
                )
            )

        if subject:
            call_with_questions(enrol, new_subject=new_subject, changed_study=changed_study)
        people = studies.participants(rig.logger, the_study)
    if not people:
        out.print(f"Nobody is enrolled in {the_study.name} yet.")
        return
    session_count = max(len(person.places) for person in people)
    places = (f"session {number}" for number in range(1, session_count + 1))
    field_names = list(dict.fromkeys(name for person in people for name in person.fields))
    print_table(
        ("number", "subject", *field_names, *places),
        (
            (
                person.number,
                person.subject + " (simulated)" * person.simulated,
                *(person.fields.get(field, "") for field in field_names),
                *map(_state, person.places),
            )
            for person in people
        ),
    )
    done = sum(person.next_place is None for person in people)
    out.print(f"{done} of {len(people)} have finished.")


def _state(place: Place) -> str:
    summary, name = place.session, place.protocol_name
    if summary is None:
        return f"{name}: to do"
    if summary.finished:
        return f"{name}: done {summary.created[:10]}"
    return f"{name}: {summary.answered} of {summary.trials} trials"
