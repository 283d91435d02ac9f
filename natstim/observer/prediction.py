"""What people are expected to do in a protocol, cell by cell."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from natstim.common.arrays import Array
from natstim.common.progress import Progress, silent
from natstim.errors import InputError
from natstim.experiment.protocol import Cell, Protocol
from natstim.observer.cues import CUES
from natstim.observer.learning import FITTED
from natstim.observer.power import observers_needed
from natstim.observer.simulated_sessions import CellCues, Sessions, as_seen, cell_cues, tested_cells
from natstim.stimuli.generator import Generator
from natstim.stimuli.request import Request
from natstim.stimuli.stimulus import Stimulus

MAX_CELLS = 1000
CLEAR = 3.0
"""A difference counts if it is this many standard errors."""
WEAKEST_CUE = 0.1
"""Smaller differences in a cue are lost in the observer's noise."""
CUES_NAMED = 3


@dataclass(frozen=True)
class Score:
    percent_correct: float
    standard_error: float
    """Of the simulation, in points. It leaves out the observer's own error as a model of people."""
    above_chance: bool
    cues: tuple[str, ...]
    """How the reference texture differs, strongest first: "more oriented edges"."""


@dataclass(frozen=True)
class Prediction:
    cell: Cell
    """Its levels are only those that the observer can see."""
    score: Score
    observers_needed: int | None
    """None in an adaptive protocol, or where the prediction cannot be told from chance."""


def predict(
    protocol: Protocol, generator: Generator, progress: Progress = silent
) -> list[Prediction]:
    """One prediction per cell, in the protocol's order. The same inputs give the same result."""
    if protocol.stimuli:
        raise InputError(
            "The simulated observer predicts models' textures, not a table's pictures."
        )
    protocol = protocol.check_names(lambda requests: list(map(generator.check, requests)))
    tested = tested_cells(protocol)
    if len(tested) > MAX_CELLS:
        raise InputError(f"A prediction may have {MAX_CELLS:,} cells, not {len(tested):,}.")
    for model, size in dict.fromkeys(cell[:2] for cell in tested):
        for name in protocol.request(model, size, tested[0].condition).model_names:
            generator.model(name, size, protocol.corpus, progress)
    scores = simulate(protocol, lambda request: generator.generate(request, progress), progress)
    merged = Counter(map(as_seen, protocol.cells()))
    predictions = []
    for cell in filter(scores.__contains__, tested):
        score, needed = scores[cell], None
        if score.above_chance and not protocol.adaptive:
            chance, trials = 1 / protocol.task_for(cell).count, protocol.repeats * merged[cell]
            needed = observers_needed(score.percent_correct / 100, chance, trials)
        predictions.append(Prediction(cell, score, needed))
    return predictions


def simulate(
    protocol: Protocol, make: Callable[[Request], Stimulus], progress: Progress = silent
) -> dict[Cell, Score]:
    """The score of each tested cell, with stimuli from `make`."""
    scores = {}
    for part in _by_alternatives(protocol):
        sessions, cues = Sessions(part), {}
        for done, cell in enumerate(sessions.cells):
            progress("Looking at stimuli", done / len(sessions.cells))
            cues[cell] = cell_cues(make, part, cell)
        for cell, shares in sessions.run(cues, FITTED).items():
            mean, error = float(shares.mean()), float(_standard_error(shares))
            above_chance = mean - 1 / part.task_for(cell).count > CLEAR * error
            scores[cell] = Score(100 * mean, 100 * error, above_chance, _giveaways(cues[cell]))
    return scores


def _by_alternatives(protocol: Protocol) -> Iterator[Protocol]:
    """Each number of alternatives is simulated as a session of its own."""
    if "alternatives" not in protocol.vary:
        yield protocol
    for level in protocol.vary.get("alternatives", ()):
        yield protocol.model_copy(update={"vary": protocol.vary | {"alternatives": (level,)}})


def _giveaways(measured: CellCues) -> tuple[str, ...]:
    cues, _, is_reference = measured
    if cues.shape[1] == 1:
        # Lone textures are of each kind in turn.
        cues, is_reference = cues.reshape(-1, 2, len(CUES)), is_reference.reshape(-1, 2)
    mask = is_reference[..., None]
    differences = FITTED.gains * (cues.mean(axis=1, where=mask) - cues.mean(axis=1, where=~mask))
    means = differences.mean(axis=0)
    counts = np.abs(means) > np.maximum(CLEAR * _standard_error(differences), WEAKEST_CUE)
    strongest = [cue for cue in np.argsort(-np.abs(means))[:CUES_NAMED] if counts[cue]]
    return tuple(f"{'more' if means[cue] > 0 else 'less'} {CUES[cue]}" for cue in strongest)


def _standard_error(values: Array) -> Array:
    error: Array = values.std(axis=0) / np.sqrt(len(values))
    return error
