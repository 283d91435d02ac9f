import numpy as np

from natstim.common.arrays import Patches
from natstim.stimuli.manipulations import MANIPULATIONS, Manipulation
from natstim.stimuli.request import Request


@MANIPULATIONS.register("binary")
class Binary(Manipulation):
    """The brighter half of each patch's pixels are a dimmed white, and the rest are black.

    The half is rounded down (4 of 9, 12 of 25), and ties are broken at random.
    """

    order = 70
    fair = True

    def finish(self, sets: Patches, request: Request, rng: np.random.Generator) -> Patches:
        pixels = sets.reshape(-1, request.patch_size**2)
        brightest_first = np.lexsort((rng.random(pixels.shape), -pixels))
        binary = np.zeros_like(pixels)
        white = brightest_first[:, : pixels.shape[1] // 2]
        np.put_along_axis(binary, white, request.binary_white, axis=1)
        return binary.reshape(sets.shape)
