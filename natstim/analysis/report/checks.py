"""The parts of the report that say whether the data can be trusted."""

import pandas as pd

from natstim.analysis import checks
from natstim.analysis.datasets import Dataset
from natstim.analysis.exclusions import describe_rules
from natstim.analysis.naming import listing
from natstim.analysis.report.section import Section
from natstim.analysis.report.tables import add_table, mark_for
from natstim.analysis.results import Results
from natstim.common.pages import Page

_PLACES = {2: ("left", "right"), 4: ("top left", "top right", "bottom left", "bottom right")}
_ANSWERS: dict[str, tuple[str, ...]] = {"yes-no": ("yes", "no"), "abx": ("A", "B")}


def _answer_names(data: Dataset, answers: pd.Series[int]) -> list[str]:
    task, names = data.facts["task"], _ANSWERS.get(data.facts["task"], ())
    moved = data.facts.get("places_deg") or data.facts.get("eccentricity_deg", 1) > 0
    if task == "choice" and not moved:
        names = _PLACES.get(data.alternatives, ())
    word = "interval" if task in ("intervals", "oddity") else "answer"
    return [names[at] if at < len(names) else f"{word} {at + 1}" for at in answers]


def add_unscored(section: Section) -> None:
    data = section.data
    if len(data.scored) == len(data.shown):
        return
    section.heading("Trials that are not scored")
    section.table(
        checks.unscored(data),
        "A second look is a trial that was cut off and shown again. None of these four kinds "
        "counts as right or wrong anywhere in this report.",
    )
    if not (table := checks.preferences(data)).empty:
        table = table.assign(response=_answer_names(data, table["response"]))
        section.table(table, "The answers in trials that had no right one.")


def add_checks(section: Section) -> None:
    data = section.data
    if data.scored.empty:
        return
    times, bias = checks.reaction_times(data), checks.side_bias(data)
    catch, fits = checks.catch_trials(data), checks.fits(data)
    if all(table.empty for table in (times, bias, catch, fits)):
        return
    section.heading("Reaction times, bias and fits")
    section.table(times, "Reaction times in ms, from stimulus onset.")
    if section.observers > 1:
        each = checks.reaction_times(data, per_observer=True)
        section.table(each, "Reaction times of each observer", folded=True)
    if biased := list(bias.loc[bias["p_value"] < 0.05 / max(1, len(bias)), "subject"].unique()):
        section.page.note(f"Errors lean toward one answer for: {listing(biased)}.")
    section.table(
        bias.assign(place=_answer_names(data, bias["place"])),
        "Bias: how often each answer was given, and how often it was due. "
        "p tests whether errors toward it outnumber errors away from it, or the reverse.",
        folded=len(bias) > 12,
    )
    catch = catch.drop(columns=["d_prime", "criterion"], errors="ignore")
    section.table(catch, "Catch trials: all textures are of one kind, so expect chance.")
    section.table(fits.drop(columns="model_corpus_digest"), "The fits that made the stimuli", True)


def add_participants(page: Page, results: Results) -> None:
    participants, attention = results.participants(), results.attention()
    if participants.empty and attention.empty:
        return
    page.heading("Participants")
    for study, own in participants.groupby("study"):
        stated = results.trials["exclusion_rules"][results.trials["study"] == study].iloc[0]
        rules = listing(describe_rules(stated))
        page.text(
            f"The study “{study}” excludes a participant for: {rules}."
            if rules
            else f"The study “{study}” states no rule for excluding participants."
        )
        _add_mixed_table(page, own.drop(columns="study"), "Each participant, over all sessions.")
    _add_mixed_table(page, attention, "Attention trials, which are easy and enter no other score.")


def add_sessions(page: Page, results: Results) -> None:
    page.heading("Sessions and dropped frames")
    table = results.sessions()
    named = ["subject", "session", "simulated"]
    lengths = ["protocol", "started", "answered", "planned", "test_trials", "set_aside"]
    _add_mixed_table(page, table[named + lengths], "Every session in the data, training included.")
    faults = ["dropped_frames", "trials_with_drops", "shown_again", "early_presses"]
    if table[faults].notna().any(axis=None):
        _add_mixed_table(page, table[named + faults], "What went wrong in each session.")


def _add_mixed_table(page: Page, table: pd.DataFrame, caption: str) -> None:
    mark = mark_for(table["simulated"])
    add_table(
        page, table if isinstance(mark, str) else table.drop(columns="simulated"), caption, mark
    )
