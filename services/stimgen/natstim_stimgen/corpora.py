"""The corpora that a server offers, from its command line."""

import logging
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from natstim.common.files import file_digest
from natstim.errors import InputError
from natstim.images import Corpus
from natstim.v1.stimgen_pb2 import ImageFile

_log = logging.getLogger(__name__)
_NAMED = re.compile(r"([\w.-]+)=(.+)", re.DOTALL)
_SECONDS_BETWEEN_REPORTS = 2


def open_corpora(images: Sequence[str], transfer: str | None) -> dict[str, Corpus]:
    """Each of `images` is DIR or NAME=DIR. The built-in corpus is always there, and comes last."""
    builtin = Corpus.builtin()
    corpora: dict[str, Corpus] = {}
    for entry in images:
        named = None if Path(entry).exists() else _NAMED.fullmatch(entry)
        name, folder = named.groups() if named else (None, entry)
        corpus = Corpus(folder, name=name, transfer=transfer)
        if corpus.name in (*corpora, builtin.name):
            raise InputError(
                f"There is already a corpus called {corpus.name!r}. "
                f"Give this one another name: --images NAME={folder}"
            )
        corpora[corpus.name] = corpus
    corpora[builtin.name] = builtin
    for corpus in corpora.values():
        _read_through(corpus)
    return corpora


def describe_files(corpus: Corpus) -> Iterator[ImageFile]:
    folder = corpus.path if corpus.path.is_dir() else corpus.path.parent
    for path in corpus.files:
        yield ImageFile(name=path.relative_to(folder).as_posix(), sha256=file_digest(path))


def _read_through(corpus: Corpus) -> None:
    """Before the first call, which would otherwise pass its deadline on a large corpus."""
    reported = time.monotonic()

    def report(stage: str, fraction: float) -> None:
        nonlocal reported
        if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            _log.info("%s of %s: %.0f%%", stage, corpus.name, 100 * fraction)

    corpus.compute_digest(report)
