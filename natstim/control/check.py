"""The rig's self-test: its services and disk, and then all that the display can test."""

from collections.abc import Iterator

from natstim.control.rig import Rig
from natstim.errors import NatstimError, check_range
from natstim.v1.display_pb2 import OUTCOME_FAIL, OUTCOME_PASS, Finding

SESSION_BYTES = 200 * 2**20
"""More than the longest built-in session takes."""


def check_rig(rig: Rig, pattern_seconds: float = 8) -> Iterator[Finding]:
    """Test the whole rig, and give each finding as soon as it is made.

    Parameters
    ----------
    rig : Rig
        The rig to test. Its services need not be running.
    pattern_seconds : float
        How long the display shows its test pattern, from 0 to 600.

    Yields
    ------
    Finding
        The `part` tested, its `outcome` (pass, note or fail), and a `detail` with any remedy.

    Examples
    --------
    >>> with natstim.Rig() as rig:
    ...     findings = list(check_rig(rig, pattern_seconds=0))
    """
    check_range("The pattern's seconds", pattern_seconds, 0, 600)
    faults = rig.health()
    for service, fault in faults.items():
        yield _finding(service, not fault, fault or f"Answers at {rig.address.of(service)}.")
    try:
        if not faults["logger"]:
            storage = rig.logger.storage()
            free, needed = storage.free_bytes, storage.reserve_bytes + SESSION_BYTES
            advice = "" if free >= needed else f" Make room: a session wants {needed / 1e9:.2f} GB."
            yield _finding("disk", not advice, f"{free / 1e9:,.2f} GB free.{advice}")
        if not faults["display"]:
            yield from rig.display.self_test(pattern_seconds)
    except NatstimError as error:
        yield _finding("self-test", False, str(error))


def _finding(part: str, passed: bool, detail: str) -> Finding:
    return Finding(part=part, outcome=OUTCOME_PASS if passed else OUTCOME_FAIL, detail=detail)
