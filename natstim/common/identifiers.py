"""Ids as people type and paste them."""

import re
import unicodedata
from collections.abc import Iterable

# Invisible, though Unicode does not class them as formatting: fillers and variation selectors.
_BLANKS = frozenset("\u034f\u115f\u1160\u3164\uffa0") | {chr(at) for at in range(0xFE00, 0xFE10)}


def as_seen(text: str) -> str:
    """One spelling for ids that look the same: composed, with plain spaces and nothing unseen."""
    letters = (
        " " if kind == "Zs" else letter
        for letter in text
        if (kind := unicodedata.category(letter)) != "Cf" and letter not in _BLANKS
    )
    return unicodedata.normalize("NFC", "".join(letters)).strip()


def find_similar_id(subject: str, known_ids: Iterable[str]) -> str | None:
    """Return another id that differs only in case, accents, punctuation or leading zeros.

    The letters O, I and L count as the digits that they resemble.
    """
    key = _fold_id(subject)
    return next((other for other in known_ids if other != subject and _fold_id(other) == key), None)


def _fold_id(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    # A separator between two numbers counts: 1-12 is not 11-2.
    separated = re.sub(r"(?<=\d)[\W_]+(?=\d)", "\0", decomposed)
    letters = re.sub(r"[^\w\0]|_", "", separated) or decomposed
    digits = re.sub(r"[oil](?=\d)|(?<=\d)[oil]", lambda match: "01"[match[0] != "o"], letters)
    return re.sub(r"(?<!\d)0+(?=\d)", "", digits)
