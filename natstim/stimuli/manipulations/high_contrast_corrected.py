import numpy as np

from natstim.common.arrays import Patches
from natstim.errors import InputError
from natstim.stimuli.manipulations import MANIPULATIONS
from natstim.stimuli.manipulations.high_contrast import HighContrast
from natstim.stimuli.source import norms

BATCH = 144
"""Patches shuffled at a time. About half pass the cut, so one batch is usually enough."""

MAX_BATCHES = 100


@MANIPULATIONS.register("high-contrast-corrected")
class HighContrastCorrected(HighContrast):
    """Natural and model patches both come only from above the median natural norm.

    A shuffle preserves the distribution of all patches, not that of the upper half. So the natural
    set is put back among patches of any contrast, they are all shuffled, and the cut comes last.
    Shuffling the upper half again until it passes would leave a cue in `rnd` and `ica`.
    """

    order = 20

    def adjust(self, shuffled: Patches, natural: Patches, rng: np.random.Generator) -> Patches:
        assert self.model is not None
        if self.model.imported:
            return shuffled
        # Seeded by the natural set, so that all the model sets of a trial share their company.
        company = np.random.default_rng(np.frombuffer(natural[0].astype("<f8").tobytes(), "<u4"))
        waiting, passed = natural, natural[:0]
        for _ in range(MAX_BATCHES):
            batch = company.choice(self.source.pool, BATCH, replace=len(self.source.pool) < BATCH)
            places = np.flatnonzero(norms(batch) >= self._lowest)[: len(waiting)]
            batch[places], waiting = waiting[: len(places)], waiting[len(places) :]
            batch = self.model.shuffle(batch, rng)
            passed = np.concatenate([passed, batch[norms(batch) >= self._lowest]])
            if len(passed) >= len(natural):
                return passed[: len(natural)]
        raise InputError(
            f"Only {len(passed)} of {MAX_BATCHES * BATCH:,} patches shuffled by {self.model.name} "
            "are above the median natural norm, so high-contrast-corrected cannot be used with it."
        )
