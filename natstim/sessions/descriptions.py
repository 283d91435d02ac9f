"""Sessions and the display's states in words."""

from natstim.v1 import display_pb2 as pb
from natstim.v1.session_pb2 import SessionSummary


def state_name(status: pb.Status) -> str:
    return pb.State.Name(status.state).removeprefix("STATE_").lower().replace("_", " ")


def describe(summary: SessionSummary) -> str:
    session = summary.session
    simulated = ", simulated" if session.simulated else ""
    return (
        f"{session.protocol} for subject {session.subject} (session {session.id[:9]}{simulated}, "
        f"{summary.answered} of {summary.trials} trials answered)"
    )
