"""The protocols and studies on offer. The page names one of these, and can never give a path."""

from collections.abc import Sequence
from pathlib import Path

from natstim.console.views import View
from natstim.errors import InputError, check_choice
from natstim.experiment.protocol import Protocol, builtin_protocols
from natstim.experiment.study import Study, builtin_studies, load_experiment, study_file


class Experiments:
    """A file is read again at each use, so that an edit needs no restart."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._names = [*dict.fromkeys([*map(str, files), *builtin_protocols(), *builtin_studies()])]
        self._studies = [name for name in self._names if study_file(name)]

    def load(self, name: str) -> Protocol | Study:
        return load_experiment(check_choice("protocol or study", name, self._names))

    def study(self, name: str) -> Study:
        if not isinstance(study := self.load(name), Study):
            raise InputError(f"{name} is a protocol, not a study.")
        return study

    def experiments(self) -> View:
        protocols = [name for name in self._names if name not in self._studies]
        return {"protocols": protocols, "studies": self._studies}

    def describe(self, name: str) -> View:
        experiment = self.load(name)
        sessions = experiment.protocols if isinstance(experiment, Study) else ()
        return {"description": experiment.description, "sessions": [p.name for p in sessions]}
