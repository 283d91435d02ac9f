"""A study's rules for leaving participants out, which its file stated beforehand."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from natstim.analysis.datasets import is_catch
from natstim.analysis.trials import BROKEN_FIXATION, UNANSWERED
from natstim.errors import InputError

PARTICIPANT = ["study", "subject", "simulated"]

_RULES = {
    "attention_below_percent": ("attention_percent", "correct attention trials", "below", "%"),
    "accuracy_below_percent": ("percent_correct", "correct test trials", "below", "%"),
    "unanswered_above_percent": ("unanswered_percent", "unanswered trials", "above", "%"),
    "broken_fixations_above_percent": ("broken_percent", "broken fixations", "above", "%"),
    "median_rt_below_ms": ("median_ms", "median reaction time", "below", " ms"),
}
"""For each key of a study's `exclude` table: the measure, its name, the side and the unit."""
_INCOMPLETE = "incomplete"
_COLUMNS = [*PARTICIPANT, "sessions_finished", *(rule[0] for rule in _RULES.values()), "excluded"]


def read_rules(text: str) -> dict[str, Any]:
    """The rules in force, from a cell of the column `exclusion_rules`."""
    try:
        rules = {key: limit for key, limit in json.loads(text or "{}").items() if limit is not None}
        understood = rules.keys() <= {*_RULES, _INCOMPLETE}
    except ValueError, AttributeError:
        understood = False
    if not understood or not all(isinstance(limit, int | float) for limit in rules.values()):
        raise InputError(f"exclusion_rules cannot be read: {text!r:.80}. Export the table again.")
    return {key: limit for key, limit in rules.items() if limit is not False}


def describe_rules(text: str) -> list[str]:
    rules = read_rules(text)
    limits = [
        f"{name} {side} {rules[key]:g}{unit}"
        for key, (_, name, side, unit) in _RULES.items()
        if key in rules
    ]
    return limits + ["not finishing every session"] * (_INCOMPLETE in rules)


def participants(trials: pd.DataFrame) -> pd.DataFrame:
    """Each participant's measures over all their sessions; `excluded` names the rules failed."""
    trials = trials[(trials["study"] != "") & (trials["set_aside"] == "")]
    rows = []
    for key, own in trials.groupby(PARTICIPANT):
        tested = own[own["phase"] == "test"]
        measures = {
            "sessions_finished": own["study_place"][own["session_finished"] == 1].nunique(),
            "attention_percent": 100 * own["correct"][own["phase"] == "attention"].mean(),
            "percent_correct": 100
            * tested["correct"][~is_catch(tested, tested["reference"])].mean(),
            "unanswered_percent": 100 * (tested["outcome"] == UNANSWERED).mean(),
            "broken_percent": 100 * (tested["outcome"] == BROKEN_FIXATION).mean(),
            "median_ms": tested["rt_ms"][tested["response"].notna()].median(),
        }
        rules = read_rules(own["exclusion_rules"].iloc[0])
        failed = "; ".join(_failures(measures, rules, own["study_sessions"].max()))
        rows.append((*key, *measures.values(), failed))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _failures(measures: dict[str, Any], rules: dict[str, Any], sessions: float) -> Iterator[str]:
    for key, (measure, name, side, unit) in _RULES.items():
        if key in rules:
            # Rounded, since 100 × (7 / 10) must not fall below 70.
            value, limit = round(measures[measure], 9), rules[key]
            if value < limit if side == "below" else value > limit:
                yield f"{name} {value:.4g}{unit}, {side} {limit:g}{unit}"
    if _INCOMPLETE in rules and measures["sessions_finished"] < sessions:
        yield f"finished {measures['sessions_finished']} of {sessions:g} sessions"
