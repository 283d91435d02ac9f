"""Comparing tables and figures by their numbers and pixels, and not by their bytes."""

import base64
import csv
import hashlib
import io
import math
import re
from itertools import zip_longest
from pathlib import Path

from PIL import Image

_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
_EMBEDDED_PNG = re.compile(r"data:image/png;base64,([A-Za-z0-9+/=\s]+)")
_EMBEDDED_SVG = re.compile(r"data:image/svg\+xml;base64,([A-Za-z0-9+/=]+)")
_INCIDENTAL = re.compile(
    r'<metadata>.*?</metadata>|\bid="[^"]*"|href="#[^"]*"|url\(#[^)]*\)|natstim \d[\w.]*', re.DOTALL
)
"""Generated ids, and the versions of the software."""


def find_table_difference(expected: Path, actual: Path) -> str:
    """Describe the first cell of `actual` that differs from `expected`, or return ""."""
    with (
        expected.open(encoding="utf-8", newline="") as expected_file,
        actual.open(encoding="utf-8-sig", errors="replace", newline="") as actual_file,
    ):
        pairs = zip_longest(csv.DictReader(expected_file), csv.DictReader(actual_file))
        try:
            for line, (expected_row, actual_row) in enumerate(pairs, 2):
                if expected_row is None or actual_row is None:
                    return f"it has {'too few' if actual_row is None else 'too many'} rows"
                for name, value in expected_row.items():
                    cell = actual_row.get(name) or ""
                    if not _match_numbers(value, cell, rel_tol=1e-6, abs_tol=1e-12):
                        return f"line {line} has {name} = {cell!r:.40}, not {value!r:.40}"
        except csv.Error as error:
            return f"it is not a CSV table ({error})"
    return ""


def match_figures(expected: str, actual: str) -> bool:
    """Whether two SVG figures, or pages of them, have the same text, coordinates and pixels."""
    try:
        return _match_numbers(_normalize(expected), _normalize(actual), rel_tol=0, abs_tol=1e-3)
    except OSError, ValueError, Image.DecompressionBombError:
        return False


def _normalize(markup: str) -> str:
    def hash_pixels(match: re.Match[str]) -> str:
        with Image.open(io.BytesIO(base64.b64decode(match[1])), formats=["PNG"]) as image:
            return f"{image.size} {hashlib.sha256(image.convert('RGBA').tobytes()).hexdigest()}"

    markup = _EMBEDDED_SVG.sub(lambda match: base64.b64decode(match[1]).decode(), markup)
    return " ".join(_INCIDENTAL.sub("", _EMBEDDED_PNG.sub(hash_pixels, markup)).split())


def _match_numbers(expected: str, actual: str, **tolerance: float) -> bool:
    if expected == actual:
        return True
    first, second = _NUMBER.split(expected), _NUMBER.split(actual)
    return first[::2] == second[::2] and all(
        math.isclose(float(one), float(other), **tolerance)
        for one, other in zip(first[1::2], second[1::2], strict=True)
    )
