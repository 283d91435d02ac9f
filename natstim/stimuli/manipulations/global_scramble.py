import numpy as np

from natstim.common.arrays import Patches
from natstim.stimuli.manipulations import MANIPULATIONS, Manipulation
from natstim.stimuli.request import Request


@MANIPULATIONS.register("global-scramble")
class GlobalScramble(Manipulation):
    """All the pixels of each texture, natural and model, are permuted."""

    order = 90
    fair = True

    def finish(self, sets: Patches, request: Request, rng: np.random.Generator) -> Patches:
        return rng.permuted(sets.reshape(len(sets), -1), axis=1).reshape(sets.shape)
