"""Looking after what the logger holds."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from natstim.cli.options import THIS_MACHINE, Overwrite, RigAddress
from natstim.cli.questions import call_with_questions
from natstim.errors import InputError, StorageError

app = typer.Typer()


@app.command()
def sessions(
    subject: Annotated[str, typer.Option(metavar="ID", help="Only this subject's.")] = "",
    address: RigAddress = THIS_MACHINE,
) -> None:
    """List the stored sessions."""
    from natstim.cli.terminal import print_table
    from natstim.control.preparation import subject_id
    from natstim.control.rig import Rig

    with Rig(address) as rig:
        summaries = rig.logger.sessions(subject and subject_id(subject))
    rows = []
    for each in summaries:
        session = each.session
        marks = ["finished" if each.finished else "unfinished"]
        marks += ["simulated"] * session.simulated
        marks += [f"session {session.study_place} of {session.study}"] * bool(session.study)
        marks += [f"set aside: {each.set_aside}"] * bool(each.set_aside)
        marks += [f"note: {each.note}"] * bool(each.note)
        marks += ["damaged"] * bool(each.damage)
        began, trials = each.created[:16].replace("T", " "), f"{each.answered}/{each.trials}"
        who = session.id[:9], session.subject, session.protocol
        rows.append((*who, began, session.seed, trials, ", ".join(marks)))
    print_table(("session", "subject", "protocol", "began (UTC)", "seed", "trials", "state"), rows)


@app.command()
def set_aside(
    session: Annotated[str, typer.Argument(help="The start of its id.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why; it is recorded.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Take the session back in.")] = False,
    address: RigAddress = THIS_MACHINE,
) -> None:
    """Leave a session out of reports, such as a pilot. Its data stay."""
    from natstim.cli.terminal import out
    from natstim.control.rig import Rig, describe

    if bool(reason.strip()) == undo:
        raise InputError("Give either --reason TEXT or --undo.")
    with Rig(address) as rig:
        summary = rig.find_session(session)
        rig.set_aside(summary.session.id, reason.strip())
    out.print(f"{'Took back' if undo else 'Set aside'} {describe(summary)}.")


@app.command()
def note(
    session: Annotated[str, typer.Argument(help="The start of its id.")],
    text: Annotated[str, typer.Argument(help='It follows any earlier notes; "" removes them.')],
    replace: Annotated[bool, typer.Option("--replace", help="Replace the earlier notes.")] = False,
    address: RigAddress = THIS_MACHINE,
) -> None:
    """Add a note to a session."""
    from natstim.cli.terminal import out
    from natstim.control.rig import Rig, describe

    text = " ".join(text.split())
    replace = replace or not text
    with Rig(address) as rig:
        summary = rig.find_session(session)
        rig.logger.set_note(summary.session.id, text, summary.note if replace else None)
    out.print(f"{'Put a note on' if text else 'Removed the notes from'} {describe(summary)}.")
    if summary.note:
        out.print(f"{'The earlier note was' if replace else 'It follows'}: {summary.note}")


@app.command()
def rename(
    subject: Annotated[str, typer.Option(metavar="ID", help="The id as it is stored.")],
    new_subject: Annotated[str, typer.Option("--to", metavar="ID", help="The correct id.")],
    merge: Annotated[
        bool, typer.Option("--merge", help="If the correct id is in use, merge the two for good.")
    ] = False,
    address: RigAddress = THIS_MACHINE,
) -> None:
    """Correct a subject's id."""
    from natstim.cli.terminal import out
    from natstim.control.preparation import subject_id
    from natstim.control.rig import Rig

    with Rig(address) as rig:
        count = call_with_questions(partial(rig.rename_subject, subject, new_subject), merge=merge)
        other_count = len(rig.logger.sessions(subject_id(new_subject))) - count
    merged = f", and merged them with {new_subject}'s {other_count}" if other_count else ""
    out.print(
        f"Renamed {subject} to {new_subject} in {count} session(s){merged}. Earlier backups and "
        "exports keep the old id."
    )


@app.command()
def verify(address: RigAddress = THIS_MACHINE) -> None:
    """Check every stored session, trial, answer and texture against its digest."""
    from natstim.cli.terminal import notes, out
    from natstim.control.rig import Rig

    with Rig(address) as rig, notes.status("Verifying"):
        report, kept = rig.logger.verify(), rig.logger.storage().kept
    if report.faults:
        raise StorageError("\n".join(["The database is damaged.", *report.faults]))
    out.print(
        f"All is well: {report.sessions:,} sessions, {report.trials:,} trials, "
        f"{report.textures:,} textures."
    )
    if kept:
        notes.print(f"The logger's folder `kept` holds earlier databases: {', '.join(kept)}.")


@app.command()
def backup(
    file: Annotated[Path, typer.Option("--out", metavar="FILE", help="The copy, a SQLite file.")],
    overwrite: Overwrite = False,
    address: RigAddress = THIS_MACHINE,
) -> None:
    """Copy the database and the calibrations to this machine, even during a session."""
    from natstim.cli.terminal import out, progress_bar
    from natstim.control.rig import Rig

    with Rig(address) as rig, progress_bar() as progress:
        rig.logger.backup(file, overwrite, progress)
    out.print(f"Wrote {file}.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `natstim backup` wrote.")],
    address: RigAddress = THIS_MACHINE,
) -> None:
    """Put a backup in the place of the rig's database. The rig keeps the one that it replaces."""
    from natstim.cli.terminal import notes, out, progress_bar
    from natstim.control.rig import Rig

    with Rig(address) as rig, progress_bar() as progress:
        done = rig.logger.restore(file, progress)
    out.print(
        f"Restored {done.sessions:,} session(s) from {file}. The database that it replaced is "
        f"{done.kept} in the logger's folder."
    )
    if done.erased_subjects:
        notes.print(
            f"Left out the erased data of {len(done.erased_subjects)} subject(s). The backup "
            "file still holds them."
        )


@app.command()
def erase(
    subject: Annotated[str, typer.Option(metavar="ID", help="Who has withdrawn consent.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    address: RigAddress = THIS_MACHINE,
) -> None:
    """Destroy all of a subject's data on the rig, for good."""
    from natstim.cli.terminal import notes, out
    from natstim.control.preparation import subject_id
    from natstim.control.rig import Rig, describe

    with Rig(address) as rig:
        if not yes and (doomed := rig.logger.sessions(subject_id(subject))):
            notes.print("\n".join(map(describe, doomed)))
            typer.confirm("Destroy these sessions for good?", abort=True, err=True)
        with notes.status("Erasing"):
            erased = rig.erase_subject(subject)
    out.print(f"Erased {erased} session(s). Earlier backups and exports still hold them.")
