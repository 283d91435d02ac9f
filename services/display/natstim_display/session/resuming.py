"""Whether a stored session can continue on the rig as it is now."""

from natstim.errors import RemedyError, StateError
from natstim.sessions.apparatus import apparatus_of, changes
from natstim.sessions.frames import FRAME_SETTINGS
from natstim.v1.session_pb2 import SessionSummary, Setup


def check_rig_unchanged(
    summary: SessionSummary, last: Setup, current: Setup, is_change_confirmed: bool
) -> None:
    """`last` is the setup of the session's latest attempt."""
    last_hz, current_hz = (apparatus_of(setup, False)["refresh_hz"] for setup in (last, current))
    timed = [track.setting for track in summary.tracks if track.setting in FRAME_SETTINGS]
    if timed and last_hz and current_hz % last_hz:
        raise make_incompatible_error(
            f"The levels of this session's track of {timed[0]} are whole frames at {last_hz} Hz, "
            f"and the screen now runs at {current_hz} Hz."
        )
    if not is_change_confirmed and (changed := changes(last, current)):
        raise RemedyError(
            f"The rig has changed since this session's last trial: {'; '.join(changed)}.",
            "changed-rig",
            f"Put it back, or go on with `natstim resume {summary.session.id[:9]} --changed-rig`.",
        )


def make_incompatible_error(cause: str) -> StateError:
    return StateError(
        f"{cause} Restore the screen settings with which the session began, or start a new "
        "session (`natstim run --new`)."
    )
