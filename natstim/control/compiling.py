"""From a protocol's plan to the messages that the logger stores and the display checks."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from natstim.adaptive import Adaptive
from natstim.control.factors import own_factors
from natstim.control.trials import StoredTrial
from natstim.experiment import markers
from natstim.experiment.design import Factors
from natstim.experiment.phases import ATTENTION, TEST, TRAINING
from natstim.experiment.plan import PlannedTrial
from natstim.experiment.protocol import Cell, Protocol
from natstim.experiment.tasks import Task
from natstim.sessions.building import (
    MASK,
    blank_trial,
    canonical_json,
    masks_for,
    pack_presentation,
)
from natstim.sessions.sequencing import pack_level_changes
from natstim.stimuli.request import NATURAL
from natstim.v1 import session_pb2 as pb
from natstim.v1.display_pb2 import TextureSize, TrialShape

Size = tuple[int, int]


class Compiler:
    """Works out what the trials of a cell share once, and then each trial's own part."""

    def __init__(
        self, protocol: Protocol, plan: Sequence[PlannedTrial], rules: Mapping[int, Adaptive] = {}
    ) -> None:
        """`rules` take the place of the protocol's `adaptive` table at these patch sizes."""
        self._protocol, self._rules = protocol, rules
        self._examples = {trial.group: trial for trial in reversed(plan)}
        self._level_tasks: dict[Cell, list[Task]] = {}
        self._blanks: dict[object, pb.Trial] = {}

    def tasks_of(self, trial: PlannedTrial) -> list[Task]:
        """The trial's task at each level that it may take."""
        if not (trial.adaptive and (rule := self._rule(trial.cell))):
            return [trial.task]
        if (cell := trial.cell) not in self._level_tasks:
            self._level_tasks[cell] = [
                self._protocol.task_for(cell._replace(levels=(*cell.levels, (rule.vary, level))))
                for level in rule.levels
            ]
        return self._level_tasks[cell]

    def _rule(self, cell: Cell) -> Adaptive | None:
        return self._rules.get(cell.patch_size, self._protocol.adaptive)

    def is_masked(self, trial: PlannedTrial) -> bool:
        return any(task.design.timing.mask_ms for task in self.tasks_of(trial))

    def tracks(self) -> list[pb.Track]:
        examples = {trial.cell: trial for trial in self._examples.values() if trial.adaptive}
        return [
            pb.Track(
                number=number,
                factors_json=canonical_json(self._protocol.factors(cell)),
                rule_json=rule.model_dump_json(),
                chance=1 / examples[cell].task.count,
                levels=[
                    pb.Level(
                        value=value,
                        presentation=pack_presentation(task, TEST, self.marker(examples[cell])),
                    )
                    for value, task in zip(rule.levels, self.tasks_of(examples[cell]), strict=True)
                ],
            )
            for cell, number in self.track_numbers.items()
            if (rule := self._rule(cell))
        ]

    def shapes_of(self, trial: PlannedTrial, sizes: Sequence[Size]) -> list[TrialShape]:
        """The trial at each level that it may take, given the sizes of its textures."""
        all_sizes = [TextureSize(height=height, width=width) for height, width in sizes]
        all_sizes *= 2 if self.is_masked(trial) else 1
        marker = self.marker(trial)
        return [
            TrialShape(presentation=pack_presentation(task, trial.phase, marker), sizes=all_sizes)
            for task in self.tasks_of(trial)
        ]

    def examples(self) -> Iterator[PlannedTrial]:
        """One trial of each group."""
        return iter(self._examples.values())

    def stored(
        self, planned: PlannedTrial, levels: Sequence[list[pb.Texture]], sources: Sequence[str]
    ) -> StoredTrial:
        """`levels` has the textures at each level of a track, or once if they do not change."""
        trial = pb.Trial()
        trial.CopyFrom(self._blank(planned))
        trial.number, trial.message, trial.spare = planned.number, planned.message, planned.spare
        trial.jitter_ms = planned.jitter_ms
        if planned.answer is not None:
            trial.natural = planned.answer
        masks = masks_for(levels[0], planned.seed) if self.is_masked(planned) else []
        trial.sources[:] = [*sources, *[MASK] * len(masks)]
        if len(levels) > 1:
            trial.level_changes = pack_level_changes([textures + masks for textures in levels])
        return trial, levels[0] + masks

    def factors(self, trial: PlannedTrial) -> Factors:
        factors = self._protocol.factors(trial.cell)
        if trial.row:
            factors |= own_factors(trial.row.factors, dict(trial.row.levels))
        return factors

    def _blank(self, planned: PlannedTrial) -> pb.Trial:
        if planned.group not in self._blanks:
            factors = self.factors(planned)
            rule = self._protocol.adaptive if planned.adaptive else None
            # The track's setting is a factor, so its plain value is no part of the settings.
            tracked = {rule.vary: rule.easiest} if rule else {}
            task = self.tasks_of(planned)[0]
            trial = blank_trial(task, planned.phase, factors | tracked, self.marker(planned))
            trial.cell = len(self._blanks) + 1
            if rule:
                trial.factors_json = canonical_json(factors)
                trial.track = self.track_numbers[planned.cell]
                trial.ClearField("presentation")
            self._blanks[planned.group] = trial
        return self._blanks[planned.group]

    @cached_property
    def track_numbers(self) -> dict[Cell, int]:
        cells = sorted({trial.cell for trial in self._examples.values() if trial.adaptive})
        return {cell: number for number, cell in enumerate(cells, 1)}

    def marker(self, trial: PlannedTrial) -> int:
        """The code of the trial's first stimulus."""
        if trial.phase != TEST:
            return {TRAINING: markers.TRAINING, ATTENTION: markers.ATTENTION}[trial.phase]
        return markers.CATCH if trial.model == NATURAL else self._codes[self._coded(trial)]

    def _coded(self, trial: PlannedTrial) -> str:
        """What a code stands for. A track's steps, and so its code, are the same for all rows."""
        factors = self._protocol.factors(trial.cell) if trial.adaptive else self.factors(trial)
        return canonical_json(factors)

    @cached_property
    def _codes(self) -> dict[str, int]:
        """Sorted, so that they do not depend on the seed."""
        tested = (t for t in self._examples.values() if t.phase == TEST and t.model != NATURAL)
        cells = sorted(set(map(self._coded, tested)))
        return {cell: code for code, cell in enumerate(cells, markers.FIRST_CELL)}
