"""Correcting a subject's id."""

import sqlite3

from natstim.common.identifiers import as_seen
from natstim.errors import NotFoundError, RemedyError, StateError
from natstim.sessions.validation import check_label
from natstim.v1.logger_pb2 import RenameSubjectRequest
from natstim.v1.session_pb2 import Session
from natstim_logger import enrolments, rows
from natstim_logger.actions import ActionLog


def rename_subject(
    connection: sqlite3.Connection, request: RenameSubjectRequest, actions: ActionLog
) -> int:
    """Return how many sessions were renamed. Call it within a transaction."""
    old_id, new_id = as_seen(request.subject), request.new_subject
    check_label("The new id", new_id)
    query = "SELECT * FROM sessions WHERE as_seen(subject) = ?"
    session_rows = connection.execute(query, (old_id,)).fetchall()
    all_enrolments = enrolments.find_enrolments(connection, require_intact=True)
    old_enrolments = [other for other in all_enrolments if other.subject == old_id]
    if not session_rows and not old_enrolments:
        raise NotFoundError(f"No subject is called {old_id!r:.80}. `natstim sessions` lists all.")
    merged_cohorts = {
        (other.study, other.simulated) for other in all_enrolments if other.subject == new_id
    }
    if not request.merge and (merged_cohorts or connection.execute(query, (new_id,)).fetchall()):
        raise RemedyError(
            f"There is a subject {new_id} already, and renaming {old_id} would merge the two for "
            "good.",
            "merge",
            "If they are one person, pass --merge.",
        )

    for row in session_rows:
        _, key, session_id, _, protocol, created, message = row
        if not rows.is_intact(row):
            raise StateError(f"Session {session_id} is damaged. Run `natstim verify`.")
        session = Session.FromString(message)
        session.subject = new_id
        session.former_subjects.append(old_id)
        if (session.study, session.simulated) in merged_cohorts:
            if session_id not in request.positions:
                raise StateError(f"Session {session_id} has just been added. Try again.")
            position = request.positions[session_id]
            session.study_place, session.block_order = position.study_place, position.block_order
        message = session.SerializeToString()
        # REPLACE would delete the row, and the session's trials with it.
        connection.execute(
            "UPDATE sessions SET checksum = ?, subject = ?, message = ? WHERE key = ?",
            (
                rows.checksum(key, session_id, new_id, protocol, created, message),
                new_id,
                message,
                key,
            ),
        )
    connection.execute("DELETE FROM enrolments WHERE subject = ?", (old_id,))
    for enrolment in old_enrolments:
        if (enrolment.study, enrolment.simulated) not in merged_cohorts:
            enrolment.id, enrolment.subject = enrolments.get_enrolment_id(enrolment), new_id
            enrolments.write_enrolment(connection, enrolment)
    actions.record(
        "rename",
        sessions=[session_id[:9] for _, _, session_id, *_ in session_rows],
        enrolments=[f"{other.study} {other.number}" for other in old_enrolments],
    )
    return len(session_rows)
