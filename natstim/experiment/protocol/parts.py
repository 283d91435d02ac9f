"""A protocol's lists and small tables, and the cells that it crosses."""

from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from natstim.common.settings import AnyCase, Settings
from natstim.errors import InputError
from natstim.experiment.design import Word
from natstim.experiment.tasks import manipulations_of
from natstim.stimuli.request import PATCH_SIZES, UNPERTURBED

MAX_TRIALS = 100_000
PICTURES = "pictures"
"""In place of a model, for the trials of a table."""

Levels = tuple[tuple[str, float], ...]


def distinct[Item](items: tuple[Item, ...]) -> tuple[Item, ...]:
    if not 0 < len(items) <= 100:
        raise InputError(f"List 1 to 100 values, not {len(items)}.")
    if repeated := [item for item in items if items.count(item) > 1]:
        raise InputError(f"{repeated[0]!r} is listed twice.")
    return items


def distinct_conditions(conditions: tuple[str, ...]) -> tuple[str, ...]:
    spelt = tuple("+".join(manipulations_of(each)) or UNPERTURBED for each in conditions)
    first: dict[frozenset[str], str] = {}
    for condition in distinct(spelt):
        if (same := first.setdefault(frozenset(condition.split("+")), condition)) != condition:
            raise InputError(
                f"{same!r} and {condition!r} are one condition, since manipulations apply in a "
                "fixed order. List it once."
            )
    return spelt


Count = Annotated[int, Field(ge=0, le=MAX_TRIALS, strict=True)]
Number = Annotated[float, Field(strict=True)]
PatchSize = Annotated[int, Field(ge=PATCH_SIZES[0], le=PATCH_SIZES[1], strict=True)]
PatchSizes = Annotated[tuple[PatchSize, ...], AfterValidator(distinct)]


class Cell(NamedTuple):
    """One combination of a protocol's factors."""

    model: str
    patch_size: int
    condition: str
    levels: Levels = ()
    """The varied settings."""


class Order(Settings):
    conditions: Annotated[Literal["blocked", "counterbalanced", "interleaved"], AnyCase] = "blocked"
    """One after another as listed, or in an order that differs between observers, or mixed."""
    models: Annotated[Literal["blocked", "interleaved"], AnyCase] = "blocked"
    """In runs of one model, or all trials at random."""
    sides: Annotated[Literal["independent", "balanced"], AnyCase] = "independent"
    """Whether each right answer is drawn afresh, or all are equally frequent in each cell."""
    rows: Annotated[Literal["random", "listed"], AnyCase] = "random"
    """The order of a table's rows."""
    run_length: Annotated[Count, Field(ge=1)] = 10
    """Trials of one size in a run."""
    break_every: Count = 0
    """Test trials between breaks; 0 for none."""


class Training(Settings):
    trials_per_model: Count = 20
    patch_size: PatchSize = 5


class Attention(Settings):
    """Easy trials among the test trials, which an attentive observer gets right."""

    trials: Count = 0
    model: Word = "rnd"
    settings: dict[Word, Number] = Field(default_factory=dict)
    """Numeric settings to change. Any that is varied takes its easiest level by default."""
