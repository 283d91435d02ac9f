"""A model beside its control: the same model, fitted to the same images with scrambled phases."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from natstim.cache.fits import CachedFit
from natstim.common.folders import fits_folder
from natstim.common.progress import Progress, silent
from natstim.cortex.scrambling import scrambled
from natstim.cortex.study import Study, check_explorable
from natstim.images import Corpus
from natstim.models import model_class
from natstim.models.base import Model
from natstim.models.fitting import get_option_defaults
from natstim.models.neural.reduction import usual_components


@dataclass(frozen=True)
class Comparison:
    study: Study
    control: Study
    count: int
    """Of the patches that the control was fitted to."""
    saved: bool = False
    """Whether the model came from a file, which does not say what it was fitted to."""

    @classmethod
    def of_new_model(
        cls,
        name: str,
        corpus: Corpus,
        size: int,
        count: int,
        *,
        components: int | None = None,
        seed: int = 0,
        frames: bool = False,
        progress: Progress = silent,
    ) -> Self:
        """Fit both, or take them from the cache."""
        check_explorable(name, model_class(name), size)
        # These keep every dimension by default, for stimuli. The probes do better after PCA.
        if components is None and name in ("rnd", "ica", "isa"):
            components = usual_components(size)
        options = {} if components is None else {"components": components}
        fit = CachedFit(
            fits_folder(), corpus, size, seed, count, model=name, options=options, frames=frames
        )
        fit.check()
        corpus.compute_digest(progress)
        study = Study(fit.get(progress), corpus, frames, progress)
        return cls(study, _control(fit, progress), count)

    @classmethod
    def of_saved_model(
        cls,
        model: Model,
        corpus: Corpus,
        count: int,
        *,
        frames: bool = False,
        progress: Progress = silent,
    ) -> Self:
        """Fit only the control, with the options that the model's parameters show."""
        study = Study(model, corpus, frames, progress)
        fit = CachedFit(
            fits_folder(),
            corpus,
            model.patch_size,
            model.seed,
            count,
            model=model.name,
            options=_options_of(study),
            frames=frames,
        )
        fit.check()
        corpus.compute_digest(progress)
        return cls(study, _control(fit, progress), count, saved=True)


def _control(fit: CachedFit, progress: Progress) -> Study:
    def of_control(stage: str, share: float) -> None:
        progress(f"{stage} (control)", share)

    images = scrambled(fit.corpus, fit.frames)
    return Study(replace(fit, corpus=images).get(of_control), images, fit.frames, of_control)


def _options_of(study: Study) -> dict[str, Any]:
    model, unmixing = study.model, study.model.unmixing
    known = {name: value.item() for name, value in model.parameters().items() if not value.ndim}
    known |= {"atoms": len(unmixing), "filters": len(unmixing)}
    known["components"] = int(np.linalg.matrix_rank(unmixing))
    return {name: known[name] for name in get_option_defaults(type(model)) if name in known}
