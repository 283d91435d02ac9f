"""Making a session whole: every model fitted, every texture made, all of it stored."""

import uuid
from collections.abc import Iterator, Mapping, Sequence

import natstim
from natstim.adaptive import Adaptive
from natstim.common.identifiers import as_seen
from natstim.common.progress import Progress, silent
from natstim.control.compiling import Compiler, Size
from natstim.control.session_fits import SessionFits
from natstim.control.sources import ModelTextures, PictureTextures, TextureSource
from natstim.control.trials import StoredTrial
from natstim.errors import InputError, StorageError, check_choice
from natstim.experiment.phases import TEST
from natstim.experiment.plan import PlannedTrial, plan_trials
from natstim.experiment.protocol import Protocol
from natstim.rpc.display import DisplayClient
from natstim.rpc.logger import LoggerClient
from natstim.rpc.stimgen import StimgenClient
from natstim.sessions.frames import FRAME_SETTINGS, shown_ms
from natstim.sessions.validation import check_label
from natstim.v1.display_pb2 import PreflightResponse, TrialShape
from natstim.v1.logger_pb2 import EnrolRequest
from natstim.v1.session_pb2 import Session, SessionSummary
from natstim.v1.stimgen_pb2 import CorpusInfo

BYTES_PER_TRIAL = 1000
"""Beside its textures."""
SHAPES_PER_CALL = 2000
"""Few enough for the display to check within a call's deadline."""


def subject_id(text: str) -> str:
    """The same id, whichever keyboard, system or clipboard it came from."""
    subject = as_seen(str(text))
    check_label("The subject", subject)
    return subject


def blank_session(subject: str, protocol: str, simulated: bool, seed: int) -> Session:
    return Session(
        # The letter keeps a spreadsheet from reading the id as a number.
        id=f"s{uuid.uuid4().hex}",
        subject=subject,
        protocol=protocol,
        seed=seed,
        simulated=simulated,
        versions={"natstim": natstim.__version__},
    )


def select_corpus(stimgen: StimgenClient, protocol: Protocol, requested: str) -> CorpusInfo:
    """Return the corpus that was requested, or else the protocol's, or else the rig's first."""
    corpora = {corpus.name: corpus for corpus in stimgen.corpora()}
    if requested:
        return corpora[check_choice("corpus", requested, corpora)]
    try:
        return corpora[check_choice("corpus", protocol.corpus or next(iter(corpora)), corpora)]
    except InputError as error:
        raise InputError(f"{protocol.file}: corpus: {error}") from None


class SessionPlan:
    """A protocol's trials for one seed, as this rig's screen can show them."""

    def __init__(
        self,
        stimgen: StimgenClient,
        display: DisplayClient,
        fits: SessionFits,
        protocol: Protocol,
        seed: int,
        block_order: int | None = None,
        progress: Progress = silent,
    ) -> None:
        self._stimgen, self._display, self._fits = stimgen, display, fits
        self._seed, self._block_order = seed, block_order
        self._screen = None
        if protocol.table or protocol.adaptive:
            # The refresh rate is known only once it has been measured.
            by_frames = protocol.adaptive and protocol.adaptive.vary in FRAME_SETTINGS
            self._screen = display.preflight([], preview_only=not by_frames)
        self._lay_out(protocol, progress)
        # Textures of different patch sizes round to different widths.
        tracked = {trial.patch_size: trial for trial in self.compiler.examples() if trial.adaptive}
        rules = {size: self._showable_rule(trial) for size, trial in tracked.items()}
        if any(rule != protocol.adaptive for rule in rules.values()):
            if len(set(rules.values())) == 1:
                protocol = protocol.model_copy(update={"adaptive": rules[min(rules)]})
            self._lay_out(protocol, progress, rules)

    def _lay_out(
        self, protocol: Protocol, progress: Progress, rules: Mapping[int, Adaptive] = {}
    ) -> None:
        self.protocol = protocol
        self.trials = plan = plan_trials(protocol, self._seed, self._block_order)
        self.compiler = Compiler(protocol, plan, rules)
        self.source: TextureSource
        if protocol.table and self._screen:
            density = self._screen.pixels_per_degree
            self.source = PictureTextures(self.compiler, plan, protocol.table, density)
        else:
            self.source = ModelTextures(self.compiler, plan, self._stimgen, self._seed, self._fits)
        examples = list(self.compiler.examples())
        self._sizes: dict[object, list[Size]] = {}
        for done, trial in enumerate(examples):
            if protocol.table:
                progress("Reading the pictures", done / len(examples))
            self._sizes[trial.group] = self.source.sizes(trial)

    def _showable_rule(self, example: PlannedTrial) -> Adaptive:
        """With its levels rounded to frames, tiles or pixels, and each kept once."""
        rule = self.protocol.adaptive
        assert rule
        assert self._screen
        levels = [task.design.level(rule.vary) for task in self.compiler.tasks_of(example)]
        if rule.vary in FRAME_SETTINGS:
            levels = [shown_ms(rule.vary, level, self._screen.refresh_hz) for level in levels]
        elif rule.vary.startswith("size_deg"):
            scale = 1 if rule.vary == "size_deg" else example.patch_size
            previews = self.preview(example).previews
            widths = (
                next(s for s in each.steps if s.items).items[0].width_deg for each in previews
            )
            levels = [round(width / scale, 4) for width in widths]
        if len(showable := tuple(sorted(set(levels)))) < 2:
            raise InputError(
                f"{self.protocol.file}: adaptive.levels: on this screen they all come to "
                f"{rule.vary} = {levels[0]:g}. Spread them further."
            )
        return rule.model_copy(update={"levels": showable})

    def preview(self, trial: PlannedTrial | None = None) -> PreflightResponse:
        """One trial, by default the first test trial, at each level that it may take."""
        trial = trial or next((each for each in self.trials if each.phase == TEST), self.trials[0])
        shapes = self.compiler.shapes_of(trial, self._sizes[trial.group])
        return self._preflight(shapes, preview_only=True)

    def check_screen(self, demo: bool = False) -> None:
        """Raise if the rig cannot show every trial and every text as asked."""
        # Each row of a table may have a marker code of its own. Only the highest can be too high.
        examples: dict[object, PlannedTrial] = {}
        for trial in sorted(self.compiler.examples(), key=self.compiler.marker):
            examples[trial.phase, trial.cell, *self._sizes[trial.group]] = trial
        shapes = [
            shape
            for trial in examples.values()
            for shape in self.compiler.shapes_of(trial, self._sizes[trial.group])
        ]
        shapes[0].messages[:] = sorted({trial.message for trial in self.trials} - {""})
        for start in range(0, len(shapes), SHAPES_PER_CALL):
            self._preflight(shapes[start : start + SHAPES_PER_CALL], demo=demo)

    def _preflight(self, shapes: Sequence[TrialShape], **options: bool) -> PreflightResponse:
        try:
            return self._display.preflight(shapes, text_json=_text_json(self.protocol), **options)
        except InputError as error:
            raise InputError(f"{self.protocol.file}: {error}") from None

    def check_room(self, logger: LoggerClient) -> None:
        """Refuse at once what would fill the logger's disk."""
        bytes_of = {
            trial.group: 4 * sum(height * width for height, width in self._sizes[trial.group])
            for trial in self.compiler.examples()
        }
        if self.protocol.table:
            # A picture is stored once, however often it is shown.
            pictures = {
                (name, size)
                for trial in self.compiler.examples()
                if trial.row
                for name, size in zip(trial.row.pictures, self._sizes[trial.group], strict=True)
            }
            needed = 4 * sum(height * width for _, (height, width) in pictures)
        else:
            needed = sum(bytes_of[trial.group] * (1 + trial.adaptive) for trial in self.trials)
        masked = {
            trial.group for trial in self.compiler.examples() if self.compiler.is_masked(trial)
        }
        for trial in self.trials:
            sizes = set(self._sizes[trial.group]) if trial.group in masked else ()
            needed += BYTES_PER_TRIAL + 4 * sum(height * width for height, width in sizes)
        storage = logger.storage()
        # The session passes through a spool and the write-ahead log on its way into the file.
        if (wanted := 3 * needed + storage.reserve_bytes) > storage.free_bytes:
            raise StorageError(
                f"This session takes {needed / 2**20:,.0f} MiB, and storing it needs "
                f"{wanted / 2**20:,.0f} MiB free on the logger's disk, which has "
                f"{storage.free_bytes // 2**20:,}. Free some space, or shorten the protocol."
            )

    def store(
        self,
        logger: LoggerClient,
        session: Session,
        progress: Progress,
        enrol: EnrolRequest | None = None,
    ) -> SessionSummary:
        session.text_json = _text_json(self.protocol)
        self.source.get_ready(session, progress)

        def trials() -> Iterator[StoredTrial]:
            for trial, textures in self.source.trials():
                yield trial, textures
                progress("Making the stimuli", trial.number / len(self.trials))

        fits = self._fits.fetch_new_fits()
        return logger.store_session(
            session, trials(), self.compiler.tracks(), fits=fits, enrol=enrol
        )


def _text_json(protocol: Protocol) -> str:
    """With every default spelt out, so that an upgrade cannot reword a half-done session."""
    return protocol.text.model_dump_json()
