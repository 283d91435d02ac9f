"""Writing a bundle."""

import logging
from collections import defaultdict
from contextlib import suppress
from importlib import resources
from pathlib import Path

import numpy as np

import natstim
from natstim.analysis.examples import Stimuli
from natstim.common.spreadsheets import write_table
from natstim.control.export.bundle import contents, versions
from natstim.control.export.bundle.contents import BundledFit, BundledSession, Index
from natstim.control.export.bundle.designs import DesignFiles
from natstim.control.export.bundle.manifest import write_checksums
from natstim.control.export.output import writing_folder
from natstim.control.export.selection import Selection
from natstim.control.export.table import write_csv
from natstim.errors import InputError
from natstim.experiment.stored_study import StoredStudy
from natstim.rpc.address import SERVICES, Address
from natstim.rpc.logger import LoggerClient
from natstim.rpc.stimgen import StimgenClient
from natstim.sessions.texture_files import texture_file
from natstim.stimuli.saved import file_name
from natstim.v1.session_pb2 import SessionSummary

_log = logging.getLogger(__name__)

type FitUse = tuple[str, int, str]
"""A model's name, the patch size, and the fit's digest."""


def write_bundle(selection: Selection, path: Path, overwrite: bool) -> None:
    logger = selection.logger
    first_port = logger.address.port - SERVICES.index("logger")
    with (
        writing_folder(path, overwrite) as root,
        StimgenClient(Address(logger.address.host, first_port)) as stimgen,
    ):
        write_csv(selection, root / contents.TRIALS, overwrite=False)
        fit_uses, texture_digests = _read_digests(root)
        writer = _SessionWriter(root, logger, stimgen, DesignFiles(root, selection))
        sessions = {
            summary.session.id: writer.write_session(summary, fit_uses[summary.session.id])
            for summary in selection.sessions
            if summary.session.id in fit_uses
        }
        writer.write_image_list()
        (root / "textures").mkdir()
        for digest, texture in zip(texture_digests, logger.textures(texture_digests), strict=True):
            np.save(root / texture_file(digest, "npy"), texture)

        results, page = contents.analyse(root, Stimuli(logger.textures), selection.progress)
        page.save(root / contents.REPORT)
        page.save_figures(root / contents.FIGURES, "svg")
        contents.write_result_tables(root, results)
        index = Index(
            report_version=contents.REPORT_VERSION,
            natstim_version=natstim.__version__,
            analysis_versions=versions.get_analysis_versions(),
            sessions=sessions,
        )
        (root / contents.INDEX).write_text(index.model_dump_json(indent=2), "utf-8")
        stimulus_versions = (
            one.versions["stimgen"] for one in sessions.values() if "stimgen" in one.versions
        )
        (root / contents.REQUIREMENTS).write_text(
            versions.format_requirements(stimulus_versions), "utf-8"
        )
        for name in ("README.md", "mixed_model.R"):
            (root / name).write_bytes(resources.files(__spec__.parent).joinpath(name).read_bytes())
        write_checksums(root)


def _read_digests(root: Path) -> tuple[dict[str, set[FitUse]], list[str]]:
    """Return each session's fits, and the digests of all the textures."""
    fit_uses: dict[str, set[FitUse]] = defaultdict(set)
    textures: set[str] = set()
    roles = "model", "reference"
    columns = "session", "textures", "patch_size", *roles, *(f"{role}_digest" for role in roles)
    for row in contents.read_rows(root, columns):
        textures.update(row["textures"].split("|"))
        fit_uses[row["session"]].update(
            (row[role], int(row["patch_size"]), digest)
            for role in roles
            if (digest := row[f"{role}_digest"])
        )
    return fit_uses, sorted(textures)


class _SessionWriter:
    """Writes each session's protocol, study and fits, each of them once."""

    def __init__(
        self, root: Path, logger: LoggerClient, stimgen: StimgenClient, designs: DesignFiles
    ) -> None:
        self._root, self._logger, self._stimgen, self._designs = root, logger, stimgen, designs
        self._corpus_names = {corpus.digest: corpus.name for corpus in stimgen.corpora()}
        self._fits: dict[FitUse, BundledFit | None] = {}
        self._used_corpora: set[tuple[str, str]] = set()

    def write_session(self, summary: SessionSummary, fit_uses: set[FitUse]) -> BundledSession:
        session, enrolment = summary.session, summary.enrolment
        fits = [self._write_fit(use, session.corpus_digest) for use in sorted(fit_uses)]
        bundled = BundledSession(
            seed=session.seed,
            corpus=session.corpus,
            corpus_digest=session.corpus_digest,
            versions=dict(sorted(session.versions.items())),
            fits=[fit for fit in fits if fit],
        )
        if session.study:
            self._designs.study(enrolment.study_json)
            block_order = StoredStudy(enrolment.study_json).settings.block_order(enrolment.number)
            bundled.block_order = (
                session.block_order if session.HasField("block_order") else block_order
            )
        protocol_file = session.protocol_json and self._designs.protocol(
            session.protocol_json, session
        )
        # Release 0.1.0 made other mixture stimuli from the same seed.
        if "stimgen" not in session.versions or session.versions["natstim"] == "0.1.0":
            return bundled
        if session.corpus_digest not in self._corpus_names:
            obstacle = "the rig no longer has its photographs"
        elif not all(fits):
            obstacle = "the rig no longer has its fits"
        elif len({use[:2] for use in fit_uses}) < len(fit_uses):
            obstacle = "it mixes two fits of one model"
        else:
            bundled.protocol_file = protocol_file
            self._used_corpora.add((session.corpus, session.corpus_digest))
            return bundled
        _log.warning(
            "The textures of session %s are in the bundle, but cannot be remade: %s.",
            session.id[:9],
            obstacle,
        )
        return bundled

    def write_image_list(self) -> None:
        """Names and digests only, since most sets of photographs may not be passed on."""
        rows = (
            (name, digest, *image)
            for name, digest in sorted(self._used_corpora)
            for image in self._stimgen.images(self._corpus_names[digest])
        )
        write_table(self._root / "images.csv", ("corpus", "corpus_digest", "file", "sha256"), rows)

    def _write_fit(self, use: FitUse, corpus_digest: str) -> BundledFit | None:
        """None if neither the logger nor stimgen has it."""
        if use not in self._fits:
            model, size, digest = use
            self._fits[use] = None
            if file := self._fetch_fit(use, self._corpus_names.get(corpus_digest, "")):
                name = f"fits/{file_name(model, size)}"
                if (self._root / name).exists():
                    name = f"fits/{digest[:12]}/{file_name(model, size)}"
                (path := self._root / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(file)
                self._fits[use] = BundledFit(model=model, patch_size=size, file=name)
        return self._fits[use]

    def _fetch_fit(self, use: FitUse, corpus: str) -> bytes:
        model, size, digest = use
        if stored := self._logger.find_fit(digest, with_file=True):
            return stored.file
        # Releases before 0.3.0 stored no fits.
        with suppress(InputError):
            if self._stimgen.fit(model, size, corpus).digest == digest:
                return self._stimgen.model_file(model, size, corpus)
        return b""
