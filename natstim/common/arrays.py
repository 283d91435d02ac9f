"""The one array type, and the one way in which a seed becomes random numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from natstim.errors import InputError, check_range

Array = NDArray[Any]
Patches = NDArray[np.float64]
"""(count, size, size): log luminance, each patch of mean 0."""
Seed = int | np.random.Generator
MAX_SEED = 2**53 - 1
"""The largest integer that JavaScript, MATLAB and JSON all hold exactly."""


def check_whole(what: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise InputError(f"{what} must be a whole number, not {value!r:.60}.")
    check_range(what, int(value), low, high)
    return int(value)


def check_seed(seed: object) -> int:
    return check_whole("The seed", seed, 0, 2**64 - 1)


def random_generator(seed: Seed) -> np.random.Generator:
    if isinstance(seed, np.random.Generator):
        return seed
    return np.random.default_rng(check_seed(seed))
