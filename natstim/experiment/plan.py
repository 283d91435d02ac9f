"""From a protocol and a seed to the list of a session's trials."""

import math
import random
import secrets
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from natstim.common.arrays import MAX_SEED, check_whole
from natstim.experiment.counterbalancing import balanced_latin_square
from natstim.experiment.phases import ATTENTION, TEST, TRAINING
from natstim.experiment.picture_table import PictureTable, Row
from natstim.experiment.protocol import PICTURES, Cell, Levels, Protocol
from natstim.experiment.tasks import Task
from natstim.experiment.wording import fill
from natstim.stimuli.request import NATURAL, UNPERTURBED, Request

# What `estimate_seconds` assumes of an observer.
SECONDS_TO_PRESS = 0.5
SECONDS_TO_DECIDE = 2.0
SECONDS_PER_MESSAGE = 30.0
ERROR_RATE = 0.25

SPARE_SHARE, FEWEST_SPARES = 0.5, 2
"""Under fixation control: the spare trials of a cell, as a share of its trials."""

_SEED_LIMIT = 10**11
"""Spreadsheets show and save longer numbers rounded."""


@dataclass(frozen=True)
class PlannedTrial:
    phase: str
    cell: Cell
    task: Task = field(compare=False)
    """With the cell's settings. In an adaptive track, the track's own is not yet set."""
    answer: int | None
    """The right option."""
    seed: int
    set_seed: int = 0
    row: Row | None = None
    """The pictures, if they are a table's."""
    adaptive: bool = False
    spare: bool = False
    number: int = 0
    message: str = ""

    @property
    def model(self) -> str:
        return self.cell.model

    @property
    def patch_size(self) -> int:
        return self.cell.patch_size

    @property
    def condition(self) -> str:
        return self.cell.condition

    @property
    def request(self) -> Request:
        """What stimgen is asked for, unless the pictures are a table's."""
        request = self.task.request(self.model, self.condition, self.seed, self.answer)
        return replace(request, set_seed=self.set_seed)

    @property
    def jitter_ms(self) -> float:
        most = self.task.design.timing.jitter_ms
        return most and random.Random(f"jitter {self.seed}").uniform(0, most)

    @property
    def group(self) -> tuple[str, Cell, int]:
        """Trials that share it differ in their textures alone."""
        return self.phase, self.cell, self.row.line if self.row else 0


def fresh_seed() -> int:
    return secrets.randbelow(_SEED_LIMIT)


def plan_trials(
    protocol: Protocol, seed: int, block_order: int | None = None
) -> list[PlannedTrial]:
    """`block_order` is the row of the Latin square for counterbalanced conditions.

    A study gives it. Otherwise it follows from the seed.
    """
    check_whole("The seed", seed, 0, MAX_SEED)
    planner = _Planner(protocol, random.Random(seed))
    blocks = _blocks(protocol, seed if block_order is None else block_order)
    text, every = protocol.text, protocol.order.break_every
    trials: list[PlannedTrial] = []
    messages: dict[int, str] = {}
    breaks: set[int] = set()
    for block, conditions in enumerate(blocks):
        if protocol.table:
            training, test = planner.rows(protocol.table)
        else:
            catch_trials, attention_trials = (
                len(range(block, count, len(blocks)))
                for count in (protocol.catch_trials, protocol.attention.trials)
            )
            training = planner.training(conditions)
            test = planner.test(conditions, catch_trials, attention_trials)
        first, test_begins = len(trials), len(trials) + len(training := planner.completed(training))
        trials += training + planner.completed(test)
        if every:
            breaks.update(range(test_begins + every, test_begins + len(test), every))
        messages[test_begins] = text.test_begins
        own = trials[0].task.instructions if text.instructions is None else text.instructions
        messages[first] = text.next_condition if block else own

    total, done = sum(not trial.spare for trial in trials), 0
    for at, trial in enumerate(trials):
        if at in breaks:
            progress = fill(text.progress, done=done, total=total, percent=100 * done // total)
            messages[at] = f"{text.rest}\n\n{progress}".strip()
        trials[at] = replace(trial, number=at + 1, message=messages.get(at, ""))
        done += not trial.spare
    return trials


def _blocks(protocol: Protocol, row: int) -> list[Sequence[str]]:
    conditions = protocol.conditions
    if protocol.order.conditions == "interleaved":
        return [conditions]
    if protocol.order.conditions == "blocked":
        return [[condition] for condition in conditions]
    square = balanced_latin_square(len(conditions))
    return [[conditions[at]] for at in square[row % len(square)]]


class _Planner:
    """Options that are off draw no random numbers, so they leave a seed's trials as they are."""

    def __init__(self, protocol: Protocol, rng: random.Random) -> None:
        self._protocol, self._rng = protocol, rng
        self._task_for = cache(protocol.task_for)
        self._seeds: set[int] = set()
        sizes = sorted({size for model in protocol.models for size in protocol.sizes_of(model)})
        self._test_sets = {size: self._new_seeds(protocol.repeats) for size in sizes}
        rule = protocol.adaptive
        self._easiest: Levels = ((rule.vary, rule.easiest),) if rule else ()

    def training(self, conditions: Sequence[str]) -> list[PlannedTrial]:
        settings = self._protocol.training
        sets = self._new_seeds(settings.trials_per_model)
        kinds = [
            (condition, levels + self._easiest)
            for levels in self._protocol.combinations()
            for condition in conditions
        ]
        trials = [
            trial
            for model in self._shuffled(self._protocol.models)
            for trial in self._shuffled(
                [
                    self._trial(TRAINING, Cell(model, settings.patch_size, *kind), one)
                    for at, one in enumerate(sets)
                    for kind in [kinds[at % len(kinds)]]
                ]
            )
        ]
        return trials if self._protocol.order.models == "blocked" else self._shuffled(trials)

    def test(
        self, conditions: Sequence[str], catch_trials: int, attention_trials: int
    ) -> list[PlannedTrial]:
        protocol, length = self._protocol, self._protocol.order.run_length
        combinations, adaptive = protocol.combinations(), bool(protocol.adaptive)
        waiting = {
            (model, size): self._shuffled(
                [
                    self._trial(TEST, Cell(model, size, condition, levels), one, adaptive)
                    for condition in conditions
                    for levels in combinations
                    for one in self._test_sets[size]
                ]
            )
            for model in protocol.models
            for size in protocol.sizes_of(model)
        }
        trials = [
            trial
            for start in range(0, protocol.repeats * len(conditions) * len(combinations), length)
            for model in self._shuffled(protocol.models)
            for size in protocol.sizes_of(model)
            for trial in waiting[model, size][start : start + length]
        ]
        if protocol.order.models == "interleaved":
            trials = self._shuffled(trials)

        before: dict[int, list[PlannedTrial]] = defaultdict(list)
        for at in sorted(self._rng.choices(range(len(trials)), k=catch_trials), reverse=True):
            # A catch trial looks like the trial after it, so that nothing marks it out.
            cell = trials[at].cell
            cell = cell._replace(model=NATURAL, levels=cell.levels + self._easiest)
            before[at].insert(0, self._trial(TEST, cell, self._new_seed()))
        for part in range(attention_trials):
            # One in each equal part, so that a lapse anywhere in the session shows.
            at = int((part + self._rng.random()) * len(trials) / attention_trials)
            cell = protocol.attention_cell()
            before[at].append(self._trial(ATTENTION, cell, self._new_seed()))
        return [each for at, trial in enumerate(trials) for each in (*before.get(at, ()), trial)]

    def rows(self, table: PictureTable) -> tuple[list[PlannedTrial], list[PlannedTrial]]:
        """A table's training trials, and its others."""
        protocol, combinations = self._protocol, self._protocol.combinations()

        def trials(rows: Sequence[Row], repeats: int) -> list[PlannedTrial]:
            listed = [
                self._row_trial(row, levels)
                for _ in range(repeats)
                for row in rows
                for levels in combinations
            ]
            return listed if protocol.order.rows == "listed" else self._shuffled(listed)

        training = trials([row for row in table.rows if row.phase == TRAINING], 1)
        others = [row for row in table.rows if row.phase != TRAINING]
        if not protocol.adaptive:
            return training, trials(others, protocol.repeats)
        # Rows that set other timings or layouts are tracks of their own. Each track goes through
        # its rows as often as its length needs.
        kinds = Counter(row.levels for row in others if row.phase == TEST)
        lengths = Counter[Cell]()
        test, rounds = [], 0
        while any(row.phase == TEST for row in others):
            for trial in trials(others, 1):
                lengths[trial.cell] += trial.adaptive
                if lengths[trial.cell] <= protocol.repeats or not trial.adaptive:
                    test.append(trial)
            rounds += 1
            others = [
                row
                for row in others
                if row.phase != TEST or rounds * kinds[row.levels] < protocol.repeats
            ]
        return training, test

    def completed(self, trials: list[PlannedTrial]) -> list[PlannedTrial]:
        """With sides balanced and spares added, if the protocol asks for them."""
        groups: dict[object, list[int]] = defaultdict(list)
        for at, trial in enumerate(trials):
            groups[trial.group].append(at)
        trials, spares = list(trials), []
        for members in groups.values():
            first = trials[members[0]]
            if self._protocol.order.sides == "balanced" and not first.row:
                options = self._shuffled(range(first.task.count))
                answers = self._shuffled([options[at % len(options)] for at in range(len(members))])
                for at, answer in zip(members, answers, strict=True):
                    trials[at] = replace(trials[at], answer=answer)
            if first.task.design.fixation.window_deg:
                count = max(FEWEST_SPARES, math.ceil(SPARE_SHARE * len(members)))
                spares += [self._spare(first) for _ in range(count)]
        return trials + self._shuffled(spares)

    def _spare(self, like: PlannedTrial) -> PlannedTrial:
        if like.row:
            return replace(like, seed=self._new_seed(), spare=True)
        fresh = self._trial(like.phase, like.cell, self._new_seed(), like.adaptive)
        return replace(fresh, spare=True)

    def _trial(self, phase: str, cell: Cell, set_seed: int, adaptive: bool = False) -> PlannedTrial:
        task, seed = self._task_for(cell), self._new_seed()
        answer = self._rng.randrange(task.count)
        return PlannedTrial(phase, cell, task, answer, seed, set_seed, adaptive=adaptive)

    def _row_trial(self, row: Row, levels: Levels) -> PlannedTrial:
        adaptive = bool(self._protocol.adaptive) and row.phase == TEST
        levels += row.levels + (() if adaptive else self._easiest)
        cell, seed = Cell(PICTURES, 0, UNPERTURBED, levels), self._new_seed()
        task = self._task_for(cell)
        return PlannedTrial(row.phase, cell, task, row.answer, seed, row=row, adaptive=adaptive)

    def _new_seeds(self, count: int) -> list[int]:
        return [self._new_seed() for _ in range(count)]

    def _new_seed(self) -> int:
        while (seed := self._rng.randrange(_SEED_LIMIT)) in self._seeds:
            pass
        self._seeds.add(seed)
        return seed

    def _shuffled[Item](self, items: Sequence[Item]) -> list[Item]:
        return self._rng.sample(items, len(items))


def estimate_seconds(protocol: Protocol, trials: Sequence[PlannedTrial]) -> float:
    """How long a session takes. A track counts at its middle level, and spares do not count."""
    rule = protocol.adaptive
    middle: Levels = ((rule.vary, rule.levels[len(rule.levels) // 2]),) if rule else ()

    @cache
    def seconds(phase: str, cell: Cell, adaptive: bool) -> float:
        task = protocol.task_for(cell._replace(levels=cell.levels + middle * adaptive))
        presentation, total_ms = task.presentation(phase), task.design.timing.jitter_ms / 2
        for step in presentation.steps:
            if step.duration_ms is not None:
                total_ms += step.duration_ms + 2 * step.ramp_ms
            else:
                total_ms += 1000 * (SECONDS_TO_DECIDE if step.items else SECONDS_TO_PRESS)
        if presentation.feedback and (repeat := presentation.feedback.repeat):
            total_ms += ERROR_RATE * (repeat.duration_ms or 0)
        return total_ms / 1000

    return sum(
        seconds(trial.phase, trial.cell, trial.adaptive) + SECONDS_PER_MESSAGE * bool(trial.message)
        for trial in trials
        if not trial.spare
    )
