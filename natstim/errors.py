"""The errors that users meet. Each message names the cause and what to do about it."""

from collections.abc import Collection
from difflib import get_close_matches


class NatstimError(Exception):
    """A failure that its message explains in full, so it is shown without a traceback."""


class InputError(NatstimError, ValueError):
    """A value or a file is malformed, or past a stated limit."""


class NotFoundError(InputError):
    """Nothing has the name that was asked for."""


class StateError(NatstimError):
    """The request is sound, but cannot be met as things stand."""


class RemedyError(StateError):
    """A refusal that the user can get past. Each front end says how, in its own words.

    `remedy` is a key for that, and `advice` is the command line's wording.
    """

    def __init__(self, cause: str, remedy: str = "", advice: str = "") -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause, self.remedy = cause, remedy


class AlreadyFinishedError(RemedyError):
    """The subject has done this protocol, so another session needs to be confirmed."""


class StorageError(NatstimError):
    """Data cannot be written or read back: a full disk, a damaged file."""


class DeviceError(NatstimError):
    """The screen or another part of the rig is absent or misbehaves."""


class UnavailableError(NatstimError):
    """A service cannot be reached or did not reply in time. Trying again may help."""


class UnauthenticatedError(NatstimError):
    """The token is missing, unknown or revoked."""


class ForbiddenError(NatstimError):
    """The token is valid, but does not open this service."""


def describe_choices(value: str, allowed: Collection[str]) -> str:
    """The end of a message about a wrong name: the nearest allowed one, then all of them."""
    nearest = get_close_matches(value[:100].lower(), list(allowed), n=1, cutoff=0.5)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{hint}Allowed: {', '.join(allowed) or 'none'}."


def check_choice(what: str, value: str, allowed: Collection[str]) -> str:
    if value not in allowed:
        raise NotFoundError(f"Unknown {what} {value[:100]!r}. {describe_choices(value, allowed)}")
    return value


def check_range(what: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{what} must be from {low:,} to {high:,}, not {value:,}.")
