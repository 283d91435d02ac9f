"""How far a session has come and which trial is due, worked out from its trials and answers."""

import json
import sqlite3
from collections import OrderedDict, defaultdict, deque
from functools import lru_cache

from natstim.errors import StateError
from natstim.sessions.scoring import is_correct
from natstim.sessions.sequencing import Sequencer
from natstim.v1.session_pb2 import Answer, SessionSummary, Track, Trial
from natstim_logger import rows

SESSIONS_IN_MEMORY = 8


class SessionProgress:
    """Reads the whole session once. After that, a trial costs the same however many came before."""

    def __init__(self, connection: sqlite3.Connection, key: int) -> None:
        self.key = key
        query = "SELECT message FROM tracks WHERE session = ? ORDER BY number"
        tracks = [Track.FromString(message) for (message,) in connection.execute(query, (key,))]
        self.sequencer = Sequencer(tracks)
        self.counts = SessionSummary()
        self.stored = 0
        """How many trials the session has, with all its spares."""
        self._due = 1
        self._factor_names = {track.setting for track in self.sequencer.progress()}
        self._uncalled_spares: dict[int, deque[int]] = defaultdict(deque)
        query = "SELECT message FROM trials WHERE session = ? ORDER BY number"
        for (message,) in connection.execute(query, (key,)):
            self.add(Trial.FromString(message))
        for message, *answer_row in connection.execute(
            "SELECT trials.message, answers.* FROM answers JOIN trials"
            " ON (trials.session, number) = (answers.session, trial)"
            " WHERE answers.session = ? ORDER BY trial",
            (key,),
        ):
            trial = Trial.FromString(message)
            # A damaged answer would change every later level of its track.
            if trial.track and not rows.is_intact(answer_row):
                raise StateError(
                    f"The answer to trial {trial.number} is damaged. Run `natstim verify`."
                )
            self.record(trial, Answer.FromString(answer_row[-2]))

    def add(self, trial: Trial) -> None:
        self.stored = trial.number
        self._factor_names.update(_names_in(trial.factors_json))
        if trial.spare:
            self._uncalled_spares[trial.cell].append(trial.number)
        else:
            self.counts.trials += 1

    def record(self, trial: Trial, answer: Answer) -> None:
        self.sequencer.record(trial, answer)
        self._due, counts = trial.number + 1, self.counts
        counts.answered += 1
        counts.dropped_frames += answer.dropped_frames
        if answer.broken_fixation:
            counts.broken_fixations += 1
            spares = self._uncalled_spares[trial.cell]
            while spares and spares[0] <= trial.number:
                spares.popleft()
            if spares:
                spares.popleft()
                counts.trials += 1
        if (correct := is_correct(trial, answer)) is not None:
            tally = next((each for each in counts.tallies if each.phase == trial.phase), None)
            tally = tally or counts.tallies.add(phase=trial.phase)
            tally.answered += 1
            tally.correct += correct

    def due(self, connection: sqlite3.Connection) -> Trial | None:
        """The trial to show next, as it is stored. None if the session is finished."""
        while self._due <= self.stored:
            if self.sequencer.is_due(trial := rows.load_trial(connection, self.key, self._due)):
                return trial
            self._due += 1
        return None

    def save(self, connection: sqlite3.Connection) -> None:
        counts = self.counts
        counts.finished = counts.answered >= counts.trials
        counts.factor_names[:] = sorted(self._factor_names)
        del counts.tracks[:]
        counts.tracks.extend(self.sequencer.progress())
        rows.insert(connection, "progress", self.key, counts.SerializeToString(), replace=True)


class ProgressCache:
    """The sessions used last. Clear it whenever the database may differ from what it was told."""

    def __init__(self) -> None:
        self._sessions: OrderedDict[int, SessionProgress] = OrderedDict()

    def of(self, connection: sqlite3.Connection, key: int) -> SessionProgress:
        if key not in self._sessions:
            self._sessions[key] = SessionProgress(connection, key)
            if len(self._sessions) > SESSIONS_IN_MEMORY:
                self._sessions.popitem(last=False)
        self._sessions.move_to_end(key)
        return self._sessions[key]

    def clear(self) -> None:
        self._sessions.clear()


@lru_cache(1024)
def _names_in(factors_json: str) -> tuple[str, ...]:
    return tuple(json.loads(factors_json))
