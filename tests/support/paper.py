"""The designs of Gerhard, Wichmann & Bethge (2013), written apart from the protocol files."""

from itertools import product
from typing import NamedTuple


class Design(NamedTuple):
    cells: list
    per_cell: int
    total: int
    alternatives: int = 2
    timing: tuple = ("timed", 3900)


def cells(models, sizes, *conditions):
    return list(product(models.split(), sizes, conditions or ["unperturbed"]))


FOUR, SIX, MEC = "rnd ica l2 lp", "rnd ica l2 lp ips gps", "mec2 mec4 mec8 mec16"
SMALL, ALL = (3, 4, 5), (3, 4, 5, 8)
HALVES = "high-contrast", "high-contrast+binary"
UNLIMITED = 2, ("unlimited", 3900)

PAPER = {
    "exp1": Design(cells(SIX, SMALL), 30, 540),
    "exp1-mec": Design(cells(MEC, ALL), 30, 480),
    "exp1-4afc": Design(cells(SIX, ALL), 36, 864, 4, ("unlimited", 5400)),
    "exp1-4afc-mec": Design(cells(MEC, ALL), 36, 576, 4, ("unlimited", 5400)),
    **{
        f"exp2-{kind}": Design(
            cells(SIX, SMALL, f"{kind}-scramble") + cells("mec16", (4, 5, 8), f"{kind}-scramble"),
            30,
            630,
        )
        for kind in ("global", "sample")
    },
    "exp3": Design(cells(FOUR, ALL, "unperturbed", "contrast-match"), 36, 1152, *UNLIMITED),
    "exp4": Design(cells(FOUR, ALL, *HALVES), 36, 1152, *UNLIMITED),
    "exp4-mec": Design(cells(MEC, ALL, *HALVES), 36, 1152, *UNLIMITED),
}
