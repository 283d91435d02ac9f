from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from natstim.common.arrays import Patches
from natstim.stimuli.manipulations import MANIPULATIONS, Manipulation
from natstim.stimuli.source import norms


@MANIPULATIONS.register("high-contrast")
class HighContrast(Manipulation):
    """Natural patches come only from above the median norm.

    Shuffled patches can fall below it, which is a cue even against a perfect model. The paper's
    Experiment 4 has this flaw. Imported samples, which are no shuffles, pass the same cut.
    """

    order = 10

    @classmethod
    def admits(cls, pool: Patches) -> NDArray[np.bool_]:
        lengths = norms(pool)
        return lengths > float(np.median(lengths))

    def admits_samples(self, samples: Patches) -> NDArray[np.bool_]:
        return norms(samples) >= self._lowest

    @cached_property
    def _lowest(self) -> float:
        return float(norms(self.source.pool)[self.source.admitted].min(initial=np.inf))
