"""Text as a luminance texture, so that it takes the same path to the screen as a stimulus."""

import unicodedata
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, features

from natstim.errors import InputError
from natstim_display.screen.fonts import Face, Fonts

SMALLEST_PIXELS = 8
MAX_CHARACTERS = 10_000
_NEVER_FIRST = "、。，．：；！？）」』】》〉”’ーゃゅょっャュョッ々ะาำๆ,.:;!?)"
_NEVER_LAST = "（「『【《〈“‘(เแโใไ\u200d"
_RIGHT_TO_LEFT = {"R", "AL"}


def load_font(path: Path | None) -> Fonts:
    return Fonts(path)


def typeset(text: str, fonts: Fonts, width: int, height: int) -> NDArray[np.float32]:
    """Ink coverage from 0 to 1, wrapped, and shrunk if need be, for a screen of this size.

    Raises `InputError` for text that would not be drawn rightly.
    """
    size = max(SMALLEST_PIXELS, min(width, height) // 34)
    if len(text) <= MAX_CHARACTERS:
        text = unicodedata.normalize("NFC", text)
        paragraphs = [_Paragraph(part, fonts, text) for part in text.splitlines()]
        while size >= SMALLEST_PIXELS:
            measure = min(0.8 * width, max(36 * size, 0.5 * width))
            lines = [(part, line) for part in paragraphs for line in part.wrap(size, measure)]
            leading = round(1.45 * size)
            if len(lines) * leading <= 0.9 * height:
                # The margin is for scripts that stack marks high above a letter, or deep below.
                margin = min(size // 2, int(0.05 * height))
                shape = int(measure) + size, max(1, len(lines)) * leading + 2 * margin
                page = Image.new("L", shape)
                for row, (part, line) in enumerate(lines):
                    part.draw(line, size, page, baseline=margin + row * leading + size)
                return np.asarray(page, np.float32) / np.float32(255)
            size = int(size * 0.85)
    raise InputError(f"A message of {len(text):,} characters does not fit the screen. Shorten it.")


class _Paragraph:
    def __init__(self, text: str, fonts: Fonts, message: str) -> None:
        self._text = text = " ".join(text.split())
        directions = [unicodedata.bidirectional(character) for character in text]
        strong = [one for one in directions if one == "L" or one in _RIGHT_TO_LEFT]
        has_right_to_left = not _RIGHT_TO_LEFT.isdisjoint(strong)
        if not features.check_feature("raqm"):
            if has_right_to_left or any(map(_is_mark, text)):
                raise InputError(
                    f"{text[:40]!r} would be drawn backwards or unjoined, since the rig lacks the "
                    "FriBiDi library. Install it there (on Debian: apt install libfribidi0), and "
                    "restart the display."
                )
            self._text = text = "".join(one for one in text if unicodedata.category(one) != "Cf")
        # A wrapped line keeps its paragraph's direction, whatever word it starts with.
        self._direction: Literal["rtl", "ltr"] | None = None
        if has_right_to_left:
            self._direction = "ltr" if strong[0] == "L" else "rtl"
        self._faces: dict[str, Face] = {}
        # Pieces in different faces are laid from left to right, so they cannot be reordered.
        whole = fonts.face_for(text, message) if has_right_to_left else None
        for word in {*text.split(" "), " "}:
            face = whole or (None if has_right_to_left else fonts.face_for(word, message))
            for cluster in _clusters(word):
                if not (found := face or fonts.face_for(cluster, message)):
                    raise InputError(
                        f"No font on the rig has {cluster!r} (U+{ord(cluster[0]):04X}), in "
                        f"{text[:40]!r}. Install one there (on Debian: apt install fonts-noto-core "
                        "fonts-noto-cjk) and restart the display, or give font in the rig file."
                    )
                self._faces.setdefault(cluster, found)
        if has_right_to_left and not whole:
            raise InputError(
                f"No one font on the rig has all of {text[:40]!r}, as right-to-left text needs. "
                "Give such a font in the rig file, or put each script on a line of its own."
            )

    def wrap(self, size: int, measure: float) -> list[str]:
        lines = [""]
        for word in self._text.split():
            # A script that has no spaces breaks between characters.
            pieces = [word] if self._length(word, size) <= measure else _unbreakable(word)
            for index, piece in enumerate(pieces):
                longer = lines[-1] + (" " if lines[-1] and index == 0 else "") + piece
                if self._length(longer, size) <= measure:
                    lines[-1] = longer
                else:
                    lines.append(piece)
        return lines

    def draw(self, line: str, size: int, page: Image.Image, baseline: int) -> None:
        left = round((page.width - self._length(line, size)) / 2)
        for face, run in self._runs(line):
            font = face.at(size)
            pen = ImageDraw.Draw(page)
            pen.text((left, baseline), run, 255, font, anchor="ls", direction=self._direction)
            left += round(font.getlength(run, direction=self._direction))

    def _length(self, line: str, size: int) -> float:
        runs = self._runs(line)
        return sum(face.at(size).getlength(run, direction=self._direction) for face, run in runs)

    def _runs(self, line: str) -> list[tuple[Face, str]]:
        runs = groupby(_clusters(line), self._faces.__getitem__)
        return [(face, "".join(run)) for face, run in runs]


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")


def _clusters(text: str) -> list[str]:
    """Each character, with the marks and joiners that follow it."""
    clusters: list[str] = []
    for character in text:
        follows = _is_mark(character) or unicodedata.category(character) == "Cf"
        if follows and clusters and clusters[-1] != " ":
            clusters[-1] += character
        else:
            clusters.append(character)
    return clusters


def _unbreakable(word: str) -> list[str]:
    """The pieces of a long word between which a line may end."""
    pieces: list[str] = []
    for cluster in _clusters(word):
        last = pieces[-1] if pieces else ""
        is_bound = last and (
            cluster[0] in _NEVER_FIRST
            or last[-1] in _NEVER_LAST
            or (last[-1] + cluster).isascii()
            or unicodedata.combining(last[-1]) == 9  # A virama joins two consonants.
        )
        if is_bound and len(last) < 20:
            pieces[-1] += cluster
        else:
            pieces.append(cluster)
    return pieces
