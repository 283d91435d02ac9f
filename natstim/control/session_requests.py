"""From a request for a session to a stored session: an unfinished one, or a new one."""

from dataclasses import dataclass

from natstim.common.arrays import MAX_SEED, check_whole
from natstim.common.progress import Progress
from natstim.control import resuming, studies
from natstim.control.confirmations import (
    Confirmations,
    check_no_similar_id,
    make_changed_study_error,
)
from natstim.control.preparation import SessionPlan, blank_session, select_corpus
from natstim.control.session_fits import SessionFits
from natstim.errors import InputError, RemedyError
from natstim.experiment.plan import fresh_seed
from natstim.experiment.protocol import Protocol
from natstim.experiment.study import Study
from natstim.rpc.display import DisplayClient
from natstim.rpc.logger import LoggerClient
from natstim.rpc.stimgen import StimgenClient
from natstim.v1.logger_pb2 import EnrolRequest
from natstim.v1.session_pb2 import Session, SessionSummary


@dataclass(frozen=True, kw_only=True)
class SessionRequest:
    """The arguments of `Rig.prepare`."""

    experiment: Protocol | Study
    subject: str
    seed: int | None
    new: bool
    corpus: str
    demo: bool
    again: bool
    fields: dict[str, object]
    confirmations: Confirmations


class SessionPreparer:
    """A request that is rejected stores nothing, not even its enrolment."""

    def __init__(
        self,
        stimgen: StimgenClient,
        display: DisplayClient,
        logger: LoggerClient,
        request: SessionRequest,
    ) -> None:
        self._stimgen, self._display, self._logger = stimgen, display, logger
        self._request, self._corpus = request, request.corpus
        self._enrol: EnrolRequest | None = None
        seed = fresh_seed() if request.seed is None else request.seed
        check_whole("The seed", seed, 0, MAX_SEED)
        self._session = blank_session(request.subject, "", display.status().simulated, seed)
        if isinstance(request.experiment, Study):
            self._protocol = self._select_next_protocol(request.experiment)
        else:
            self._protocol = request.experiment
            self._check_request_without_study()
        self._session.protocol = self._protocol.name
        if self._protocol.table and self._corpus:
            raise InputError(
                f"{self._protocol.file} shows a table's pictures, so it takes no corpus."
            )

    def prepare_session(self, progress: Progress) -> SessionSummary:
        if unfinished := self._find_unfinished():
            return unfinished
        with self._display.reserved(self._session.subject, self._protocol.name):
            # Another caller may have made this very session while this one waited its turn.
            return self._find_unfinished() or self._make_session(progress)

    def _select_next_protocol(self, study: Study) -> Protocol:
        request, session = self._request, self._session
        self._enrol = studies.plan_enrolment(
            self._logger,
            study,
            session.subject,
            session.simulated,
            request.fields,
            request.confirmations,
        )
        participant, place = studies.find_next_session(
            self._logger, self._enrol, request.confirmations
        )
        session.study, session.study_place = study.name, place.number
        session.block_order = participant.block_order
        protocol = next(one for one in study.protocols if one.name == place.protocol_name)
        if protocol.table and not all(other.table for other in study.protocols):
            self._corpus = ""
        return protocol

    def _check_request_without_study(self) -> None:
        if self._request.fields:
            raise InputError(
                f"{self._protocol.file} is a protocol. Only a study records such fields."
            )
        confirmations, subject = self._request.confirmations, self._session.subject
        if confirmations.interactive and not confirmations.new_subject:
            known_ids = {summary.session.subject for summary in self._logger.sessions()}
            check_no_similar_id(subject, sorted(known_ids), "on this rig")

    def _find_unfinished(self) -> SessionSummary | None:
        request = self._request
        summary = resuming.find_unfinished(
            self._logger, self._display, self._session, request.new, request.again
        )
        if summary is None:
            return None
        resuming.validate_resume_request(summary, self._protocol, request.seed, self._corpus)
        if self._enrol and (request.fields or self._enrol.amend_study):
            self._logger.enrol(self._enrol)
            return self._logger.session(summary.session.id)
        return summary

    def _make_session(self, progress: Progress) -> SessionSummary:
        protocol, session = self._protocol, self._session
        if protocol.table:
            self._find_earlier_sessions(protocol.table.path.name, protocol.table.digest)
            fits = SessionFits(self._stimgen, self._logger)
        else:
            protocol, fits = self._resolve_models()
        session.protocol_json = protocol.with_corpus(self._protocol.corpus).stored_json()
        block_order = session.block_order if session.study else None
        plan = SessionPlan(
            self._stimgen, self._display, fits, protocol, session.seed, block_order, progress
        )
        plan.check_room(self._logger)
        plan.check_screen(self._request.demo)
        return plan.store(self._logger, session, progress, self._enrol)

    def _resolve_models(self) -> tuple[Protocol, SessionFits]:
        """Settle the protocol's corpus and fits, and check its names against the rig's."""
        corpus = select_corpus(self._stimgen, self._protocol, self._corpus)
        fits = SessionFits(
            self._stimgen,
            self._logger,
            corpus.name,
            self._find_earlier_sessions(corpus.name, corpus.digest),
            study=self._session.study,
            is_change_confirmed=self._request.confirmations.changed_study,
        )
        protocol = self._protocol.with_corpus(corpus.name).check_names(fits.check_requests)
        is_named = self._corpus or self._protocol.corpus
        if corpus.builtin and not (is_named or self._request.demo or self._session.simulated):
            raise RemedyError(
                f"This rig has only the {corpus.images} built-in pictures, which are too few for "
                "a study.",
                "corpus",
                "Start it with --images DIR, or pass --corpus builtin to use them anyway.",
            )
        return protocol, fits

    def _find_earlier_sessions(self, corpus: str, corpus_digest: str) -> list[SessionSummary]:
        """Return the latest session on these images of each protocol, with this protocol's last.

        Only the same study counts or, outside a study, the same protocol. Raises if the study's
        images have changed.
        """
        session = self._session
        candidates = [
            summary
            for summary in self._logger.sessions(protocol="" if session.study else session.protocol)
            if _is_same_cohort(summary.session, session) and not summary.set_aside
        ]
        previous = [one.session for one in candidates if one.session.protocol == session.protocol]
        if (
            session.study
            and previous
            and previous[-1].corpus_digest != corpus_digest
            and not self._request.confirmations.changed_study
        ):
            before = previous[-1].corpus
            change = (
                f"the content of {corpus} is different"
                if before == corpus
                else f"the images were those of {before}, and are those of {corpus}"
            )
            raise make_changed_study_error(session.study, [f"in {session.protocol}, {change}"])
        latest = {
            summary.session.protocol: summary
            for summary in candidates
            if summary.session.corpus_digest == corpus_digest
        }
        return sorted(latest.values(), key=lambda one: one.session.protocol == session.protocol)


def _is_same_cohort(first: Session, second: Session) -> bool:
    return (first.study, first.simulated) == (second.study, second.simulated)
