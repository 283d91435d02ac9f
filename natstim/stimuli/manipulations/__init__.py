"""Changes to a stimulus that take a cue away. Each is one class in one file."""

from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray

from natstim.common.arrays import Patches
from natstim.common.registry import Registry
from natstim.errors import InputError
from natstim.stimuli.request import Request
from natstim.stimuli.source import Source

if TYPE_CHECKING:
    from natstim.models import Model


class Manipulation:
    """Overrides any of three steps: `admits`, `adjust` and `finish`, which run in that order.

    One instance serves every stimulus of one model and source, from several threads. So the
    constructor is the place for slow preparation, and the steps change neither the instance nor
    their arguments. The first line of a subclass's docstring describes it to users.
    """

    order: ClassVar[int] = 50
    """Within a step, lower goes first, and equals go by name."""
    fair: ClassVar[bool] = False
    """True if it treats all textures alike. The null level of any other one is measured."""

    def __init__(self, model: Model | None, source: Source) -> None:
        """`model` is None in a catch trial, where `adjust` is never called."""
        self.model, self.source = model, source

    @classmethod
    def admits(cls, pool: Patches) -> NDArray[np.bool_]:
        """Which patches of the pool may be shown as natural. It cannot depend on the model."""
        return np.ones(len(pool), dtype=bool)

    def admits_samples(self, samples: Patches) -> NDArray[np.bool_]:
        """Which of an imported model's samples may be shown."""
        return np.ones(len(samples), dtype=bool)

    def adjust(self, shuffled: Patches, natural: Patches, rng: np.random.Generator) -> Patches:
        """Change one model set of 64 patches, in log luminance, or shuffle anew to replace it."""
        return shuffled

    def finish(self, sets: Patches, request: Request, rng: np.random.Generator) -> Patches:
        """Change all the sets, (alternatives, 64, size, size), as luminance from 0 to 1."""
        return sets


MANIPULATIONS: Registry[type[Manipulation]] = Registry(
    "manipulation", __name__, "natstim.manipulations"
)


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """The names in the order in which they apply, whatever order they came in."""
    ordered = tuple(sorted(names, key=lambda name: (MANIPULATIONS[name].order, name)))
    for name, following in pairwise(ordered):
        if name == following:
            raise InputError(f"The manipulation {name!r} is listed twice. List it once.")
    return ordered
