"""Textures of any model, with no session."""

from natstim.console.jobs import Job
from natstim.console.typed import whole_number
from natstim.console.views import View, pictures, texture_labels
from natstim.control.fitting import fit_all
from natstim.control.rig import Rig
from natstim.stimuli.request import NATURAL, Request


class Gallery:
    def __init__(self, rig: Rig) -> None:
        self._stimgen = rig.stimgen

    def catalogue(self) -> View:
        models = self._stimgen.models()
        return {
            "corpora": [corpus.name for corpus in self._stimgen.corpora()],
            "models": [model.name for model in models if model.shuffles or model.imported],
            "imported": {
                model.name: [fit.patch_size for fit in model.fits]
                for model in models
                if model.imported
            },
            "manipulations": {
                each.name: each.description for each in self._stimgen.manipulations()
            },
        }

    def stimulus(
        self,
        job: Job,
        model: str,
        patch_size: str,
        seed: str,
        manipulations: list[str],
        corpus: str = "",
        reference: str = NATURAL,
        morph: float = 1,
    ) -> View:
        request = Request(
            model,
            whole_number("The patch size", patch_size),
            whole_number("The seed", seed),
            manipulations=tuple(manipulations),
            corpus=corpus,
            natural=0,
            reference=reference,
            morph=morph,
        )
        self._stimgen.check([request])
        needs = {(name, request.patch_size): request for name in (model, *request.model_names)}
        fit_all(self._stimgen, needs, job.progress)
        [stimulus] = self._stimgen.generate_many([request])
        return {
            "pictures": pictures(stimulus.textures),
            "labels": texture_labels(stimulus.sources),
            "log_densities": list(stimulus.log_densities),
            "condition": request.condition,
            "corpus": stimulus.corpus,
        }
