"""Exported trial tables, read back and checked."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from natstim.analysis.columns import COLUMNS, FORMAT_VERSION, SUBJECT_PREFIX
from natstim.analysis.paper import is_paper_model
from natstim.common.identifiers import as_seen
from natstim.common.progress import Progress, silent
from natstim.common.spreadsheets import column_name, read_table, refuse_rows
from natstim.errors import InputError
from natstim.experiment.phases import PHASES
from natstim.stimuli.request import NATURAL, UNPERTURBED

REQUIRED = [
    *("subject", "session", "protocol", "corpus", "simulated", "trial", "phase", "model"),
    *("patch_size", "condition", "alternatives", "correct"),
]
TIMING = ["ramp_ms", "hold_ms", "feedback_ms", "pause_ms"]
SETTINGS = [
    *("task", "judgement", "reference", "morph", "contrast", "held_out", "binary_white"),
    *("feedback", "confidence_steps", *TIMING, "gap_ms", "mask_ms", "jitter_ms", "deadline_ms"),
    *("asked_size_deg", "size_deg_per_patch_pixel", "gap_deg", "eccentricity_deg", "places_deg"),
    *("background", "fixation_deg", "scaling", "window_deg", "settle_ms", "blink_ms", "wording"),
]
APPARATUS = [
    *("calibration", "gamma", "vsync", "refresh_hz", "encoding", "dither", "resolution"),
    *("width_cm", "distance_cm", "tones", "gaze_source"),
]
"""These two lists only describe a data set. Its digests decide what belongs to it."""
OPTIONAL = [
    *("natural", "response", "rt_ms", "window_ms", "onset_s", "attempts", "dropped_frames"),
    *("size_deg", "textures", "model_digest", "corpus_digest", "session_trials", "set_aside"),
    *("factors", "design_digest", "apparatus_digest", "outcome", "confidence", "early_presses"),
    *(
        "track",
        "tracked",
        "track_method",
        "sources",
        "response_device",
        "bits_over_gaussian",
        "null_level",
    ),
    *("model_corpus_digest", "session_finished", "study", "study_place", "study_sessions"),
    *("study_order", "exclusion_rules", "participant_fields", *SETTINGS, *APPARATUS),
]
SESSION = ["subject", "session", "protocol"]
UNANSWERED, BROKEN_FIXATION = "unanswered", "broken fixation"

_TRIAL = [*SESSION, "trial"]
_MAY_BE_EMPTY = ["protocol", "corpus", "model", "condition", "correct"]
"""A script's own trials need not have them, and not every trial is scored."""
_JUDGEMENTS = {"oddity": "odd", "abx": "match", "yes-no": "yes-no"}
_CONVERTED = (
    r"\d+([-/.:]\d+){1,2}|\d{12,}|true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)-?\d+"
)
"""Ids that a spreadsheet saves as a date, a time, a rounded number or a truth value."""
_WHOLE_NUMBERS = {"trial": (0, 10**9), "patch_size": (0, 10**6), "alternatives": (2, 1000)}


def read_trials(*paths: Path | str, progress: Progress = silent) -> pd.DataFrame:
    """Read the columns that the analysis uses from exported trial tables.

    Parameters
    ----------
    *paths : Path or str
        CSV files from `natstim export`, of any format version, even if a spreadsheet saved them.

    Returns
    -------
    DataFrame
        A row for each trial, to give to `Results`.
    """
    if not paths:
        raise InputError("Name at least one trial table.")
    return pd.concat([_read(Path(path), progress) for path in paths], ignore_index=True)


def _read(path: Path, progress: Progress) -> pd.DataFrame:
    names = [*REQUIRED, *OPTIONAL, "subject_key", "format_version"]
    read = partial(
        read_table,
        path,
        text=[name for name in names if COLUMNS[name].kind is str],
        numbers=[name for name in names if COLUMNS[name].kind in (int, float)],
        flags=[name for name in names if COLUMNS[name].kind is bool],
        optional=set(names) - set(REQUIRED),
        may_be_empty=_MAY_BE_EMPTY,
        progress=progress,
    )
    table = read()
    if more := [name for name in _listed_columns(table) if name not in table]:
        # Only now, since the columns that nothing uses are most of a file.
        others = read(others=True).rename(columns=column_name)
        for name in more:
            if column_name(name) in others:
                table[name] = others[column_name(name)]
    if (version := table.pop("format_version").max()) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version:g}, and this natstim reads up to "
            f"{FORMAT_VERSION}. Upgrade natstim."
        )
    for name, (low, high) in _WHOLE_NUMBERS.items():
        whole = (table[name] % 1 == 0) & table[name].between(low, high)
        refuse_rows(path, ~whole, f"{name} must be a whole number from {low} to {high:,}.")
        table[name] = table[name].astype(int)
    table["phase"] = table["phase"].str.lower()
    refuse_rows(path, ~table["phase"].isin(PHASES), "phase must be training, test or attention.")
    for name in ("natural", "response"):
        place = table[name]
        outside = (place % 1 > 0) | (place < 0) | (place >= table["alternatives"])
        refuse_rows(path, outside, f"{name} must be a place from 0 to alternatives − 1.")
    known = table["natural"].notna() & table["response"].notna()
    known &= table["outcome"].str.lower() != BROKEN_FIXATION
    wrong = known & ((table["natural"] == table["response"]) != table["correct"].astype(float))
    refuse_rows(path, wrong, "correct disagrees with natural and response.")
    outside = (table["null_level"] < 0) | (table["null_level"] > 1)
    refuse_rows(path, outside, "null_level must be a share from 0 to 1.")

    table["subject"] = _subjects(table["subject"], table.pop("subject_key"))
    return table[[name for name in COLUMNS | dict.fromkeys(more) if name in table]]


def listed(names: Iterable[str]) -> list[str]:
    """The distinct names in cells such as "hold_ms|morph"."""
    return list(dict.fromkeys(name for cell in names for name in cell.split("|") if name))


def _listed_columns(trials: pd.DataFrame) -> list[str]:
    return listed([*trials["factors"].unique(), *trials["participant_fields"].unique()])


def _subjects(saved: pd.Series[str], keys: pd.Series[str]) -> pd.Series[str]:
    """Undo what a spreadsheet does to ids such as 007 and 3-4, but keep a person's renaming."""

    def value(ids: pd.Series[str]) -> pd.Series[float]:
        return pd.to_numeric(ids.str.replace(",", "."), errors="coerce")

    exported = keys.str.removeprefix(SUBJECT_PREFIX)
    converted = (value(exported) == value(saved)) | exported.str.fullmatch(_CONVERTED, case=False)
    return saved.mask(converted, exported)


def tidy(trials: pd.DataFrame) -> pd.DataFrame:
    """One row per trial, in the order shown, with every column that the analysis uses."""
    if lacking := [name for name in REQUIRED if name not in trials]:
        raise InputError(f"The trial table has no column {', '.join(lacking)}.")
    given = trials.reset_index(drop=True)
    trials = pd.DataFrame({name: _typed(given, name) for name in [*REQUIRED, *OPTIONAL]})
    if lacking := [name for name in listed(trials["factors"].unique()) if name not in given]:
        raise InputError(f"The trial table has no column for the factor {', '.join(lacking)}.")
    more = [name for name in _listed_columns(trials) if name in given and name not in trials]
    trials = trials.join(given[more])
    for name in ("outcome", "task", "judgement", "reference"):
        trials[name] = trials[name].map({word: word.lower() for word in trials[name].unique()})
    # What format 1 left unsaid.
    trials["task"] = trials["task"].replace("", "choice")
    trials["reference"] = trials["reference"].replace("", NATURAL)
    implied = trials["task"].map(_JUDGEMENTS).fillna(NATURAL)
    trials["judgement"] = trials["judgement"].mask(trials["judgement"] == "", implied)
    trials["correct"] = trials["correct"].mask(
        trials["outcome"].isin([UNANSWERED, BROKEN_FIXATION])
    )
    trials["subject"] = trials["subject"].map(
        {id: as_seen(id) for id in trials["subject"].unique()}
    )
    trials["model"] = trials["model"].map(_model_names(trials["model"]))
    trials["condition"] = trials["condition"].map(_condition_names(trials["condition"]))

    numbers = trials.groupby(SESSION, sort=False).ngroup()
    sessions = trials.groupby(numbers)
    # An earlier export does not yet know that the session was set aside, or has grown.
    reasons = trials["set_aside"].mask(trials["set_aside"] == "").groupby(numbers)
    length = sessions["session_trials"].transform("max")
    complete = (sessions["trial"].transform("nunique") >= length).astype(float).mask(length.isna())
    finished = sessions["session_finished"].transform("max").fillna(complete)
    # Of two copies of a trial, that in the newer format comes first, and so is kept.
    older = trials["design_digest"] == ""
    order = np.lexsort((older, trials["trial"], numbers, sessions["onset_s"].transform("min")))
    trials = trials.assign(
        set_aside=reasons.transform("last").fillna(""),
        session_trials=length,
        session_finished=finished,
    )
    return _without_repeats(trials.iloc[order]).reset_index(drop=True)


def _typed(trials: pd.DataFrame, name: str) -> pd.Series:
    """Text with "" for what is missing, or numbers with NaN."""
    kind = COLUMNS[name].kind
    if name not in trials:
        return pd.Series("" if kind is str else np.nan, trials.index)
    if kind is str:
        return trials[name].astype(object).fillna("").astype(str)
    with suppress(TypeError, ValueError):
        numbers = trials[name].astype(float)
        if name in OPTIONAL or name == "correct":
            return numbers
        if numbers.notna().all():
            return numbers.astype(kind)
    raise InputError(f"The trial table's {name} must be a number in every row.")


def _model_names(models: pd.Series[str]) -> dict[str, str]:
    def spell(name: str) -> str:
        lower = name.lower()
        return lower if lower == NATURAL or is_paper_model(lower) else name or "unnamed"

    return {name: spell(name) for name in models.unique()}


def _condition_names(conditions: pd.Series[str]) -> dict[str, str]:
    """One spelling for each: neither the order of manipulations nor letter case matters."""
    first: dict[frozenset[str], str] = {frozenset(): UNPERTURBED}
    return {name: first.setdefault(manipulations(name), name) for name in conditions.unique()}


def manipulations(condition: str) -> frozenset[str]:
    return frozenset(condition.lower().split("+")) - {UNPERTURBED, ""}


def _without_repeats(trials: pd.DataFrame) -> pd.DataFrame:
    """Overlapping exports hold some trials twice. Rows that contradict each other are refused."""
    trials = trials.drop_duplicates(REQUIRED)
    clashes = trials[trials.duplicated(_TRIAL)]
    if not clashes.empty:
        clash = clashes.iloc[0]
        raise InputError(
            f"Trial {clash['trial']} of session {clash['session']} (subject {clash['subject']}) "
            "has two rows that disagree. Each trial of a session needs a number of its own."
        )
    return trials
