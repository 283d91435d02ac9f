"""Checking a bundle: its files, its stimuli, and its results."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from natstim.analysis.examples import Stimuli
from natstim.common.files import read_text
from natstim.common.pages import Page, render
from natstim.common.progress import Progress, silent
from natstim.common.scratch import scratch_folder
from natstim.control.export.bundle import contents, manifest, versions
from natstim.control.export.bundle.comparing import find_table_difference, match_figures
from natstim.control.export.bundle.contents import Index
from natstim.control.export.bundle.stimuli import COLUMNS, Match, Row, StimulusRemaker
from natstim.errors import InputError, NatstimError
from natstim.images import Corpus

_DICTIONARY = "data/trials.dictionary.json"
_MAX_TEXT_BYTES = 1_000_000_000


@dataclass
class Comparison:
    """How many of each were made again or checked, and a line for each that differs."""

    remade: int = 0
    """Trials whose textures follow from their seeds."""
    checked: int = 0
    """Trials whose textures were only checked against their digests."""
    figures: int = 0
    differences: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What a reviewer should know that is not a difference."""


def remake(
    root: Path, corpora: Sequence[Corpus], cache: Path, progress: Progress = silent
) -> Comparison:
    """Each session finds its photographs among `corpora` by their digest."""
    checker = _BundleChecker(root, progress)
    remaker = StimulusRemaker(root, checker.files, checker.index, corpora, cache)
    checker.check_files()
    try:
        checker.check_stimuli(remaker)
        checker.check_results(remaker)
    except NatstimError as error:
        checker.comparison.differences.append(f"The check stopped. {error}")
    return checker.comparison


class _BundleChecker:
    def __init__(self, root: Path, progress: Progress) -> None:
        self._root, self._progress = root, progress
        self.files, self.comparison = manifest.list_files(root), Comparison()
        self.index = Index.read(root)
        self._differences, self._notes = self.comparison.differences, self.comparison.notes

    def check_files(self) -> None:
        if self.index.format_version == 1 and manifest.CHECKSUMS not in self.files:
            self._notes.append("This bundle has format 1, which lists no checksums of its files.")
            return
        differences, unlisted = manifest.compare_checksums(self._root, self.files)
        self._differences += differences
        if unlisted:
            self._notes.append(f"Not part of the bundle, and not checked: {', '.join(unlisted)}.")

    def check_stimuli(self, remaker: StimulusRemaker) -> None:
        rows_by_session: dict[str, list[Row]] = defaultdict(list)
        for row in contents.read_rows(self._root, COLUMNS):
            rows_by_session[row["session"]].append(row)
        self._check_row_counts(rows_by_session)
        comparison, total = self.comparison, sum(map(len, rows_by_session.values()))
        for session_id, rows in rows_by_session.items():
            if not (session := self.index.sessions.get(session_id)):
                raise InputError(f"{contents.INDEX} lacks the session {session_id:.40}.")
            matches = []
            for row in rows:
                self._progress(
                    "Remaking the stimuli", (comparison.remade + comparison.checked) / total
                )
                matches.append(remaker.compare_trial(row))
                comparison.remade += bool(session.protocol_file)
                comparison.checked += not session.protocol_file
            counts = Counter(matches)
            changed = versions.describe_differences(
                versions.parse_versions(session.versions.get("stimgen", ""))
            )
            if session.protocol_file and changed:
                self._add_note(f"Stimuli were made by other versions: {changed}.")
            if counts[Match.ROUNDED]:
                self._add_note("Some stimuli match to rounding, and not bit for bit.")
            if counts[Match.DIFFERENT]:
                self._differences.append(
                    f"{counts[Match.DIFFERENT]} of {len(rows)} stimuli of session {session_id[:9]} "
                    f"differ, first in trial {rows[matches.index(Match.DIFFERENT)]['trial']:.20}."
                )

    def check_results(self, remaker: StimulusRemaker) -> None:
        recorded = self.index.analysis_versions or self._read_format1_versions()
        if changed := versions.describe_differences(recorded):
            self._add_note(f"The analysis was run with other versions: {changed}.")
        results, page = contents.analyse(self._root, Stimuli(remaker.get_textures), self._progress)
        with scratch_folder() as directory:
            names = contents.write_result_tables(directory, results)
            for name in names if self.index.format_version > 1 else [contents.ANALYSED]:
                if name not in self.files:
                    self._differences.append(f"{name} is missing.")
                elif difference := find_table_difference(directory / name, self._root / name):
                    self._differences.append(
                        f"{name} does not follow from {contents.TRIALS}: {difference}."
                    )
        self.comparison.figures = len(page.figures)
        different = self._find_different_figures(page)
        is_comparable = self.index.report_version == contents.REPORT_VERSION and (
            not versions.describe_differences(
                {key: recorded[key] for key in recorded.keys() & {"matplotlib"}}
            )
        )
        if is_comparable:
            self._differences += (
                f"{name} does not follow from {contents.TRIALS}." for name in different
            )
        elif different:
            self._add_note(
                "Another version of natstim or matplotlib drew the report, so its figures were "
                "not compared. Its numbers were."
            )
            self.comparison.figures = 0

    def _find_different_figures(self, page: Page) -> list[str]:
        remade = {
            f"{contents.FIGURES}/{name}.svg": render(figure, "svg").decode()
            for name, figure in page.figures.items()
        } | {contents.REPORT: page.html()}
        stored = {name for name in self.files if name.startswith(f"{contents.FIGURES}/")}
        return [
            name
            for name in sorted(remade.keys() | stored)
            if name not in remade
            or name not in self.files
            or not match_figures(remade[name], self._read_text(name))
        ]

    def _check_row_counts(self, rows_by_session: dict[str, list[Row]]) -> None:
        try:
            counts = {
                str(session["session"]): (
                    int(session["answered"]),
                    int(session.get("damaged_trials", 0)),
                )
                for session in json.loads(self._read_text(_DICTIONARY))["sessions"]
            }
        except ValueError, KeyError, TypeError, RecursionError:
            self._differences.append(f"{_DICTIONARY} is missing or damaged.")
            return
        if total := sum(damaged_count for _, damaged_count in counts.values()):
            self._add_note(f"The export left out {total:,} trial(s), which were damaged.")
        for session_id, (answered_count, damaged_count) in counts.items():
            expected_count = answered_count - damaged_count
            if (count := len(rows_by_session.get(session_id, ()))) < expected_count:
                self._differences.append(
                    f"{contents.TRIALS} has {count} of the {expected_count} trials of session "
                    f"{session_id[:9]}."
                )

    def _read_format1_versions(self) -> dict[str, str]:
        pins = re.findall(r"(?m)^([\w-]+)==(\S+)", self._read_text(contents.REQUIREMENTS))
        return dict(pins) | {"natstim": self.index.natstim_version}

    def _read_text(self, name: str) -> str:
        return read_text(self._root / name, _MAX_TEXT_BYTES, strict=False)

    def _add_note(self, note: str) -> None:
        if note not in self._notes:
            self._notes.append(note)
