"""Factors that a lab names itself, in a table or a script, as columns of the trial table."""

import math
from collections.abc import Collection, Mapping
from numbers import Real

from natstim.analysis.columns import COLUMNS, EVENT_COLUMNS
from natstim.errors import InputError
from natstim.experiment.design import Factors
from natstim.sessions.validation import check_label

MAX_FACTOR_TEXT = 300
_TEXT_COLUMNS = ("model", "condition", "reference")
_NUMBER_COLUMNS = ("morph", "contrast")
"""Of the standard columns, those that a lab's own pictures may fill. They only describe them."""


def own_factors(given: Mapping[str, object], settings: Collection[str] = ()) -> Factors:
    """`settings` are the names that stand for the trial's own timing or layout.

    Any other name that the trial table uses already gets the prefix own_.
    """
    factors: Factors = {}
    for name, raw in given.items():
        check_label("A factor's name", str(name), longest=60)
        if "|" in name:
            raise InputError(f"A factor's name cannot hold |, as {name!r} does.")
        value = _value(name, raw)
        if name in _TEXT_COLUMNS:
            factors[name] = value if isinstance(value, str) else f"{value:g}"
        else:
            factors[name if name in settings or _is_free(name, value) else f"own_{name}"] = value
    return factors


def _is_free(name: str, value: str | float) -> bool:
    if name not in COLUMNS and name not in EVENT_COLUMNS:
        return True
    if isinstance(value, str):
        return False
    return name in _NUMBER_COLUMNS or (name == "patch_size" and value % 1 == 0 and value >= 0)


def _value(name: str, value: object) -> str | float:
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    if isinstance(value, str) and len(value) <= MAX_FACTOR_TEXT:
        return value
    raise InputError(
        f"The factor {name} must be a finite number, or text of up to {MAX_FACTOR_TEXT} "
        f"characters, not {value!r:.60}."
    )
