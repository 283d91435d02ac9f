import numpy as np

from natstim.common.arrays import Patches
from natstim.stimuli.manipulations import MANIPULATIONS, Manipulation


@MANIPULATIONS.register("independent")
class Independent(Manipulation):
    """Each model texture is shuffled from a natural set of its own, which is not shown.

    A shuffle across patches, as `ica`'s is, would otherwise copy parts of the tiles that a morph
    keeps into the tiles that it swaps, which is a cue even against a perfect model.
    """

    order = 15

    def adjust(self, shuffled: Patches, natural: Patches, rng: np.random.Generator) -> Patches:
        assert self.model is not None
        if self.model.imported:
            return shuffled
        return self.model.shuffles(self.source.draw(rng), 1, rng)[0]
