"""Where a session's textures come from: stimgen, or a table's picture files."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from natstim.common.progress import Progress
from natstim.control.compiling import Compiler, Size
from natstim.control.null_levels import null_levels
from natstim.control.pictures import Pictures
from natstim.control.session_fits import SessionFits
from natstim.control.trials import StoredTrial
from natstim.errors import InputError
from natstim.experiment.phases import TEST
from natstim.experiment.picture_table import PictureTable
from natstim.experiment.plan import PlannedTrial
from natstim.rpc.stimgen import StimgenClient
from natstim.sessions.textures import pack_texture
from natstim.stimuli.numbering import SampleCounter
from natstim.stimuli.request import NATURAL, Request
from natstim.stimuli.stimulus import TILES, Stimulus
from natstim.v1.session_pb2 import Origin, Session, Texture


class TextureSource(ABC):
    def __init__(self, compiler: Compiler, plan: Sequence[PlannedTrial]) -> None:
        self._compiler, self._plan = compiler, plan

    @abstractmethod
    def sizes(self, trial: PlannedTrial) -> list[Size]:
        """The height and width of each of a trial's textures."""

    @abstractmethod
    def get_ready(self, session: Session, progress: Progress) -> None:
        """Do the slow work, and note in the session what the textures are made from."""

    @abstractmethod
    def trials(self) -> Iterator[StoredTrial]:
        """The plan's trials, in order."""


class ModelTextures(TextureSource):
    def __init__(
        self,
        compiler: Compiler,
        plan: Sequence[PlannedTrial],
        stimgen: StimgenClient,
        seed: int,
        fits: SessionFits,
    ) -> None:
        super().__init__(compiler, plan)
        self._stimgen, self._fits = stimgen, fits
        counter = SampleCounter(seed)
        self.requests = [self._at_each_level(each, counter.number(each.request)) for each in plan]
        """For each trial, a request for each level of its track, or one if they are all alike."""

    def sizes(self, trial: PlannedTrial) -> list[Size]:
        return [(TILES * trial.patch_size,) * 2] * trial.task.textures

    def get_ready(self, session: Session, progress: Progress) -> None:
        firsts = [levels[0] for levels in self.requests]
        self._fits.check_requests(firsts)
        self._fits.fit_models(firsts, progress)
        # If a model is imported again from here on, stimgen rejects the rest of the session.
        self.requests = [list(map(self._fits.pin_request, levels)) for levels in self.requests]
        self._null_levels = self._measure_null_levels(progress)
        [first] = self._stimgen.generate_many(self.requests[0][:1])
        session.corpus, session.corpus_digest = first.corpus, first.corpus_digest
        session.versions["stimgen"] = first.versions

    def trials(self) -> Iterator[StoredTrial]:
        stimuli = self._stimgen.generate_many(each for levels in self.requests for each in levels)
        for planned, requests in zip(self._plan, self.requests, strict=True):
            levels = list(islice(stimuli, len(requests)))
            textures = [list(map(pack_texture, level.textures)) for level in levels]
            trial, stored = self._compiler.stored(planned, textures, levels[-1].sources)
            trial.origin.CopyFrom(self._origin(planned, levels))
            yield trial, stored

    def _at_each_level(self, trial: PlannedTrial, request: Request) -> list[Request]:
        if not trial.adaptive:
            return [request]
        levels = [
            replace(request, morph=task.design.morph, binary_white=task.design.binary_white)
            for task in self._compiler.tasks_of(trial)
        ]
        return levels if levels[0] != levels[-1] else levels[:1]

    def _measure_null_levels(self, progress: Progress) -> dict[object, float | None]:
        """For each cell. A track's has no one level, and is not tested against chance."""
        cells = {
            trial.group: (trial.task, requests[0])
            for trial, requests in zip(self._plan, self.requests, strict=True)
            if trial.phase == TEST and trial.model != NATURAL and not trial.adaptive
        }
        levels = null_levels(self._stimgen, list(cells.values()), progress)
        return dict(zip(cells, levels, strict=True))

    def _origin(self, planned: PlannedTrial, levels: Sequence[Stimulus]) -> Origin:
        stimulus, fit = levels[0], self._fits.get_fit(planned.model, planned.patch_size)
        assert fit
        scored = fit.HasField("log_likelihood")
        return Origin(
            seed=stimulus.seed,
            set_seed=stimulus.set_seed,
            model_digest=stimulus.model_digest,
            reference_digest=stimulus.reference_digest,
            model_corpus_digest=stimulus.model_corpus_digest,
            # They would be those of a level that may never be shown.
            log_densities=() if levels[1:] else stimulus.log_densities,
            log_likelihood=fit.log_likelihood if scored else None,
            bits_over_gaussian=fit.bits_over_gaussian if scored else None,
            null_level=self._null_levels.get(planned.group),
        )


class PictureTextures(TextureSource):
    def __init__(
        self,
        compiler: Compiler,
        plan: Sequence[PlannedTrial],
        table: PictureTable,
        pixels_per_degree: float,
    ) -> None:
        super().__init__(compiler, plan)
        self._table, self._pictures = table, Pictures(table, pixels_per_degree)

    def sizes(self, trial: PlannedTrial) -> list[Size]:
        return [(texture.height, texture.width) for texture in self._textures(trial)]

    def get_ready(self, session: Session, progress: Progress) -> None:
        session.corpus, session.corpus_digest = self._table.path.name, self._table.digest

    def trials(self) -> Iterator[StoredTrial]:
        for planned in self._plan:
            assert planned.row
            sources = [f"file:{picture}" for picture in planned.row.pictures]
            yield self._compiler.stored(planned, [self._textures(planned)], sources)

    def _textures(self, trial: PlannedTrial) -> list[Texture]:
        assert trial.row
        widest = max(task.design.layout.width_deg(0) for task in self._compiler.tasks_of(trial))
        try:
            return [self._pictures.texture(picture, widest) for picture in trial.row.pictures]
        except InputError as error:
            raise InputError(f"{self._table.path}, line {trial.row.line}: {error}") from None
