import numpy as np

from natstim.common.arrays import Patches
from natstim.stimuli.manipulations import MANIPULATIONS, Manipulation
from natstim.stimuli.request import Request


@MANIPULATIONS.register("sample-scramble")
class SampleScramble(Manipulation):
    """The pixels within each patch, natural and model, are permuted."""

    order = 80
    fair = True

    def finish(self, sets: Patches, request: Request, rng: np.random.Generator) -> Patches:
        return rng.permuted(sets.reshape(-1, request.patch_size**2), axis=1).reshape(sets.shape)
