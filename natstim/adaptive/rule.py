"""A protocol's `adaptive` table, and the procedure that it describes."""

import math
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from natstim.adaptive.quest_plus import QuestPlus
from natstim.adaptive.staircase import Staircase
from natstim.common.settings import AnyCase, Settings
from natstim.errors import InputError

MAX_LEVELS = 100
MAX_TRIALS = 100_000

_Run = Annotated[int, Field(ge=1, le=10, strict=True)]


def _rising(levels: tuple[float, ...]) -> tuple[float, ...]:
    if not 2 <= len(set(levels)) <= MAX_LEVELS:
        raise InputError(f"List 2 to {MAX_LEVELS} different levels, not {len(set(levels))}.")
    return tuple(sorted(set(levels)))


class Adaptive(Settings):
    """Lets the answers choose one setting, in a track for each cell."""

    vary: Annotated[str, AnyCase]
    """The setting, named without its table."""
    method: Annotated[Literal["quest+", "staircase"], AnyCase] = "quest+"
    levels: Annotated[tuple[Annotated[float, Field(strict=True)], ...], AfterValidator(_rising)]
    """The values to choose from."""
    trials: Annotated[int, Field(ge=1, le=MAX_TRIALS, strict=True)] = 60
    """In each track."""
    easier: Annotated[Literal["higher", "lower"], AnyCase] = "higher"
    """Which way the task gets easier. For eccentricity, masks and gaps the default is lower."""
    down: _Run = 3
    """In a staircase: the correct answers in a row that make it harder."""
    up: _Run = 1
    """In a staircase: the errors in a row that make it easier."""

    @property
    def logarithmic(self) -> bool:
        return self.levels[0] > 0

    @property
    def easiest(self) -> float:
        return self.levels[-1 if self.easier == "higher" else 0]


@lru_cache(16)
def _quest_plus(positions: tuple[float, ...], chance: float) -> QuestPlus:
    """Its tables take up to 9 MB, and a session may have thousands of tracks that are alike."""
    return QuestPlus.over(np.array(positions), chance)


class Procedure:
    """One track, in the units of its setting.

    Parameters
    ----------
    rule : Adaptive
    chance : float
        The share correct of an observer who guesses.

    Examples
    --------
    >>> rule = Adaptive(vary="morph", method="staircase", levels=(0.5, 1.0), down=1)
    >>> track = Procedure(rule, chance=0.5)
    >>> track.record(track.next_level(), correct=True)
    >>> track.levels[track.next_level()]
    0.5
    """

    def __init__(self, rule: Adaptive, chance: float) -> None:
        self.levels, self.answered = rule.levels, 0
        self._logarithmic = rule.logarithmic
        self._sign = 1 if rule.easier == "higher" else -1
        positions = self._sign * (
            np.log(rule.levels) if rule.logarithmic else np.array(rule.levels)
        )
        self._lowest, self._highest = positions.min(), positions.max()
        self._method = (
            _quest_plus(tuple(positions), chance).fresh()
            if rule.method == "quest+"
            else Staircase(positions, rule.down, rule.up)
        )

    def next_level(self) -> int:
        """Choose the next trial's level, as an index of `levels`."""
        return self._method.next_level()

    def record(self, level: int, correct: bool) -> None:
        """Take in one answer.

        Parameters
        ----------
        level : int
            The index in `levels` of the level that was shown.
        correct : bool
        """
        self.answered += 1
        self._method.record(level, correct)

    def estimate(self) -> float | None:
        """Estimate the threshold from the answers so far.

        Returns
        -------
        float or None
            In the setting's unit. None if there is no estimate within the levels.
        """
        position = self._method.estimate()
        if position is None or not self._lowest <= position <= self._highest:
            return None
        return math.exp(self._sign * position) if self._logarithmic else self._sign * position
