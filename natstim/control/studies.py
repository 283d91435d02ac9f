"""A study on a rig: who is enrolled, what each has done, and what comes next."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from natstim.control.confirmations import (
    Confirmations,
    check_no_similar_id,
    make_changed_study_error,
)
from natstim.errors import RemedyError, StateError
from natstim.experiment.stored_study import StoredStudy
from natstim.experiment.study import Fields, Study
from natstim.rpc.logger import LoggerClient
from natstim.sessions.enrolments import get_free_number, get_study_json
from natstim.v1.logger_pb2 import EnrolRequest
from natstim.v1.session_pb2 import Enrolment, SessionSummary


@dataclass(frozen=True)
class Place:
    """One of a participant's sessions in a study."""

    number: int
    """From 1, in the participant's order."""
    protocol_name: str
    session: SessionSummary | None
    """The latest that was made for it and is not set aside."""

    @property
    def finished(self) -> bool:
        return bool(self.session and self.session.finished)


@dataclass(frozen=True)
class Participant:
    """It follows from what is stored, whatever the study file says now."""

    subject: str
    number: int
    simulated: bool
    fields: Fields
    block_order: int
    places: list[Place]

    @property
    def next_place(self) -> Place | None:
        return next((place for place in self.places if not place.finished), None)


def participants(logger: LoggerClient, study: Study) -> list[Participant]:
    """People first, in the order of their enrolment, and then simulated observers."""
    sessions = defaultdict(list)
    for summary in logger.sessions():
        sessions[summary.session.subject].append(summary)
    return [
        build_participant(enrolment, sessions[enrolment.subject])
        for enrolment in logger.enrolments(study.name)
    ]


def plan_enrolment(
    logger: LoggerClient,
    study: Study,
    subject: str,
    simulated: bool,
    fields: Mapping[str, object],
    confirmations: Confirmations,
) -> EnrolRequest:
    """Check an enrolment, or a correction of its fields, and return the request that stores it."""
    cohort = [other for other in logger.enrolments(study.name) if other.simulated == simulated]
    stored_json = get_study_json(cohort)
    is_amended = bool(cohort) and _check_study(StoredStudy(stored_json), study, confirmations)
    existing = next((other for other in cohort if other.subject == subject), None)
    if not existing and not confirmations.new_subject:
        check_no_similar_id(subject, [other.subject for other in cohort], f"in {study.name}")
    enrolment = Enrolment(
        study=study.name,
        subject=subject,
        simulated=simulated,
        number=existing.number if existing else get_free_number(cohort),
        fields_json=_merge_fields(study, existing, fields, confirmations),
        study_json=study.stored_json(),
    )
    return EnrolRequest(
        enrolment=enrolment,
        expected_study_json=stored_json,
        amend_study=is_amended,
        expected_fields_json=existing.fields_json if existing else "",
    )


def find_next_session(
    logger: LoggerClient, request: EnrolRequest, confirmations: Confirmations
) -> tuple[Participant, Place]:
    """`request` is from `plan_enrolment`, and need not have been stored."""
    planned = request.enrolment
    cohort = [one for one in logger.enrolments(planned.study) if one.simulated == planned.simulated]
    existing = next((other for other in cohort if other.subject == planned.subject), None)
    if cohort and not existing and confirmations.interactive and not confirmations.new_subject:
        raise RemedyError(
            f"{planned.subject} is not enrolled in {planned.study}, and would be its participant "
            f"{planned.number}.",
            "new-subject",
        )
    participant = build_participant(existing or planned, logger.sessions(planned.subject))
    if place := participant.next_place:
        return participant, place
    raise StateError(
        f"Subject {planned.subject} has finished all {len(participant.places)} sessions of "
        f"{planned.study}. To repeat one, set it aside first."
    )


def build_participant(enrolment: Enrolment, summaries: Iterable[SessionSummary]) -> Participant:
    stored = StoredStudy(enrolment.study_json)
    latest = {
        summary.session.study_place: summary
        for summary in summaries
        if (summary.session.study, summary.session.simulated)
        == (enrolment.study, enrolment.simulated)
        and not summary.set_aside
    }
    places = [
        Place(number, name, latest.get(number))
        for number, name in enumerate(stored.get_protocol_names(enrolment.number), 1)
    ]
    return Participant(
        enrolment.subject,
        enrolment.number,
        enrolment.simulated,
        json.loads(enrolment.fields_json),
        stored.settings.block_order(enrolment.number),
        places,
    )


def _check_study(stored: StoredStudy, study: Study, confirmations: Confirmations) -> bool:
    """Return whether the study has a confirmed change."""
    if keys := stored.find_fixed_changes(study):
        raise StateError(
            f"The study {study.name} has changed its {', '.join(keys)} since people were "
            "enrolled in it. Change that back, or give the study a new name."
        )
    if (changes := stored.describe_changes(study)) and not confirmations.changed_study:
        raise make_changed_study_error(study.name, changes)
    return bool(changes)


def _merge_fields(
    study: Study,
    existing: Enrolment | None,
    fields: Mapping[str, object],
    confirmations: Confirmations,
) -> str:
    if existing and not fields:
        return existing.fields_json
    stored = json.loads(existing.fields_json) if existing else {}
    given = {name: _format_field(value) for name, value in stored.items()}
    try:
        checked = study.check_fields(
            given | {name.strip().lower(): fields[name] for name in fields}
        )
    except RemedyError as error:
        if existing:
            raise
        cause = f"Nobody with this id is enrolled yet, so check it first. {error.cause}"
        raise RemedyError(
            cause, error.remedy, str(error).removeprefix(error.cause).strip()
        ) from None
    changes = [
        f"{name} from {given[name]} to {_format_field(checked[name])}"
        for name in stored
        if checked[name] != stored[name]
    ]
    if existing and changes and confirmations.interactive and not confirmations.replace_fields:
        raise RemedyError(
            f"{existing.subject} is enrolled already. This would change {', '.join(changes)}.",
            "replace-fields",
        )
    return json.dumps(checked, ensure_ascii=False)


def _format_field(value: str | float) -> str | float:
    return "n/a" if value == "" else value
