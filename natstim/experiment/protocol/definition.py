"""A protocol's keys, their checks, and the trials that they describe."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, ValidationError, model_validator

from natstim.adaptive import Adaptive
from natstim.errors import InputError, check_choice
from natstim.experiment.design import HARDER_WHEN_HIGHER, NUMERIC_SETTINGS, Design, Factors, Word
from natstim.experiment.phases import TEST
from natstim.experiment.picture_table import PictureTable
from natstim.experiment.protocol.defaults import with_defaults
from natstim.experiment.protocol.parts import (
    MAX_TRIALS,
    Attention,
    Cell,
    Count,
    Levels,
    Number,
    Order,
    PatchSizes,
    Training,
    distinct,
    distinct_conditions,
)
from natstim.experiment.tasks import Task, make_task, manipulations_of
from natstim.experiment.wording import Label, Message
from natstim.stimuli.request import NATURAL, UNPERTURBED, Request

MAX_COMBINATIONS = 1000
"""Of the levels in `vary`."""


class Protocol(Design):
    """One session's design. docs/experiments.md describes each key."""

    format: Literal[1] = 1
    name: Label
    """Identifies the protocol in the data. By default, the file's name."""
    description: Message = ""
    models: Annotated[tuple[Word, ...], AfterValidator(distinct)] = ()
    patch_sizes: PatchSizes = ()
    patch_sizes_by_model: dict[Word, PatchSizes] = Field(default_factory=dict)
    """Other sizes for the models named."""
    stimuli: Annotated[str, Field(max_length=1000)] = ""
    """A table of picture files, in place of models."""
    conditions: Annotated[tuple[Word, ...], AfterValidator(distinct_conditions)] = (UNPERTURBED,)
    """Each is one or more manipulations, joined by +."""
    trials_per_cell: Annotated[Count, Field(ge=1)] = 30
    """Test trials for each combination of the factors. For a table's rows the default is 1."""
    catch_trials: Count = 0
    """Natural against natural."""
    vary: dict[Word, Annotated[tuple[Number, ...], AfterValidator(distinct)]] = Field(
        default_factory=dict
    )
    """Numeric settings, each named without its table, and the values to cross."""
    adaptive: Adaptive | None = None
    order: Order = Order()
    training: Training = Training()
    attention: Attention = Attention()

    _file: str = PrivateAttr("")
    _table: PictureTable | None = PrivateAttr(None)

    @model_validator(mode="before")
    @classmethod
    def _dependent_defaults(cls, given: Any) -> Any:
        return with_defaults(given)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_sources()
        for name in self.vary:
            check_choice("setting in vary", name, NUMERIC_SETTINGS)
        if (combinations := math.prod(map(len, self.vary.values()))) > MAX_COMBINATIONS:
            raise InputError(f"vary may cross {MAX_COMBINATIONS:,} ways, not {combinations:,}.")
        if self.adaptive:
            name = check_choice("setting in adaptive.vary", self.adaptive.vary, _TRACKABLE)
            if name in self.vary:
                raise InputError(f"{name} is in both vary and adaptive. Keep it in one.")
        self.check_trial_count()
        if not self.stimuli:
            self.check_trials()
        return self

    def check_trial_count(self) -> None:
        combinations = math.prod(map(len, self.vary.values()))
        per_condition = sum(
            self.repeats * combinations * len(self.sizes_of(model)) + self.training.trials_per_model
            for model in self.models
        )
        extra = self.catch_trials + self.attention.trials
        check_length(per_condition * len(self.conditions) + extra)

    def _check_sources(self) -> None:
        if not self.stimuli:
            for key in ("models", "patch_sizes"):
                if not getattr(self, key):
                    raise InputError(f"{key}: This key is required, unless stimuli names a table.")
        for key in _FOR_MODELS if self.stimuli else ():
            if getattr(self, key) != Protocol.model_fields[key].get_default(
                call_default_factory=True
            ):
                raise InputError(f"{key} goes with models, not with a table of stimuli.")
        if self.stimuli and (unfit := {"morph", "binary_white", "alternatives"} & set(self.varied)):
            raise InputError(f"{unfit.pop()} cannot be varied in a table of stimuli.")
        if self.stimuli and self.layout.size_deg_per_patch_pixel:
            raise InputError("Pictures have no patches. Give their width as layout.size_deg.")
        if self.stimuli and self.order.sides == "balanced":
            raise InputError(
                "order.sides goes with models. A table's rows say which side is right."
            )
        if NATURAL in self.models:
            raise InputError("models: for natural against natural, set catch_trials instead.")
        for model in self.patch_sizes_by_model:
            check_choice("model in patch_sizes_by_model", model, self.models)

    def check_trials(self) -> None:
        """Every kind of trial can be compiled, and every level differs from the others."""
        for levels in self.combinations():
            self.task_for(Cell("", 0, "", levels)).presentation(TEST)
        if self.attention.trials:
            self.task_for(self.attention_cell()).presentation(TEST)
            if self.attention.model == self.reference:
                raise InputError(
                    f"attention.model and reference are both {self.reference}, so nobody could "
                    "pass the attention trials. Choose another for one of them."
                )
        for name, values in self.varied.items():
            self.check_effect(name, values)

    def check_effect(self, name: str, values: Iterable[float], others: Levels = ()) -> None:
        """Refuse levels that the data would tell apart, though the observer met the same trial."""
        fixed = dict(self.combinations()[-1] + others)
        is_binary = any("binary" in manipulations_of(each) for each in self.conditions)
        seen: dict[object, float] = {}
        for value in values:
            design = self.at(fixed | {name: value})
            steps = make_task(design, 0 if self.stimuli else 2).presentation(TEST)
            trial = steps, design.timing.jitter_ms, design.morph, is_binary and design.binary_white
            if (same := seen.setdefault(trial, value)) != value:
                raise InputError(
                    f"{name} = {same:g} and {name} = {value:g} give the same trial in this "
                    "protocol. Drop one, or vary another setting."
                )

    @property
    def file(self) -> str:
        """Where it was read from, or else its name: for messages."""
        return self._file or self.name

    @property
    def table(self) -> PictureTable | None:
        return self._table

    @property
    def repeats(self) -> int:
        """Test trials in a cell."""
        return self.adaptive.trials if self.adaptive else self.trials_per_cell

    @property
    def varied(self) -> dict[str, tuple[float, ...]]:
        return self.vary | ({self.adaptive.vary: self.adaptive.levels} if self.adaptive else {})

    def combinations(self) -> list[Levels]:
        """Of the levels in `vary`. With none, the one empty combination."""
        return [tuple(zip(self.vary, row, strict=True)) for row in product(*self.vary.values())]

    def cells(self) -> list[Cell]:
        """Those of the test trials, in the protocol's order. A track's setting is left out."""
        return [
            Cell(model, size, condition, levels)
            for condition in self.conditions
            for model in self.models
            for size in sorted(self.sizes_of(model))
            for levels in self.combinations()
        ]

    def attention_cell(self) -> Cell:
        levels = {
            name: (min if name in HARDER_WHEN_HIGHER else max)(values)
            for name, values in self.vary.items()
        }
        if self.adaptive:
            levels[self.adaptive.vary] = self.adaptive.easiest
        levels |= self.attention.settings
        return Cell(self.attention.model, max(self.patch_sizes), UNPERTURBED, tuple(levels.items()))

    def sizes_of(self, model: str) -> list[int]:
        """From large to small, as they are shown."""
        return sorted(self.patch_sizes_by_model.get(model, self.patch_sizes), reverse=True)

    def task_for(self, cell: Cell) -> Task:
        return make_task(self.at(dict(cell.levels)), cell.patch_size)

    def factors(self, cell: Cell) -> Factors:
        design = self.at(dict(cell.levels))
        model, size, condition, levels = cell
        factors: Factors = {"model": model, "patch_size": size, "condition": condition}
        return factors | {name: design.level(name) for name, _ in levels}

    def request(self, model: str, patch_size: int, condition: str, seed: int = 0) -> Request:
        """With every varied setting at its plain value."""
        return make_task(self, patch_size).request(model, condition, seed)

    def stored_json(self) -> str:
        """Without the keys that are unset or empty, so that it reads back as a protocol."""
        empty = {key for key in ("models", "patch_sizes") if not getattr(self, key)}
        return self.model_dump_json(exclude=empty, exclude_none=True)

    def matches(self, stored_json: str) -> bool:
        """Whether a stored session has these settings. Newer keys take their defaults.

        The tolerance does not count, nor do the defaults that depend on the release or the rig.
        """
        default_text = set(type(self.text).model_fields) - self.text.model_fields_set
        default_size = {"patch_size"} - self.training.model_fields_set
        ignored = {"text": default_text, "training": default_size, "layout": {"tolerance"}}
        try:
            stored = Protocol.model_validate_json(stored_json)
        except ValidationError:
            return False
        return stored.model_dump(exclude=ignored) == self.model_dump(exclude=ignored)

    def check_names(self, check: Callable[[Sequence[Request]], object]) -> Self:
        """Have whatever will make the stimuli judge each name, and say which key is at fault.

        Returns the protocol to run: a saved model may not come in the default size for training.
        """
        if self.stimuli:
            return self
        plain = self.model_copy(update={"reference": NATURAL})
        tested = [(model, size) for model in self.models for size in self.sizes_of(model)]
        probes = {
            "corpus": [plain.request(NATURAL, self.patch_sizes[0], UNPERTURBED)],
            "models": [plain.request(*each, UNPERTURBED) for each in tested],
            "reference": [self.request(*each, UNPERTURBED) for each in tested],
            "conditions": [self.request(*each, one) for each in tested for one in self.conditions],
            "attention": [self.request(*self.attention_cell()[:3])] * bool(self.attention.trials),
        }
        for key, requests in probes.items():
            try:
                check(requests)
            except InputError as error:
                raise InputError(f"{self.file}: {key}: {error}") from None
        return self._with_training_size(check) if self.training.trials_per_model else self

    def _with_training_size(self, check: Callable[[Sequence[Request]], object]) -> Self:
        sizes, failures = [self.training.patch_size], []
        if "patch_size" not in self.training.model_fields_set:
            sizes += sorted(self.patch_sizes, reverse=True)
        for size in sizes:
            try:
                check([self.request(model, size, UNPERTURBED) for model in self.models])
            except InputError as error:
                failures.append(error)
            else:
                training = self.training.model_copy(update={"patch_size": size})
                return self.model_copy(update={"training": training})
        raise InputError(f"{self.file}: training.patch_size: {failures[0]}")


_FOR_MODELS = (
    *("models", "patch_sizes", "patch_sizes_by_model", "conditions", "catch_trials", "reference"),
    *("morph", "corpus", "held_out", "training", "attention"),
)
_TRACKABLE = [
    name for name in NUMERIC_SETTINGS if name not in ("alternatives", "confidence", "jitter_ms")
]


def check_length(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise InputError(f"A protocol may have {MAX_TRIALS:,} trials, not {trials:,}.")
