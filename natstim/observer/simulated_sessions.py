"""A protocol's sessions with stimuli reduced to cues, so that many observers run in moments."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from natstim.common.arrays import Array
from natstim.experiment.phases import ATTENTION, TEST
from natstim.experiment.plan import PlannedTrial, plan_trials
from natstim.experiment.protocol import Cell, Protocol
from natstim.observer.cues import measure_cues
from natstim.observer.learning import Learners, Traits
from natstim.stimuli.request import NATURAL, REFERENCE, Request
from natstim.stimuli.stimulus import Stimulus

STIMULI = 200
"""Per cell."""
ORDERS = 24
"""Plans of a session. Each has its own order of models."""
OBSERVERS_PER_ORDER = 16
BATCH = 10
"""Stimuli measured at a time."""
SEEN_SETTINGS = ("morph", "contrast", "binary_white", "alternatives")
"""The settings that change a trial's pixels. The observer knows nothing of any other."""


class CellCues(NamedTuple):
    cues: Array
    """(stimuli, textures, cues)."""
    answers: Array
    """(stimuli,): the right options."""
    is_reference: Array
    """(stimuli, textures)."""


def as_seen(cell: Cell) -> Cell:
    """Cells that the observer cannot tell apart are one."""
    return cell._replace(levels=tuple(each for each in cell.levels if each[0] in SEEN_SETTINGS))


def tested_cells(protocol: Protocol) -> list[Cell]:
    """As the observer sees them, in the protocol's order. A track has one at each of its levels."""
    rule = protocol.adaptive
    tracked = [((rule.vary, level),) for level in rule.levels] if rule else [()]
    cells = (
        cell._replace(levels=cell.levels + level) for cell in protocol.cells() for level in tracked
    )
    return list(dict.fromkeys(map(as_seen, cells)))


def cell_cues(make: Callable[[Request], Stimulus], protocol: Protocol, cell: Cell) -> CellCues:
    task = protocol.task_for(cell)
    shown = task.textures
    # Where the textures share a set, the observer does not care which place the natural one has.
    answers = np.arange(STIMULI) % (1 if task.shares_set else task.count)
    requests = [
        replace(
            task.request(cell.model, cell.condition, seed, answer), contrast=task.design.contrast
        )
        for seed, answer in enumerate(answers.tolist())
    ]
    cues = [
        measure_cues(np.array([make(each).textures[:shown] for each in requests[at : at + BATCH]]))
        for at in range(0, STIMULI, BATCH)
    ]
    is_reference = [
        [kind == REFERENCE for kind in each.kinds[:shown]] or np.arange(shown) == 0
        for each in requests
    ]
    return CellCues(np.concatenate(cues), answers, np.array(is_reference))


class Sessions:
    """Training and test trials in the order that `natstim run` gives them.

    Catch, attention and spare trials are left out, and a track takes its levels in turn. All the
    trials must have the same number of alternatives.
    """

    def __init__(self, protocol: Protocol) -> None:
        protocol = protocol.model_copy(update={"catch_trials": 0})
        rule, turns = protocol.adaptive, count()

        def cell_of(trial: PlannedTrial) -> Cell:
            levels = trial.cell.levels
            if rule and trial.adaptive:
                levels += ((rule.vary, rule.levels[next(turns) % len(rule.levels)]),)
            return as_seen(trial.cell._replace(levels=levels))

        numbers: dict[Cell, int] = {}
        orders = []
        for seed in range(ORDERS):
            plan = [
                trial
                for trial in plan_trials(protocol, seed)
                if not (trial.spare or trial.phase == ATTENTION or trial.model == NATURAL)
            ]
            orders.append([numbers.setdefault(cell_of(trial), len(numbers)) for trial in plan])
        self.cells = list(numbers)
        """Those of the training too."""
        self._order = np.repeat(np.transpose(orders), OBSERVERS_PER_ORDER, axis=1)
        self._is_test = [trial.phase == TEST for trial in plan]
        self._judgement, self._feedback = plan[0].task.judgement, protocol.feedback

    def run(self, cues: Mapping[Cell, CellCues], traits: Traits) -> dict[Cell, Array]:
        """For each tested cell, the share of correct answers to each of its stimuli."""
        rng = np.random.default_rng(0)
        bank = np.array([cues[cell].cues for cell in self.cells])
        answers = np.array([cues[cell].answers for cell in self.cells])
        sizes = np.array([cell.patch_size for cell in self.cells])
        shown, correct = np.zeros((2, *answers.shape))
        observers = np.arange(self._order.shape[1])
        learners = Learners(len(observers), traits, rng)
        # Each observer goes round a cell's stimuli from a place of its own, so meets none twice
        # unless the cell has more trials than stimuli.
        places = rng.integers(STIMULI, size=(len(observers), len(bank)))
        for cells, is_test in zip(self._order, self._is_test, strict=True):
            places[observers, cells] += 1
            stimuli = cells, places[observers, cells] % STIMULI
            choices = learners.choose(bank[stimuli], self._judgement, sizes[cells])
            if self._feedback == "always" or (self._feedback == "training" and not is_test):
                learners.learn(answers[stimuli])
            if is_test:
                np.add.at(shown, stimuli, 1.0)
                np.add.at(correct, stimuli, (choices == answers[stimuli]).astype(float))
        return {
            cell: right[times > 0] / times[times > 0]
            for cell, right, times in zip(self.cells, correct, shown, strict=True)
            if times.any()
        }
