"""Factors, levels and cells in words."""

from collections.abc import Iterable

import pandas as pd

_NAMES = {
    "hold_ms": "duration",
    "asked_size_deg": "size",
    "size_deg_per_patch_pixel": "size per patch pixel",
}
_UNITS = {"_ms": " ms", "_deg": "°", "_deg_per_patch_pixel": "°"}


def listing(names: Iterable[str], most: int = 8, separator: str = "; ") -> str:
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return separator.join(names[:most]) + more


def in_prose(names: Iterable[str], most: int = 30) -> str:
    """As "a, b and c"."""
    *others, last = list(names) or [""]
    if len(others) >= most:
        return listing([*others, last], most, ", ")
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: float, thing: str, things: str = "") -> str:
    return f"{count:,.0f} {thing if count == 1 else things or thing + 's'}"


def unit(factor: str) -> str:
    return next((unit for ending, unit in _UNITS.items() if factor.endswith(ending)), "")


def factor_name(factor: str) -> str:
    return _NAMES.get(factor) or factor.removesuffix("_ms").removesuffix("_deg").replace("_", " ")


def factor_heading(factor: str) -> str:
    """As "Eccentricity (°)"."""
    name = factor_name(factor)
    return name[:1].upper() + name[1:] + (f" ({unit(factor).strip()})" if unit(factor) else "")


def level_name(factor: str, level: object) -> str:
    """As "5°"."""
    return (level or "none") if isinstance(level, str) else f"{level:.6g}{unit(factor)}"


def factor_and_level(factor: str, level: object) -> str:
    """As "eccentricity 5°". Models and conditions are known by their names alone."""
    if factor in ("model", "condition"):
        return str(level)
    if factor == "patch_size":
        return f"{level}×{level}"
    return f"{factor_name(factor)} {level_name(factor, level)}"


def cell_names(table: pd.DataFrame, columns: list[str]) -> pd.Series[str]:
    """Each row's levels of those columns that tell the rows apart; empty if none does."""
    varied = [name for name in columns if table[name].nunique() > 1]
    words = [[factor_and_level(name, level) for level in table[name]] for name in varied]
    names = [", ".join(own) for own in zip(*words, strict=True)] or [""] * len(table)
    return pd.Series(names, table.index, dtype=str)
