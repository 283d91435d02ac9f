"""The settings that decide what one trial is like."""

import hashlib
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationError

from natstim.common.settings import AnyCase, Settings, describe
from natstim.errors import InputError, check_choice
from natstim.experiment.presentation import MAX_OPTIONS, Fixation, Layout, Share, Timing
from natstim.experiment.wording import Label, Text
from natstim.stimuli.request import NATURAL
from natstim.stimuli.stimulus import SET_SIZE

Word = Annotated[Label, AnyCase]
Factors = dict[str, str | float]


def whole_tiles(morph: float) -> float:
    return round(morph * SET_SIZE) / SET_SIZE


def _two_or_more(steps: int) -> int:
    if steps == 1:
        raise InputError(f"A rating has 2 to {MAX_OPTIONS} steps, or 0 for none.")
    return steps


class Design(Settings):
    """What all the trials of a cell share."""

    task: Word = "choice"
    """choice, intervals, oddity, abx, yes-no, or a plug-in's."""
    alternatives: Annotated[int, Field(ge=2, le=MAX_OPTIONS, strict=True)] = 2
    """How many answers there are to choose from."""
    feedback: Annotated[Literal["always", "training", "never"], AnyCase] = "always"
    """When the observer is told whether an answer was right."""
    confidence: Annotated[
        int, Field(ge=0, le=MAX_OPTIONS, strict=True), AfterValidator(_two_or_more)
    ] = 0
    """A rating with this many steps after each answer; 0 for none."""
    reference: Word = NATURAL
    """What the model is tested against: natural patches, or another model."""
    morph: Annotated[Share, AfterValidator(whole_tiles)] = 1.0
    """The share of a model texture's tiles that are the model's."""
    contrast: Share = 1.0
    """Scales each texture about its mean."""
    corpus: Annotated[str, Field(max_length=100)] = ""
    """One of the rig's sets of photographs. By default, its first."""
    held_out: bool = False
    """Take the natural patches from a sample to which the models were not fitted."""
    binary_white: Annotated[float, Field(gt=0, le=1, strict=True)] = 0.25
    """The luminance of white in binary textures."""
    timing: Timing = Timing()
    layout: Layout = Layout()
    fixation: Fixation = Fixation()
    text: Text = Text()

    def at(self, levels: Mapping[str, float]) -> Design:
        """The same with these numeric settings changed, each named without its table."""
        values: dict[str, Any] = self.model_dump(include=set(Design.model_fields))
        for name, level in levels.items():
            table = NUMERIC_SETTINGS[check_choice("setting", name, NUMERIC_SETTINGS)]
            whole = name in WHOLE_SETTINGS and level % 1 == 0
            (values[table] if table else values)[name] = int(level) if whole else level
        try:
            return Design.model_validate(values)
        except ValidationError as error:
            asked = ", ".join(f"{name} = {level:g}" for name, level in levels.items())
            raise InputError(f"With {asked}: {describe(error)[0]}") from None

    def level(self, name: str) -> Any:
        """A numeric setting, named without its table."""
        table = NUMERIC_SETTINGS[name]
        return getattr(getattr(self, table) if table else self, name)

    def with_corpus(self, corpus: str) -> Self:
        return self.model_copy(update={"corpus": corpus})

    def flattened(self) -> dict[str, Any]:
        """Every setting that an observer meets. Their digest identifies a data set.

        A setting that is newer than release 0.2.0 is listed only where it differs from its
        default, so that adding one does not split a study. Its default must therefore give the
        earlier behaviour, and never change. The corpus is left out because its digest is stored,
        and the tolerance changes no pixel.
        """
        included = set(Design.model_fields) - {"corpus", "text"}
        values, changed = (
            _flatten(self.model_dump(mode="json", include=included, exclude_defaults=only_changed))
            for only_changed in (False, True)
        )
        values = {name: values[name] for name in values if name in _ALWAYS_LISTED} | changed
        values.pop("tolerance", None)
        if self.timing.viewing == "unlimited":
            values["hold_ms"] = None
        wording = self.text.model_dump_json(exclude_defaults=True)
        values["wording"] = f"w{hashlib.sha256(wording.encode()).hexdigest()[:12]}"
        return {name: one_spelling(value) for name, value in values.items()}


def _flatten(values: dict[str, Any]) -> dict[str, Any]:
    for table in _TABLES:
        values |= values.pop(table, {})
    return values


def one_spelling(value: Any) -> Any:
    """200 and 200.0 are one setting."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


_TABLES: dict[str, type[Settings]] = {"timing": Timing, "layout": Layout, "fixation": Fixation}
_ALWAYS_LISTED = frozenset({
    "task", "alternatives", "feedback", "confidence", "reference", "morph", "contrast", "held_out",
    "binary_white", "viewing", "ramp_ms", "hold_ms", "gap_ms", "mask_ms", "feedback_ms", "pause_ms",
    "jitter_ms", "deadline_ms", "size_deg", "size_deg_per_patch_pixel", "gap_deg",
    "eccentricity_deg", "places_deg", "background", "fixation_deg", "scaling", "window_deg",
    "settle_ms", "blink_ms",
})  # fmt: skip
"""The settings of release 0.2.0. Frozen."""
WHOLE_SETTINGS = ("alternatives", "confidence")
NUMERIC_SETTINGS = {
    **dict.fromkeys((*WHOLE_SETTINGS, "morph", "contrast", "binary_white"), ""),
    **{
        name: table
        for table, kind in _TABLES.items()
        for name in kind.model_fields
        if name == "background"
        or (name != "places_deg" and name.endswith(("_ms", "_deg", "_pixel")))
    },
}
"""The table that holds each setting that can be varied; empty for the top level."""

HARDER_WHEN_HIGHER = ("eccentricity_deg", "mask_ms", "gap_ms", "jitter_ms", "alternatives")
