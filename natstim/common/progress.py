"""How long jobs report on themselves."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with what is being done and the share of it that is complete, from 0 to 1."""


def silent(stage: str, fraction: float) -> None:
    """The default listener."""
