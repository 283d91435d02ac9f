from typing import TYPE_CHECKING

import numpy as np

from natstim.common.arrays import Patches
from natstim.stimuli.manipulations import MANIPULATIONS, Manipulation
from natstim.stimuli.source import Source, norms
from natstim.stimuli.stimulus import SET_SIZE

if TYPE_CHECKING:
    from natstim.models import Model

GAMMA_SCALED = ("rnd", "ica")
GAMMA_SHAPES = 2.0 ** np.arange(-1, 6)
MAX_SIMULATED_SETS = 600
MAX_SIMULATED_PIXELS = 2**22


@MANIPULATIONS.register("contrast-match")
class ContrastMatch(Manipulation):
    """The model's patches get the natural patches' norms, rank for rank, and new positions.

    Patches of `rnd` and `ica` are first scaled by a gamma variable. That only changes their
    ranks, so the gamma's shape matters and its scale does not.
    """

    order = 30

    def __init__(self, model: Model | None, source: Source) -> None:
        super().__init__(model, source)
        self.gamma_shape: float | None = None
        if model is not None and model.name in GAMMA_SCALED:
            self.gamma_shape = _least_disturbing_shape(model, source)

    def adjust(self, shuffled: Patches, natural: Patches, rng: np.random.Generator) -> Patches:
        return rng.permutation(match_norms(shuffled, natural, self.gamma_shape, rng))


def match_norms(
    shuffled: Patches, natural: Patches, gamma_shape: float | None, rng: np.random.Generator
) -> Patches:
    """The shuffled patches with the natural norms, from the smallest up."""
    lengths = norms(shuffled)
    scaled = lengths if gamma_shape is None else lengths * rng.gamma(gamma_shape, size=len(lengths))
    ranked = np.argsort(scaled, kind="stable")
    # A flat patch has no pattern to scale up, and stays flat.
    gains = np.sort(norms(natural)) / np.where(lengths > 0, lengths, 1)[ranked]
    matched: Patches = shuffled[ranked] * gains[:, None, None]
    return matched


def _least_disturbing_shape(model: Model, source: Source) -> float:
    """The shape at which simulated model sets come closest to the natural pixel covariance."""
    rng = np.random.default_rng(0)
    sets = min(MAX_SIMULATED_SETS, MAX_SIMULATED_PIXELS // (SET_SIZE * source.pool[0].size))
    naturals = [source.draw(rng) for _ in range(sets)]
    pairs = [(model.shuffle(natural, rng), natural) for natural in naturals]
    target = _scatter(naturals)

    def disturbance(shape: float) -> float:
        matched = [match_norms(*pair, shape, rng) for pair in pairs]
        return float(np.linalg.norm(_scatter(matched) - target))

    return float(min(GAMMA_SHAPES, key=disturbance))


def _scatter(sets: list[Patches]) -> Patches:
    pixels = np.reshape(sets, (-1, sets[0][0].size))
    return np.asarray(pixels.T @ pixels)
