"""Numbers as they were typed. A browser's number field would turn "1O5" into 15."""

import re
import unicodedata

from natstim.errors import InputError


def whole_number(what: str, typed: str) -> int:
    digits = unicodedata.normalize("NFKC", typed).strip()
    if not re.fullmatch(r"[0-9]{1,30}", digits):
        raise InputError(f"{what} must be a whole number, in digits only, not {typed!r:.60}.")
    return int(digits)
