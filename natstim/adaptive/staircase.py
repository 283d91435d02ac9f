"""Transformed up-down staircases (Levitt 1971)."""

import numpy as np

from natstim.common.arrays import Array

REVERSALS_IGNORED = 2
"""The first ones depend on where the staircase began."""


class Staircase:
    """One level harder after `down` correct answers in a row, and easier after `up` errors.

    Parameters
    ----------
    positions : array of shape (levels,)
        Where each level lies on an axis on which higher is easier.
    down, up : int
        With `up` = 1, the staircase settles where the share correct is 0.5 ** (1 / `down`).
    """

    def __init__(self, positions: Array, down: int, up: int) -> None:
        self._positions = positions
        self._by_ease = np.argsort(positions).tolist()
        self._needed = {True: down, False: up}
        self._level: int = self._by_ease[-1]
        self._run = (True, 0)
        self._direction = 0
        self._reversals = 0
        self._sum_at_reversals = 0.0

    def next_level(self) -> int:
        return self._level

    def record(self, level: int, correct: bool) -> None:
        length = 1 + (self._run[1] if self._run[0] == correct else 0)
        self._run = correct, length % self._needed[correct]
        if length < self._needed[correct]:
            return
        direction = -1 if correct else 1
        if direction == -self._direction:
            self._reversals += 1
            if self._reversals > REVERSALS_IGNORED:
                self._sum_at_reversals += float(self._positions[level])
        self._direction = direction
        rank = self._by_ease.index(level) + direction
        self._level = self._by_ease[min(max(rank, 0), len(self._by_ease) - 1)]

    def estimate(self) -> float | None:
        """The mean position at the reversals; None until there are two that count."""
        counted = self._reversals - REVERSALS_IGNORED
        return self._sum_at_reversals / counted if counted >= 2 else None
