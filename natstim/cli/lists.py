"""Options that take several numbers."""

import re
from typing import Any

from typer.core import TyperCommand

_LISTS = ("--patch-size", "--seed")


class WithLists(TyperCommand):
    """Reads `--patch-size 3 4 5` and `--patch-size 3,4,5` as the option given three times."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt_out: list[str] = []
        for word in args:
            option, equals, value = word.partition("=")
            for part in (option, value) if equals and option in _LISTS else (word,):
                follows = [each for each in spelt_out[-2:] if each in _LISTS]
                if not follows or not re.fullmatch(r"[0-9]+(,[0-9]+)*,?", part):
                    spelt_out.append(part)
                    continue
                if spelt_out[-1] in _LISTS:
                    spelt_out.pop()
                for number in re.findall("[0-9]+", part):
                    spelt_out += [follows[-1], number]
        return super().parse_args(ctx, spelt_out)
