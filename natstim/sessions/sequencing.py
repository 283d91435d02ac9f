"""Which trial comes next, and at which level: a function of the stored session and its answers."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from natstim.adaptive import Adaptive, Procedure
from natstim.sessions.building import canonical_json
from natstim.sessions.scoring import is_correct
from natstim.sessions.textures import texture_digest
from natstim.v1.session_pb2 import Answer, Texture, Track, TrackProgress, Trial


class Sequencer:
    """Give `record` each trial that is over, in order. Doing so again restores it after a crash.

    The next trial is the first one after the last answered for which `is_due` holds.
    """

    def __init__(self, tracks: Iterable[Track] = ()) -> None:
        self._tracks = {track.number: track for track in tracks}
        self._rules = {
            number: Adaptive.model_validate_json(track.rule_json)
            for number, track in self._tracks.items()
        }
        self._procedures = {
            number: Procedure(rule, self._tracks[number].chance)
            for number, rule in self._rules.items()
        }
        self._owed = Counter[int]()
        self._progress: dict[int, TrackProgress] = {}

    def record(self, trial: Trial, answer: Answer) -> None:
        """`trial` is as `resolve` gave it."""
        self._owed[trial.cell] += answer.broken_fixation - trial.spare
        if trial.track and (correct := is_correct(trial, answer)) is not None:
            rule = self._rules[trial.track]
            level = rule.levels.index(json.loads(trial.factors_json)[rule.vary])
            self._procedures[trial.track].record(level, correct)
            self._progress.pop(trial.track, None)

    def is_due(self, trial: Trial) -> bool:
        return not trial.spare or self._owed[trial.cell] > 0

    def resolve(self, trial: Trial, textures: Sequence[Texture]) -> tuple[Trial, list[Texture]]:
        """The trial as it is to be shown. One that has its presentation comes back as it is."""
        if trial.HasField("presentation"):
            return trial, list(textures)
        index = self._procedures[trial.track].next_level()
        level = self._tracks[trial.track].levels[index]
        shown = Trial()
        shown.CopyFrom(trial)
        shown.presentation.CopyFrom(level.presentation)
        factors = json.loads(trial.factors_json) | {self._rules[trial.track].vary: level.value}
        shown.factors_json = canonical_json(factors)
        if trial.level_changes:
            textures = _at_level(textures, trial.level_changes, index)
            shown.texture_digests[:] = map(texture_digest, textures)
            shown.ClearField("level_changes")
        return shown, list(textures)

    def progress(self) -> list[TrackProgress]:
        for number in self._tracks.keys() - self._progress.keys():
            procedure = self._procedures[number]
            self._progress[number] = TrackProgress(
                number=number,
                setting=self._rules[number].vary,
                factors_json=self._tracks[number].factors_json,
                answered=procedure.answered,
                next_level=procedure.levels[procedure.next_level()],
                estimate=procedure.estimate(),
            )
        return [self._progress[number] for number in self._tracks]


def pack_level_changes(levels: Sequence[Sequence[Texture]]) -> bytes:
    """From one level of a morph to the next only a few tiles change, so this is small."""
    words = np.array(
        [np.frombuffer(b"".join(each.pixels for each in level), np.uint32) for level in levels]
    )
    return zlib.compress((words[1:] ^ words[:-1]).tobytes(), 1)


def _at_level(first: Sequence[Texture], changes: bytes, index: int) -> list[Texture]:
    if not index:
        return list(first)
    words = np.frombuffer(b"".join(texture.pixels for texture in first), np.uint32)
    needed = zlib.decompressobj().decompress(changes, index * words.nbytes)
    steps = np.frombuffer(needed, np.uint32).reshape(index, -1)
    ends = np.cumsum([texture.height * texture.width for texture in first])
    parts = np.split(words ^ np.bitwise_xor.reduce(steps), ends[:-1])
    return [
        Texture(height=texture.height, width=texture.width, pixels=part.tobytes())
        for texture, part in zip(first, parts, strict=True)
    ]
