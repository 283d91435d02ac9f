"""What the writer and the reader of a bundle share."""

import csv
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import BaseModel

from natstim.analysis import Results, read_trials
from natstim.analysis.columns import SUBJECT_PREFIX
from natstim.analysis.examples import Stimuli
from natstim.analysis.report import build_report
from natstim.common.files import read_text
from natstim.common.pages import Page
from natstim.common.progress import Progress
from natstim.common.spreadsheets import write_table
from natstim.errors import InputError

FORMAT_VERSION = 2
"""Format 1 has no checksums, no tables of results, and only the textures that no seed gives."""
REPORT_VERSION = 1
"""Raise it when the same trials give another report, so that older bundles' are not compared."""
MAX_INDEX_BYTES = 100_000_000
ANALYSED, REPORT, REQUIREMENTS = "data/analysed.csv", "report.html", "requirements.txt"
INDEX, TRIALS, FIGURES = "bundle.json", "data/trials.csv", "figures"


class BundledFit(BaseModel):
    model: str
    patch_size: int
    file: str


class BundledSession(BaseModel):
    """With its rows of the trial table, enough to make a session's stimuli again."""

    protocol_file: str = ""
    """Empty if its textures cannot be generated again from a seed."""
    seed: int
    block_order: int | None = None
    corpus: str
    corpus_digest: str
    fits: list[BundledFit] = []
    versions: dict[str, str]


class Index(BaseModel):
    format_version: int = FORMAT_VERSION
    report_version: int = 1
    natstim_version: str
    analysis_versions: dict[str, str] = {}
    sessions: dict[str, BundledSession]

    @classmethod
    def read(cls, root: Path) -> Self:
        try:
            stored = json.loads(read_text(root / INDEX, MAX_INDEX_BYTES))
            if stored["format_version"] <= FORMAT_VERSION:
                return cls.model_validate(stored)
        except OSError, ValueError, KeyError, TypeError, RecursionError:
            raise InputError(
                f"{root} is no bundle: its {INDEX} is missing or damaged. "
                "`natstim export --format bundle` makes one."
            ) from None
        raise InputError(f"{root} is from a newer natstim. Upgrade natstim to read it.")


def analyse(root: Path, stimuli: Stimuli, progress: Progress) -> tuple[Results, Page]:
    """From the bundle's own table, so that a reviewer's run is the same as the author's."""
    results = Results(read_trials(root / TRIALS))
    return results, build_report(results, stimuli, progress)


def write_result_tables(root: Path, results: Results) -> list[str]:
    """Write the trials that the report scores, its cells and its thresholds. Returns the names."""
    analysed = pd.concat(
        data.trials[["subject", "session", *data.cell]].assign(
            pool=data.number,
            subject_key=SUBJECT_PREFIX + data.trials["subject"].astype(str),
            simulated=int(data.simulated),
            correct=data.trials["correct"].astype(int),
            factors="|".join(data.cell),
        )
        for data in results.pools
    )
    tables = {ANALYSED: analysed, "data/cells.csv": results.cells()}
    if not (thresholds := results.thresholds()).empty:
        tables["data/thresholds.csv"] = thresholds
    for name, table in tables.items():
        write_table(root / name, list(table.columns), table.itertuples(index=False))
    return list(tables)


def read_rows(root: Path, columns: Sequence[str]) -> Iterator[dict[str, str]]:
    """Yield these columns of the trial table, as natstim wrote them."""
    try:
        with (root / TRIALS).open(encoding="utf-8", newline="") as file:
            for row in (reader := csv.DictReader(file)):
                if None in row or None in row.values() or not row.keys() >= set(columns):
                    raise InputError(f"{TRIALS} is truncated or damaged at line {reader.line_num}.")
                yield {name: row[name] for name in columns}
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"{TRIALS} cannot be read: {error}.") from None
