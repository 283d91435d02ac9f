"""Names for the keys of an X11 keyboard that hold under any layout."""

import ctypes
import string
import unicodedata
from typing import NamedTuple

from natstim_display.screen.x_server import XServer


def _row(first: int, keys: str, prefix: str = "") -> dict[int, str]:
    return {keycode: prefix + key for keycode, key in enumerate(keys, first)}


# X numbers keys by their place. These are the places on a US keyboard.
_LETTERS = _row(24, "qwertyuiop") | _row(38, "asdfghjkl") | _row(52, "zxcvbnm")
_DIGITS = _row(10, "1234567890")
_DIGITS |= _row(79, "789", "num_") | _row(83, "456", "num_") | _row(87, "1230", "num_")
_KEYCODES = range(8, 256)


class KeyMap(NamedTuple):
    names: dict[int, str]
    """By keycode."""
    other_letters: dict[str, str]
    """By name: the letter of another script that is on the same key."""


def read_key_map(server: XServer) -> KeyMap:
    """A key goes by its Latin letter in any of the layouts in use, and otherwise by its place.

    Digits always go by place, since some layouts type them only with Shift or Num Lock.
    """
    to_unicode = ctypes.CDLL("libxkbcommon.so.0").xkb_keysym_to_utf32
    typed = {code: [chr(to_unicode(one)) for one in server.keysyms(code)] for code in _KEYCODES}
    names: dict[int, str] = {}
    for layout in zip(*typed.values(), strict=True):
        for code, letter in zip(typed, layout, strict=True):
            if letter in string.ascii_lowercase and letter not in names.values():
                names.setdefault(code, letter)
    unclaimed = {code: name for code, name in _LETTERS.items() if name not in names.values()}
    names = unclaimed | names | _DIGITS
    other_letters = {
        name: letter
        for code, name in names.items()
        for letter in reversed(typed[code])
        if name in string.ascii_lowercase and _is_of_another_script(letter)
    }
    return KeyMap(names, other_letters)


def _is_of_another_script(letter: str) -> bool:
    return letter.isalpha() and not unicodedata.name(letter, "").startswith("LATIN")
