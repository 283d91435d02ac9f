"""Which font draws which characters: the rig's own, and failing that one of the system's."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import NamedTuple

from fontTools.ttLib import TTFont
from PIL import ImageFont

from natstim.errors import InputError

FONT_FOLDERS = (
    *("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts"),
    *("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts", "C:/Windows/Fonts"),
)


class Face(NamedTuple):
    path: Path
    number: int = 0
    """A collection holds several."""

    def at(self, size: int) -> ImageFont.FreeTypeFont:
        return _load(self, size)

    def draws(self, text: str) -> bool:
        return {one for one in text if _needs_glyph(one)} <= _characters(self)


class Fonts:
    def __init__(self, path: Path | None) -> None:
        """By default matplotlib's DejaVu Sans, found without the cost of importing matplotlib."""
        package = find_spec("matplotlib")
        assert package
        default = Face(Path(str(package.origin)).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")
        self._own = [Face(path), default] if path else [default]
        try:
            self._own[0].at(10)
        except OSError:
            raise InputError(f"font: {path} is not a TrueType or OpenType file.") from None

    def face_for(self, text: str, context: str) -> Face | None:
        """A face that has all of `text`. The whole message is the `context`."""
        return next((face for face in self._faces(context) if face.draws(text)), None)

    def _faces(self, context: str) -> Iterator[Face]:
        yield from self._own
        yield from _system_faces(FONT_FOLDERS, _han_style(context))


def _needs_glyph(character: str) -> bool:
    """Joiners, direction marks and variation selectors only steer their neighbours."""
    return unicodedata.category(character) != "Cf" and not "\ufe00" <= character <= "\ufe0f"


@lru_cache(maxsize=64)
def _load(face: Face, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(face.path, size, face.number)


@cache
def _characters(face: Face) -> frozenset[str]:
    # A damaged font can fail in many ways, and is then of no use.
    with suppress(Exception), TTFont(face.path, fontNumber=face.number, lazy=True) as font:
        return frozenset(map(chr, font.getBestCmap()))
    return frozenset()


def _han_style(text: str) -> str:
    """Japan, Korea, and China's two scripts draw the same characters differently."""
    names = {unicodedata.name(character, "?").split()[0] for character in text}
    if names & {"HIRAGANA", "KATAKANA"}:
        return "JP"
    if "HANGUL" in names:
        return "KR"
    han = [one for one in text if unicodedata.name(one, "").startswith("CJK")]
    return "SC" if all(one.encode("gb2312", "ignore") for one in han) else "TC"


@cache
def _system_faces(folders: tuple[str, ...], han_style: str) -> list[Face]:
    """Plain sans-serif faces first."""
    ranked = []
    for folder in folders:
        for path in Path(folder).expanduser().rglob("*.[oOtT][tT][fFcC]"):
            with suppress(OSError):  # Past the last face, or a font of fixed-size pictures.
                for number in count():
                    family, style = map(str, ImageFont.truetype(path, 10, number).getname())
                    words = family.split()
                    rank = (
                        style not in ("Regular", "Book"),
                        "Sans" not in words or "Mono" in words,
                        "CJK" in words and han_style not in words,
                        family,
                    )
                    # Apple's font of last resort has a box for every character.
                    if "LastResort" not in "".join(words):
                        ranked.append((rank, Face(path, number)))
    return [face for _, face in sorted(ranked)]
