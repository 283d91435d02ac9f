"""One model under the probes. Each measurement is made once, for both figures and findings."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from natstim.common.arrays import Array
from natstim.common.progress import Progress, silent
from natstim.cortex.contour_statistics import Contours, contours
from natstim.cortex.gain_control import GainControl, fit_gain_control
from natstim.cortex.receptive_fields import GaborFits, fit_gabors
from natstim.cortex.tuning_curves import Tuning, tuning, without_gains
from natstim.errors import InputError, check_range
from natstim.images import Corpus
from natstim.models import MAX_PATCH_SIZE, Features, Model
from natstim.models.neural.pooling import Pooled
from natstim.models.neural.sequences import along_paths, eye_paths, frame_runs, from_runs
from natstim.models.neural.v2 import ContourUnits

PATCHES = 20_000
MAX_IMAGES = 32
MIN_PATCH_SIZE = 4
MIN_FEATURES = 8
CONTOUR_PATCH_SIZE = 24


def check_explorable(name: str, kind: type[Model], size: int) -> None:
    if not issubclass(kind, Features | ContourUnits):
        raise InputError(f"The {name} model has no features to explore. Try ica, isa or tica.")
    check_range("The patch size to explore", size, MIN_PATCH_SIZE, MAX_PATCH_SIZE)


class Study:
    """`frames` says that the corpus holds a video's frames, from which to take sequences.

    Patches are kept by image, since those of one image are not independent of each other.
    """

    def __init__(
        self, model: Model, corpus: Corpus, frames: bool = False, progress: Progress = silent
    ) -> None:
        check_explorable(model.name, type(model), model.patch_size)
        assert isinstance(model, Features | ContourUnits)
        if len(model.unmixing) < MIN_FEATURES:
            raise InputError(f"Exploring takes {MIN_FEATURES} features or more.")
        self.model, self.corpus, self.frames, self.progress = model, corpus, frames, progress
        self._results: dict[object, Any] = {}

    def rng(self) -> np.random.Generator:
        """A stream other than that of the training patches."""
        return np.random.default_rng([self.model.seed, 1])

    def once[Result](self, probe: Callable[[Study], Result]) -> Result:
        """`probe(self)`, kept for the other measures that need it."""
        if probe not in self._results:
            self._results[probe] = probe(self)
        result: Result = self._results[probe]
        return result

    def draw_by_image(self, size: int) -> Array:
        """(images, count, size, size), from images that are large enough and not blank."""
        rng, corpus = self.rng(), self.corpus
        wanted = min(len(corpus), MAX_IMAGES)
        drawn: list[Array] = []
        for number in rng.permutation(len(corpus)).tolist():
            self.progress("Drawing patches", len(drawn) / wanted)
            patches = corpus.picture(number).draw(size, PATCHES // wanted, rng, corpus.dequantise)
            if len(patches) and np.ptp(patches, axis=(1, 2)).any():
                drawn.append(patches - patches.mean(axis=(1, 2), keepdims=True))
            if len(drawn) == wanted:
                break
        if not drawn:
            raise InputError(
                f"The probes need {size}×{size} patches, and every image in {corpus.path} is "
                "smaller than that, or blank."
            )
        return np.array(drawn)

    def pairs_by_image(self) -> Array:
        """(images, count, 2, size, size): a patch and its next. In a video, by pair of frames."""
        size, rng = self.model.patch_size, self.rng()
        if self.frames:
            runs = rng.permutation(frame_runs(self.corpus, 2))[:MAX_IMAGES].tolist()
            count = PATCHES // len(runs)
            return np.array([from_runs(self.corpus, [run], size, count, rng) for run in runs])
        scenes = self.draw_by_image(size + 1)
        return np.array([along_paths(each, eye_paths(len(each), 2, rng), size) for each in scenes])

    @cached_property
    def _patches_by_image(self) -> Array:
        return self.draw_by_image(self.model.patch_size)

    @cached_property
    def patches(self) -> Array:
        """The images take turns."""
        return np.concatenate(self._patches_by_image.swapaxes(0, 1))

    @cached_property
    def contrast(self) -> float:
        return float(self.patches.std())

    @cached_property
    def responses(self) -> Array:
        return self.model.responses(self.patches)

    @property
    def responses_by_image(self) -> Array:
        """(images, count, features)."""
        images, count = self._patches_by_image.shape[:2]
        return self.responses.reshape(count, images, -1).swapaxes(0, 1)

    @cached_property
    def fields(self) -> Array:
        """The filters without the whitening gains, which is how their shapes are judged."""
        return without_gains(self.model.filters)

    @cached_property
    def gabor_fits(self) -> GaborFits:
        return fit_gabors(self.fields, self.progress)

    @property
    def pooling(self) -> Array:
        """(cells, features). Without complex cells, each feature is a cell."""
        model = self.model
        return model.pooling if isinstance(model, Pooled) else np.eye(len(model.unmixing))

    @cached_property
    def simple_tuning(self) -> Tuning:
        self.progress("Tuning simple cells", 0)
        return tuning(self.model.filters)

    @cached_property
    def complex_tuning(self) -> Tuning:
        self.progress("Tuning complex cells", 0)
        return tuning(self.model.filters, self.pooling)

    @cached_property
    def gain_control(self) -> GainControl:
        seen, _ = np.array_split(self.responses_by_image, 2, axis=1)
        return fit_gain_control(np.concatenate(seen), progress=self.progress)

    @property
    def unseen_by_image(self) -> Array:
        """Responses that the gain control was not fitted to."""
        return np.array_split(self.responses_by_image, 2, axis=1)[1]

    @cached_property
    def contours_by_image(self) -> list[Contours]:
        self.progress("Measuring contours", 0)
        return [contours(patches) for patches in self.draw_by_image(CONTOUR_PATCH_SIZE)]
