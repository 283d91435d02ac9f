"""Generating a bundle's stimuli again, and comparing them with those that it records."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from natstim import models
from natstim.common.settings import load_settings
from natstim.control.export.bundle.contents import INDEX, Index
from natstim.errors import InputError
from natstim.experiment.plan import plan_trials
from natstim.experiment.protocol import Protocol
from natstim.images import Corpus
from natstim.sessions.building import MASK, masks_for
from natstim.sessions.texture_files import read_textures, texture_file
from natstim.sessions.textures import pack_texture, texture_digest, unpack_texture
from natstim.stimuli.generator import Generator
from natstim.stimuli.numbering import SampleCounter
from natstim.stimuli.request import Request
from natstim.v1.session_pb2 import Texture

type Row = dict[str, str]

COLUMNS = ("session", "trial", "textures", "sources", "tracked", "morph", "binary_white")
ROUNDING_TOLERANCE = 1e-6
"""In luminance from 0 to 1: less than a tenth of a 16-bit step."""


class Match(Enum):
    EXACT = auto()
    ROUNDED = auto()
    DIFFERENT = auto()


class StimulusRemaker:
    """It opens only `files`, which are the plain files inside `root`."""

    def __init__(
        self, root: Path, files: set[str], index: Index, corpora: Sequence[Corpus], cache: Path
    ) -> None:
        self._root, self._files, self._index, self._cache = root, files, index, cache
        self._corpora = {corpus.digest: corpus for corpus in corpora}
        for session in index.sessions.values():
            for name in filter(None, (session.protocol_file, *(fit.file for fit in session.fits))):
                if name not in files:
                    raise InputError(
                        f"{root / INDEX} names {name!r:.200}, which is not in the bundle."
                    )
            if session.protocol_file and session.corpus_digest not in self._corpora:
                raise InputError(
                    f"The bundle needs the photographs of the corpus {session.corpus}, exactly as "
                    "its images.csv lists them. Give their folder with --images."
                )
        self._rows_by_texture: dict[str, Row] = {}
        self._get_plan = lru_cache(4)(self._plan_session)

    def compare_trial(self, row: Row) -> Match:
        digests = row["textures"].split("|")
        self._rows_by_texture.update(dict.fromkeys(digests, row))
        if not self._index.sessions[row["session"]].protocol_file:
            return Match.EXACT if self._read_stored(digests) else Match.DIFFERENT
        remade = self._generate_textures(row)
        if list(map(texture_digest, remade)) == digests:
            return Match.EXACT
        stored = self._read_stored(digests)
        is_close = len(stored) == len(remade) > 0 and all(
            one.shape == other.shape and np.abs(one - other).max() <= ROUNDING_TOLERANCE
            for one, other in zip(stored, map(unpack_texture, remade), strict=True)
        )
        return Match.ROUNDED if is_close else Match.DIFFERENT

    def get_textures(self, digests: list[str]) -> Iterator[NDArray[np.float32]]:
        """The stored ones where there are any. Call it after `compare_trial`."""
        for digest in digests:
            if stored := self._read_stored([digest]):
                yield stored[0]
                continue
            row = self._rows_by_texture.get(digest)
            remade = self._generate_textures(row) if row else []
            if not row or (position := row["textures"].split("|").index(digest)) >= len(remade):
                raise InputError(f"The texture {digest:.64} is missing or damaged.")
            yield unpack_texture(remade[position])

    def _read_stored(self, digests: list[str]) -> list[NDArray[np.float32]]:
        """Empty unless each is there and matches its digest."""
        if all(texture_file(digest, "npy") in self._files for digest in digests):
            with suppress(InputError):
                return list(read_textures(self._root, digests))
        return []

    def _generate_textures(self, row: Row) -> list[Texture]:
        if not self._index.sessions[row["session"]].protocol_file:
            return []
        generator, requests = self._get_plan(row["session"])
        if (request := requests.get(row["trial"])) is None:
            return []
        if row["tracked"]:
            try:
                request = replace(
                    request, morph=float(row["morph"]), binary_white=float(row["binary_white"])
                )
            except ValueError:
                return []
        textures = list(map(pack_texture, generator.generate(request).textures))
        is_masked = MASK in row["sources"].split("|")
        return textures + (masks_for(textures, request.seed) if is_masked else [])

    def _plan_session(self, session_id: str) -> tuple[Generator, dict[str, Request]]:
        """From the protocol's file and the session's seed, as a new session would be."""
        session = self._index.sessions[session_id]
        # Not `load_protocol`, which would open any table that the file names.
        protocol = load_settings(Protocol, self._root / session.protocol_file).with_corpus("")
        if protocol.stimuli:
            raise InputError(f"{session.protocol_file} names a table, so it has no seeded stimuli.")
        saved = {
            (fit.model, fit.patch_size): models.load(self._root / fit.file) for fit in session.fits
        }
        corpus = self._corpora[session.corpus_digest]
        counter = SampleCounter(session.seed)
        plan = plan_trials(protocol, session.seed, session.block_order)
        requests = {str(trial.number): counter.number(trial.request) for trial in plan}
        return Generator({session.corpus: corpus}, self._cache, saved), requests
