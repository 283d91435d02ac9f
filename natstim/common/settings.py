"""TOML files that users write, checked once into frozen objects."""

import json
import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from natstim.common.files import check_decoded, read_text
from natstim.errors import InputError, check_choice

MAX_SETTINGS_BYTES = 1_000_000
AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
# Plain words for pydantic's kinds of error.
_REQUIREMENTS = {
    "int_type int_parsing int_from_float": "be a whole number",
    "float_type float_parsing": "be a number",
    "finite_number": "be a finite number",
    "bool_type bool_parsing": "be true or false",
    "string_type path_type": "be text in quotes",
    "dict_type model_type model_attributes_type": "be a table of keys and values",
    "literal_error enum": "be {expected}",
    "greater_than": "be more than {gt}",
    "greater_than_equal": "be at least {ge}",
    "less_than": "be less than {lt}",
    "less_than_equal": "be at most {le}",
    "too_short": "have {min_length} or more entries",
    "too_long": "have at most {max_length} entries",
    "string_too_short": "have {min_length} or more characters",
    "string_too_long": "have at most {max_length} characters",
}


class Settings(BaseModel):
    """One table of a settings file. Its validators raise `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if isinstance(table, dict):
            for key in table:
                check_choice("key", key, cls.model_fields)
        return table


def read_toml(path: Path) -> dict[str, Any]:
    text = "\n".join(read_text(path, MAX_SETTINGS_BYTES, strict=False).splitlines())
    try:
        table = tomllib.loads(text)
        # Letters lost from comments do no harm.
        check_decoded(str(path), repr(table))
    except tomllib.TOMLDecodeError as error:
        check_decoded(str(path), text)
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(f"{path} nests its values too deeply.") from None
    return table


def load_settings[Checked: Settings](kind: type[Checked], path: Path, **defaults: Any) -> Checked:
    try:
        return kind.model_validate(defaults | read_toml(path))
    except ValidationError as error:
        raise InputError("\n".join(f"{path}: {line}" for line in describe(error))) from None


def describe(error: ValidationError) -> list[str]:
    """Word each fault of a settings table plainly, after its key."""
    faults = error.errors()
    # Pydantic also calls a list too short when it has refused the items in it.
    outer = {fault["loc"][:depth] for fault in faults for depth in range(len(fault["loc"]))}
    return [
        _word(fault)
        for fault in faults
        if fault["type"] != "too_short" or fault["loc"] not in outer
    ]


def _word(fault: ErrorDetails) -> str:
    key = "".join(f"[{at + 1}]" if isinstance(at, int) else f".{at}" for at in fault["loc"])[1:]
    if fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        message = "This key is required."
    else:
        given = _as_toml(fault["input"])
        message = f"{_requirement(fault, given)}, not {given}."
    return f"{key}: {message}" if key else message


def _requirement(fault: ErrorDetails, given: str) -> str:
    if fault["type"] in ("tuple_type", "list_type", "set_type", "frozen_set_type"):
        example = "" if isinstance(fault["input"], dict) else f", such as [{given}]"
        return f"This must be a list{example}"
    for kinds, words in _REQUIREMENTS.items():
        if fault["type"] in kinds.split():
            limits = {
                name: f"{limit:,.15g}" if isinstance(limit, int | float) else limit
                for name, limit in fault.get("ctx", {}).items()
            }
            return f"This must {words.format(**limits)}"
    return fault["msg"]


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        return "a table"
    text = (
        str(value)
        if isinstance(value, float)
        else json.dumps(value, ensure_ascii=False, default=str)
    )
    return text[:60]
