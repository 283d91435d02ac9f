"""What a report says first: who, when, on which apparatus, and the main result."""

import pandas as pd

from natstim.analysis import accuracy, thresholds
from natstim.analysis.accuracy import COMPARISON
from natstim.analysis.naming import (
    cell_names,
    counted,
    factor_name,
    in_prose,
    level_name,
    listing,
    unit,
)
from natstim.analysis.report import descriptions
from natstim.analysis.report.factors import plotted_factors
from natstim.analysis.report.section import Section
from natstim.analysis.results import Results

_MAX_MAIN_RESULTS = 6


def _experiments(trials: pd.DataFrame) -> list[str]:
    """Each study, and each protocol that was run outside one."""
    names = trials["study"].mask(trials["study"] == "", trials["protocol"])
    return [name for name in sorted(names.unique()) if name]


def _dates(trials: pd.DataFrame) -> list[str]:
    """Of the first and the last trial, in UTC, so that any machine gives the same page."""
    ends = pd.to_datetime(trials["onset_s"].agg(["min", "max"]), unit="s", errors="coerce")
    return list(ends.dropna().dt.strftime("%Y-%m-%d").unique())


def title(results: Results) -> str:
    names = listing(_experiments(results.included), 4, ", ")
    simulated = " (simulated)" if all(data.simulated for data in results.pools) else ""
    return (f"Results of {names}" if names else "Results") + simulated


def facts(results: Results, sections: list[Section]) -> dict[str, str]:
    trials = results.included
    groups = []
    for simulated, own in trials.groupby("simulated")["subject"]:
        names = sorted(own.unique())
        kind = ("simulated observer",) if simulated else ("person", "people")
        groups.append(f"{counted(len(names), *kind)}: {listing(names, 24, ', ')}.")
    sessions = counted(trials.groupby(["subject", "session", "protocol"]).ngroups, "session")
    dates = " to ".join(_dates(trials))
    rigs: dict[str, list[str]] = {}
    for data in results.pools:
        rigs.setdefault(descriptions.apparatus(data), []).append(str(data.number))
    apparatus = [
        f"Data set {listing(numbers, 8, ', ')}: {words}"
        if len(rigs) > 1
        else words[0].upper() + words[1:]
        for words, numbers in rigs.items()
    ]
    found = {
        "Who": " ".join(groups),
        "When": f"{dates} (UTC), in {sessions}." if dates else f"Not recorded; {sessions}.",
        "Apparatus": listing(apparatus, _MAX_MAIN_RESULTS, ". ") + ".",
    }
    if len(sections) == 1:
        return found | {"Main result": main_result(sections[0])}
    for section in sections[:_MAX_MAIN_RESULTS]:
        data = section.data
        found[f"Main result {data.number}"] = (
            f"{data.protocols or 'Unnamed'}. {main_result(section)}"
        )
    return found


def main_result(section: Section) -> str:
    data = section.data
    if data.trials.empty:
        return "No trial that tests a model was scored."
    sentences = ["Simulated."] if data.simulated else []
    if data.tracked:
        return " ".join([*sentences, _thresholds(section)])
    sentences.append(_models(section))
    for factor in plotted_factors(data)[:3]:
        if data.is_blind_to(factor):
            sentences.append(f"This observer knows nothing of {factor_name(factor)}.")
            continue
        table = accuracy.score(data.trials, [factor], data)
        scores = zip(table[factor], table["percent_correct"], strict=True)
        words = (f"{percent:.0f}% at {level_name(factor, level)}" for level, percent in scores)
        sentences.append(f"By {factor_name(factor)}: {listing(words, 8, ', ')}.")
    return " ".join(sentences)


def _models(section: Section) -> str:
    """The comparison with the most trials in the plainest condition."""
    table = section.models
    plainest = table[table["condition"] == table["condition"].iloc[0]]
    condition, sizes = plainest.groupby(COMPARISON)["trials"].sum().idxmax()
    rows = plainest[plainest["patch_sizes"] == sizes].sort_values("percent_correct", kind="stable")
    scores = [
        f"{row['percent_correct']:.0f}% for {row['model']} (95% interval {row['ci_low']:.0f} to "
        f"{row['ci_high']:.0f})"
        for row in rows.to_dict("records")
    ]
    where = f" in condition {condition}" if len(plainest) < len(table) else ""
    where += f" at patch sizes {sizes}" if len(rows) < len(plainest) else ""
    span = f"ranged from {scores[0]} to {scores[-1]}" if len(scores) > 1 else f"was {scores[0]}"
    chance, null = 100 * section.data.chance, rows["null_percent"]
    if null.isna().any():
        level = f"The procedure alone gives more than {chance:.3g}%, by an amount not recorded."
    elif null.max() > chance + 1e-6:
        level = f"Chance is {chance:.3g}%, but the procedure alone allows up to {null.max():.0f}%."
    else:
        level = f"Chance is {chance:.3g}%."
    return f"Percent correct{where} {span}. {level}"


def _thresholds(section: Section) -> str:
    data, factor = section.data, section.data.tracked
    if data.is_blind_to(factor):
        return f"This observer knows nothing of {factor_name(factor)}, so it has no threshold."
    cell = thresholds.cell_columns(data, factor)
    table = thresholds.medians(thresholds.as_table(factor, section.curves[factor]), cell)
    words = [
        ("not bounded" if pd.isna(value) else f"{float(f'{value:.3g}'):g}{unit(factor)}")
        + f" for {name or model}"
        for value, name, model in zip(
            table["median_threshold"], cell_names(table, cell), table["model"], strict=True
        )
    ]
    what = "Median threshold" if section.observers > 1 else "Threshold"
    blind = in_prose(factor_name(name) for name in cell if data.is_blind_to(name))
    remark = (
        f" This observer knows nothing of {blind}, so any effect of it is chance." if blind else ""
    )
    return f"{what} of {factor_name(factor)}: {listing(words)}.{remark}"
