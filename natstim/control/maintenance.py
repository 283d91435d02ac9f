"""Changes to stored data that the display must not be using, and must learn of."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from natstim.common.identifiers import as_seen
from natstim.common.progress import Progress, silent
from natstim.control.preparation import subject_id
from natstim.control.studies import build_participant
from natstim.errors import InputError, StateError, StorageError, UnavailableError
from natstim.rpc.address import Address
from natstim.rpc.display import OCCUPIED_STATES, DisplayClient, make_busy_error
from natstim.rpc.logger import LoggerClient
from natstim.v1 import display_pb2 as pb
from natstim.v1.logger_pb2 import RestoreResponse, StudyPosition

_log = logging.getLogger(__name__)


class RigLoggerClient(LoggerClient):
    """A logger client whose backups and restores include the rig's display."""

    def __init__(self, address: Address, display: DisplayClient) -> None:
        super().__init__(address)
        self._display = display

    def backup(self, path: Path, overwrite: bool = False, progress: Progress = silent) -> None:
        # The display sends its files whenever they change, but some may have been added by hand.
        with suppress(UnavailableError):
            self._display.reconcile()
        super().backup(path, overwrite, progress)
        progress("Verifying the database", 0)
        if faults := self.verify().faults:
            raise StorageError(
                f"The database is damaged, so its copy cannot be restored. {faults[0]} Keep your "
                "earlier backups, and run `natstim verify`."
            )

    def restore(self, path: Path, progress: Progress = silent) -> RestoreResponse:
        with _reserve_display(self._display, "a restore"):
            reply = super().restore(path, progress)
        with suppress(UnavailableError):
            for restored_file in self._display.reconcile():
                _log.warning("Restored %s. Check that it suits this screen.", restored_file)
        return reply


def set_aside(logger: LoggerClient, display: DisplayClient, session_id: str, reason: str) -> None:
    if reason and (status := _get_status(display)).summary.session.id == session_id:
        _check_not_occupied(status)
    logger.set_aside(session_id, reason)


def erase_subject(logger: LoggerClient, display: DisplayClient, subject: str) -> int:
    _check_not_on_display(display, subject := subject_id(subject))
    try:
        return logger.erase_subject(subject)
    finally:
        # A display that is down does this when it starts.
        with suppress(UnavailableError):
            display.reconcile()


def rename_subject(
    logger: LoggerClient, display: DisplayClient, subject: str, new_subject: str, merge: bool
) -> int:
    subject, new_subject = subject_id(subject), subject_id(new_subject)
    if subject == new_subject:
        raise InputError(f"The old id and the new id are both {subject}.")
    _check_not_on_display(display, subject, new_subject)
    merge = merge or _is_case_typo(logger, subject, new_subject)
    positions = _plan_merge(logger, subject, new_subject) if merge else {}
    session_count = logger.rename_subject(subject, new_subject, merge, positions)
    with suppress(UnavailableError):
        display.reconcile()
    return session_count


def _is_case_typo(logger: LoggerClient, subject: str, new_subject: str) -> bool:
    """Whether the ids differ only in letter case, and no study has other fields for each."""
    fields_by_cohort = defaultdict(set)
    for enrolment in logger.enrolments():
        if enrolment.subject in (subject, new_subject):
            fields_by_cohort[enrolment.study, enrolment.simulated].add(enrolment.fields_json)
    has_conflict = any(len(fields) > 1 for fields in fields_by_cohort.values())
    return subject.casefold() == new_subject.casefold() and not has_conflict


def _plan_merge(logger: LoggerClient, subject: str, new_subject: str) -> dict[str, StudyPosition]:
    """Where both are enrolled, give each of `subject`'s sessions a free place of `new_subject`."""
    positions = {}
    sessions, new_sessions = logger.sessions(subject), logger.sessions(new_subject)
    for enrolment in logger.enrolments():
        if enrolment.subject != new_subject:
            continue
        places = build_participant(enrolment, new_sessions).places
        free_places = [place for place in places if not place.session]
        assigned: dict[int, int] = {}
        for summary in sessions:
            session = summary.session
            if (session.study, session.simulated) != (enrolment.study, enrolment.simulated):
                continue
            number = assigned.get(session.study_place)
            if number is None:
                candidates = places if summary.set_aside else free_places
                place = next(
                    (one for one in candidates if one.protocol_name == session.protocol), None
                )
                if place is None:
                    raise StateError(
                        f"{subject} and {new_subject} both have a session of {session.protocol} "
                        f"in {session.study}. Set one aside (`natstim set-aside`), and try again."
                    )
                number = place.number
                if not summary.set_aside:
                    assigned[session.study_place] = number
                    free_places.remove(place)
            block_order = build_participant(summary.enrolment, ()).block_order
            positions[session.id] = StudyPosition(
                study_place=number,
                block_order=session.block_order if session.HasField("block_order") else block_order,
            )
    return positions


@contextmanager
def _reserve_display(display: DisplayClient, purpose: str) -> Iterator[None]:
    with ExitStack() as stack:
        # A display that is down presents no session.
        with suppress(UnavailableError):
            _check_not_occupied(display.status())
            stack.enter_context(display.reserved("", purpose))
        yield


def _get_status(display: DisplayClient) -> pb.Status:
    """Empty if the display is down: a withdrawal of consent does not wait for it."""
    with suppress(UnavailableError):
        return display.status()
    return pb.Status()


def _check_not_on_display(display: DisplayClient, *subjects: str) -> None:
    status = _get_status(display)
    if as_seen(status.summary.session.subject) in subjects:
        _check_not_occupied(status)


def _check_not_occupied(status: pb.Status) -> None:
    if status.state in OCCUPIED_STATES:
        raise make_busy_error(status)
