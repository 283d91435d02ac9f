"""Who made the call under way, and how much of a service each caller may hold."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from natstim.errors import UnavailableError


@dataclass(frozen=True)
class Caller:
    name: str
    """Of its token."""
    is_guest: bool = False
    """Whether it may call stimgen only."""


OWNER = Caller("this-rig")
"""The account that runs the rig."""
GUEST = Caller("callers with no token", is_guest=True)

current_caller = ContextVar("current_caller", default=OWNER)


def caller() -> Caller:
    """Who made the call that this thread is answering. Outside a call, the owner."""
    return current_caller.get()


class Shares:
    """Each caller may hold `share` of something, and all guests together half as much again."""

    def __init__(self, share: int, what: str) -> None:
        self._share, self._what = share, what
        self._held: Counter[Caller] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def holding(self, amount: int = 1) -> Iterator[None]:
        """Refuses and does not wait, since a waiting call would hold its request all the same."""
        who = caller()
        with self._lock:
            self._check(who.name, self._held[who], self._share, amount)
            if who.is_guest:
                by_guests = sum(held for each, held in self._held.items() if each.is_guest)
                self._check("all guests", by_guests, self._share * 3 // 2, amount)
            self._held[who] += amount
        try:
            yield
        finally:
            with self._lock:
                self._held[who] -= amount

    def _check(self, whose: str, held: int, limit: int, amount: int) -> None:
        if held + amount > limit:
            raise UnavailableError(
                f"The share of {whose} has {held:,} of {limit:,} {self._what} in use, "
                f"and this call needs {amount:,}. Try later."
            )
