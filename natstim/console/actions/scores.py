"""How the observer is doing: accuracy by a factor, and the course of each adaptive track."""

import json
import threading
from collections import defaultdict
from typing import NamedTuple

from natstim.console.views import View
from natstim.control.rig import Rig
from natstim.experiment.design import Factors
from natstim.sessions.scoring import is_correct
from natstim.v1.session_pb2 import TrackProgress


class _Scored(NamedTuple):
    phase: str
    track: int
    factors: Factors
    correct: bool


class Scores:
    """Keeps the answers of one session, so that the logger is asked only for the new ones."""

    def __init__(self, rig: Rig) -> None:
        self._logger = rig.logger
        self._lock = threading.Lock()
        self._forget("")

    def scores(self, session: str, factor: str) -> View:
        with self._lock:
            summary = self._logger.session(session)
            # A restored backup may have fewer answers.
            if session != self._session or summary.answered < self._read:
                self._forget(session)
            self._read_new()
            return {
                "session": session,
                "factor": factor,
                "levels": self._by_level(factor),
                "tracks": [self._course(track) for track in summary.tracks],
            }

    def _forget(self, session: str) -> None:
        self._session, self._last_trial, self._read = session, 0, 0
        self._scored: list[_Scored] = []

    def _read_new(self) -> None:
        for record in self._logger.trials(
            self._session, after=self._last_trial, answered_only=True
        ):
            trial = record.trial
            self._last_trial, self._read = trial.number, self._read + 1
            if (correct := is_correct(trial, record.answer)) is not None:
                factors = json.loads(trial.factors_json or "{}")
                self._scored.append(_Scored(trial.phase, trial.track, factors, correct))

    def _by_level(self, factor: str) -> list[View]:
        """Numbers come first, rising. A trial without the factor has the level ""."""
        answers: dict[str | float, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
        for each in self._scored:
            answers[each.factors.get(factor, "")][each.phase].append(each.correct)
        return [
            {
                "level": level,
                "phases": {
                    phase: {"scored": len(its), "correct": sum(its)}
                    for phase, its in answers[level].items()
                },
            }
            for level in sorted(answers, key=lambda level: (isinstance(level, str), level))
        ]

    def _course(self, track: TrackProgress) -> View:
        its = [each for each in self._scored if each.track == track.number]
        return {
            "setting": track.setting,
            "factors": json.loads(track.factors_json),
            "levels": [each.factors[track.setting] for each in its],
            "correct": [each.correct for each in its],
            "estimate": track.estimate if track.HasField("estimate") else None,
        }
