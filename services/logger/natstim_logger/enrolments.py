"""Enrolling subjects in studies."""

import sqlite3
import uuid
from contextlib import suppress

from google.protobuf.message import DecodeError

from natstim.errors import StateError
from natstim.sessions.enrolments import get_free_number, get_study_json
from natstim.sessions.validation import check_json_object, check_label
from natstim.v1.logger_pb2 import EnrolRequest
from natstim.v1.session_pb2 import Enrolment
from natstim_logger import rows
from natstim_logger.actions import ActionLog

MAX_ENROLMENT_JSON = 1_000_000


def enrol_subject(
    connection: sqlite3.Connection, request: EnrolRequest, actions: ActionLog
) -> Enrolment:
    """Simulated observers are numbered apart, so that a rehearsal does not unbalance a study."""
    requested = request.enrolment
    check_label("The study's name", requested.study)
    check_label("The subject", requested.subject)
    check_json_object("fields_json", requested.fields_json or "{}", MAX_ENROLMENT_JSON)
    check_json_object("study_json", requested.study_json or "{}", MAX_ENROLMENT_JSON)
    cohort = [
        enrolment
        for enrolment in find_enrolments(connection, requested.study, require_intact=True)
        if enrolment.simulated == requested.simulated
    ]
    existing = next((other for other in cohort if other.subject == requested.subject), None)
    number = existing.number if existing else get_free_number(cohort)
    _check_preconditions(request, cohort, existing, number)

    if request.amend_study:
        actions.record("change study", study=requested.study)
        for other in cohort:
            other.amended_study_json = requested.study_json
            write_enrolment(connection, other)
    enrolment = existing or Enrolment(
        id=uuid.uuid4().hex,
        study=requested.study,
        subject=requested.subject,
        simulated=requested.simulated,
        number=number,
        study_json=requested.study_json,
    )
    enrolment.fields_json = requested.fields_json
    write_enrolment(connection, enrolment)
    return enrolment


def _check_preconditions(
    request: EnrolRequest, cohort: list[Enrolment], existing: Enrolment | None, number: int
) -> None:
    """The caller's checks hold only if no other caller has written since it read."""
    requested = request.enrolment
    if cohort and get_study_json(cohort) not in (request.expected_study_json, requested.study_json):
        raise StateError(
            f"Someone has just been enrolled in {requested.study} with a different study file. "
            "Use that file, or give this study a new name."
        )
    if requested.number not in (0, number):
        raise StateError(
            f"Another enrolment has just changed the numbers in {requested.study}. Nothing was "
            "stored. Try again."
        )
    if (
        existing
        and request.HasField("expected_fields_json")
        and existing.fields_json not in (request.expected_fields_json, requested.fields_json)
    ):
        raise StateError(
            f"Someone has just stored other fields for {requested.subject}. Nothing was stored. "
            "Check them, and try again."
        )


def write_enrolment(connection: sqlite3.Connection, enrolment: Enrolment) -> None:
    key = enrolment.study, int(enrolment.simulated), enrolment.subject, enrolment.number
    rows.insert(connection, "enrolments", *key, enrolment.SerializeToString(), replace=True)


def find_enrolments(
    connection: sqlite3.Connection, study: str = "", *, require_intact: bool = False
) -> list[Enrolment]:
    """Return those of one study or of all, by number."""
    query = "SELECT * FROM enrolments WHERE ? IN ('', study) ORDER BY study, simulated, number"
    enrolments = []
    for row in connection.execute(query, (study,)):
        _, study_name, simulated, subject, number, message = row
        if require_intact and not rows.is_intact(row):
            raise StateError(
                f"Enrolment {number} in the study {study_name} is damaged. Run `natstim verify`."
            )
        enrolment = Enrolment()
        with suppress(DecodeError, TypeError):
            enrolment.MergeFromString(message)
        enrolment.study, enrolment.simulated = study_name, bool(simulated)
        enrolment.subject, enrolment.number = subject, number
        enrolments.append(enrolment)
    return enrolments


def get_enrolment_id(enrolment: Enrolment) -> str:
    """Release 0.2.0 stored no id, so its enrolments get one that follows from their key."""
    key = enrolment.study, int(enrolment.simulated), enrolment.subject, enrolment.number
    return enrolment.id or rows.checksum(*key).hex()
