"""Whether a request for a session means a stored one that is unfinished."""

from natstim.errors import AlreadyFinishedError, RemedyError
from natstim.experiment.protocol import Protocol
from natstim.rpc.display import OCCUPIED_STATES, DisplayClient, make_busy_error
from natstim.rpc.logger import LoggerClient
from natstim.sessions.descriptions import describe
from natstim.v1.session_pb2 import Session, SessionSummary


def find_unfinished(
    logger: LoggerClient, display: DisplayClient, like: Session, new: bool, again: bool
) -> SessionSummary | None:
    """The session to resume in place of `like`. Raises if neither may run now."""
    place = like.simulated, like.study, like.study_place
    earlier = [
        each
        for each in logger.sessions(like.subject, like.protocol)
        if (each.session.simulated, each.session.study, each.session.study_place) == place
    ]
    # Only the latest counts: one that --new passed over stays as it was left.
    latest = None if new or not earlier or earlier[-1].set_aside else earlier[-1]
    unfinished = latest if latest and not latest.finished else None
    status = display.status()
    if status.state in OCCUPIED_STATES and (
        unfinished is None or unfinished.session.id != status.summary.session.id
    ):
        raise make_busy_error(status)
    if latest and latest.finished and not again:
        raise AlreadyFinishedError(
            f"Subject {like.subject} has done {like.protocol} already, in session "
            f"{latest.session.id[:9]} of {latest.created[:10]}.",
            "again",
        )
    return unfinished


def validate_resume_request(
    summary: SessionSummary, protocol: Protocol, seed: int | None, corpus: str
) -> None:
    """Raise if `protocol`, `seed` or `corpus` differs from the stored value."""
    session = summary.session
    if not protocol.matches(session.protocol_json):
        change = "the protocol has changed since it began"
    elif protocol.table and protocol.table.digest != session.corpus_digest:
        change = "its table has changed since it began"
    elif seed not in (None, session.seed):
        change = f"its seed is {session.seed}, not {seed}"
    elif corpus not in ("", session.corpus):
        change = f"its corpus is {session.corpus}, not {corpus}"
    else:
        return
    raise RemedyError(
        f"{describe(summary)} is unfinished, but {change}.",
        "new",
        "Pass --new to start another session, or finish that one as it was with "
        f"`natstim resume {session.id[:9]}`.",
    )
