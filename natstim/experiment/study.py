"""A study file: the sessions that each participant does, in which order, and who is excluded."""

import json
import math
import random
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from natstim.common.settings import AnyCase, Settings, load_settings, read_toml
from natstim.errors import InputError, RemedyError, check_choice
from natstim.experiment.counterbalancing import balanced_latin_square
from natstim.experiment.presentation import Lasting
from natstim.experiment.protocol import Attention, Protocol, builtin_protocols, load_protocol
from natstim.experiment.wording import Label, Message

BUILTIN_FOLDER = Path(__file__).parent / "studies"
MAX_SESSIONS = 100
MAX_FIELDS = 50
MAX_FIELD_TEXT = 200

Percent = Annotated[float, Field(ge=0, le=100, strict=True)]
Fields = dict[str, str | float]


def _field_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise InputError(
            f"A field's name is up to 40 of a-z, 0-9 and _, as `age`, not {name!r:.60}."
        )
    return name


def _field_kind(kind: str | tuple[str, ...]) -> str | tuple[str, ...]:
    if isinstance(kind, str):
        return check_choice("kind of field", kind.strip().lower(), ("number", "text"))
    if not kind:
        raise InputError("List the values that the field allows.")
    return kind


class Exclusion(Settings):
    """Rules, stated beforehand, by which the report leaves a participant out."""

    attention_below_percent: Percent | None = None
    """Correct answers in the attention trials."""
    accuracy_below_percent: Percent | None = None
    """Correct answers in the test trials."""
    unanswered_above_percent: Percent | None = None
    broken_fixations_above_percent: Percent | None = None
    median_rt_below_ms: Lasting | None = None
    incomplete: bool = False
    """Leave out those who have not finished every session."""


class Study(Settings):
    """docs/studies.md describes each key."""

    format: Literal[1] = 1
    name: Label
    """Identifies the study in the data. By default, the file's name."""
    description: Message = ""
    sessions: tuple[Annotated[str, Field(max_length=1000)], ...] = Field(
        min_length=1, max_length=MAX_SESSIONS
    )
    """Protocol files, from this file's folder, or built-in protocols."""
    order: Annotated[Literal["latin-square", "fixed", "random"], AnyCase] = "latin-square"
    participant: dict[
        Annotated[str, AnyCase, AfterValidator(_field_name)],
        Annotated[str | tuple[Label, ...], AfterValidator(_field_kind)],
    ] = Field(default_factory=dict, max_length=MAX_FIELDS)
    """What to record of each person: "number", "text", or a list of the allowed values."""
    attention: Attention | None = None
    """Easy trials to add to every session."""
    exclude: Exclusion = Exclusion()

    _protocols: tuple[Protocol, ...] = PrivateAttr(())

    @model_validator(mode="after")
    def _no_reserved_field(self) -> Self:
        if taken := self.participant.keys() & {"participant_id", "subject"}:
            raise InputError(f"participant: {taken.pop()} is recorded already. Drop the field.")
        return self

    @property
    def protocols(self) -> tuple[Protocol, ...]:
        """As listed in `sessions`."""
        return self._protocols

    def protocols_of(self, number: int) -> list[Protocol]:
        """The sessions of the participant who enrolled as `number`, from 1, in their order."""
        return [self._protocols[index] for index in self.get_session_order(number)]

    def get_session_order(self, number: int) -> list[int]:
        """Return indices into `sessions`, in the order of participant `number`."""
        count = len(self.sessions)
        if self.order == "random":
            return random.Random(f"{self.name} {number}").sample(range(count), count)
        orders = self._orders()
        return orders[(number - 1) % len(orders)]

    def block_order(self, number: int) -> int:
        """The row for counterbalanced conditions. Each order of sessions meets each in turn."""
        return sum(divmod(number - 1, len(self._orders())))

    def _orders(self) -> list[list[int]]:
        count = len(self.sessions)
        return balanced_latin_square(count) if self.order == "latin-square" else [[*range(count)]]

    def check_fields(self, given: Mapping[str, object]) -> Fields:
        """The participant's fields as they are stored. All must be there."""
        typed = {name.strip().lower(): str(value).strip() for name, value in given.items()}
        for name in typed:
            check_choice("field of a participant", name, self.participant)
        if lacking := [name for name in self.participant if not typed.get(name)]:
            raise RemedyError(
                f"The study {self.name} records {', '.join(lacking)} for each participant. Give "
                "n/a for a value that is withheld.",
                "fields",
                f"Add --set {lacking[0]}=VALUE.",
            )
        return {name: _value(name, kind, typed[name]) for name, kind in self.participant.items()}

    def stored_json(self) -> str:
        protocols = [json.loads(protocol.stored_json()) for protocol in self._protocols]
        return json.dumps(
            self.model_dump(mode="json", exclude_none=True) | {"protocols": protocols}
        )


def _value(name: str, kind: str | tuple[str, ...], text: str) -> str | float:
    if text.lower() == "n/a":
        return ""
    if not isinstance(kind, str):
        allowed = {choice.lower(): choice for choice in kind}
        return allowed[check_choice(name, text.lower(), allowed)]
    if kind == "text":
        if len(text) > MAX_FIELD_TEXT or not text.isprintable():
            raise InputError(f"{name} must be one line of up to {MAX_FIELD_TEXT} characters.")
        return text
    # 1,500 could be either of two numbers.
    if re.fullmatch(r"[+-]?\d+(\.\d+|,(\d{1,2}|\d{4,}))?", text):
        number = float(text.replace(",", "."))
        if math.isfinite(number):
            return int(number) if number.is_integer() else number
    raise InputError(f"{name} must be a number, such as 24 or 1.5, not {text!r:.60}.")


def builtin_studies() -> list[str]:
    return sorted(path.stem for path in BUILTIN_FOLDER.glob("*.toml"))


def study_file(name_or_path: str | Path) -> Path | None:
    """None if this is no study, as a protocol is not."""
    if (name := str(name_or_path).lower()) in builtin_studies():
        return BUILTIN_FOLDER / f"{name}.toml"
    path = Path(name_or_path)
    if name in builtin_protocols() or not path.is_file():
        return None
    return path if "sessions" in read_toml(path) else None


def load_study(name_or_path: str | Path) -> Study:
    """Read and check a study, with its protocols.

    Parameters
    ----------
    name_or_path : str or Path
        A built-in study's name, or a TOML file.

    Returns
    -------
    Study
    """
    path = study_file(name_or_path) or Path(name_or_path)
    study = load_settings(Study, path, name=path.stem)
    study._protocols = tuple(_session(study, path, entry) for entry in study.sessions)
    by_name: dict[str, str] = {}
    for protocol in study.protocols:
        if by_name.setdefault(protocol.name, protocol.stored_json()) != protocol.stored_json():
            raise InputError(f"{path}: two different sessions are called {protocol.name}.")
    if study.exclude.attention_below_percent is not None and not any(
        protocol.attention.trials or protocol.table for protocol in study.protocols
    ):
        raise InputError(f"{path}: exclude.attention_below_percent needs attention.trials.")
    return study


def load_experiment(name_or_path: str | Path) -> Study | Protocol:
    """Whichever of the two a name or a file is."""
    return load_study(name_or_path) if study_file(name_or_path) else load_protocol(name_or_path)


def _session(study: Study, path: Path, entry: str) -> Protocol:
    protocol = load_protocol(entry if entry.lower() in builtin_protocols() else path.parent / entry)
    if study.attention:
        if protocol.table:
            raise InputError(
                f"{path}: attention needs models, and {entry} runs a table. Mark some of the "
                "table's rows with the phase attention instead."
            )
        protocol = protocol.model_copy(update={"attention": study.attention})
        try:
            protocol.check_trial_count()
            protocol.check_trials()
        except InputError as error:
            raise InputError(f"{path}: attention, in {entry}: {error}") from None
    return protocol
