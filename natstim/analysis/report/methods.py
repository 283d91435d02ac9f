"""A draft of a paper's methods paragraph, from stored facts alone."""

from collections.abc import Iterator

import pandas as pd

from natstim.analysis import thresholds
from natstim.analysis.accuracy import levels_of
from natstim.analysis.datasets import Dataset
from natstim.analysis.exclusions import describe_rules
from natstim.analysis.naming import counted, factor_name, in_prose, listing
from natstim.analysis.report import descriptions
from natstim.analysis.results import Results
from natstim.stimuli.request import NATURAL, UNPERTURBED

_SOURCES = {"shuffle": "shuffling the natural patches", "samples": "sampling"}
_FEEDBACK = {
    "always": "Feedback followed every answer.",
    "training": "Feedback was given in training only.",
    "never": "No feedback was given.",
}
_ORDERS = {
    "latin-square": "ordered by a balanced Latin square",
    "fixed": "in a fixed order",
    "random": "in a random order",
}
_D_PRIME = {
    "natural": "d′ is that of an unbiased observer in an m-alternative forced choice",
    "odd": "d′ follows the differencing model of oddity",
    "match": "d′ follows the differencing model of ABX",
    "yes-no": "d′ and the criterion follow the equal-variance Gaussian model",
}


def methods(results: Results, data: Dataset) -> str:
    """Draft the methods of one of the results' data sets, as a paragraph."""
    parts = (_participants(results, data), _stimuli(data), _procedure(data), _analysis(data))
    return " ".join(sentence for part in parts for sentence in part)


def _participants(results: Results, data: Dataset) -> Iterator[str]:
    people = data.shown.drop_duplicates("subject")
    fields = [_field(name, people[name]) for name in data.fields]
    about = f" ({'; '.join(filter(None, fields))})" if any(fields) else ""
    yield f"The data come from {descriptions.observers(data)}{about}."
    excluded = results.exclusions()
    for row in data.shown[data.shown["study"] != ""].drop_duplicates("study").to_dict("records"):
        if row["study_sessions"] > 1 and row["study_order"] in _ORDERS:
            sessions, order = counted(row["study_sessions"], "session"), _ORDERS[row["study_order"]]
            yield f"The study “{row['study']}” had {sessions} for each, {order}."
        if rules := describe_rules(row["exclusion_rules"]):
            own = (excluded["study"] == row["study"]) & (excluded["simulated"] == data.simulated)
            whom = counted(own.sum(), "further participant") if own.any() else "nobody"
            yield f"Rules stated beforehand ({listing(rules)}) excluded {whom}."


def _field(name: str, values: pd.Series) -> str:
    values = values.mask(values == "").dropna().infer_objects()
    if values.empty:
        return ""
    if pd.api.types.is_numeric_dtype(values):
        if values.nunique() == 1:
            return f"{name} {values.iloc[0]:g}"
        return f"{name} {values.min():g} to {values.max():g}, mean {values.mean():.1f}"
    counts = values.astype(str).value_counts().sort_index()
    # Free text, such as a remark on each person, has no place in a paper.
    if len(counts) > 6:
        return ""
    return f"{name}: " + ", ".join(f"{count} {level}" for level, count in counts.items())


def _stimuli(data: Dataset) -> Iterator[str]:
    shown, reference = data.shown, data.facts["reference"]
    models = [model for model in levels_of(shown["model"]) if model != reference]
    sizes = [f"{size}×{size}" for size in levels_of(shown["patch_size"]) if size]
    if sizes and models:
        corpus = f", from the corpus {data.corpus}" if data.corpus else ""
        yield f"Textures were tiled from patches of {in_prose(sizes)} pixels{corpus}."
        sources = "|".join(shown["sources"].unique())
        made = [words for kind, words in _SOURCES.items() if f"{kind}:" in sources]
        against = (
            "Natural textures" if reference == NATURAL else f"Textures of the model {reference}"
        )
        how = f", made by {' or '.join(made)}" if made else ""
        yield f"{against} were tested against those of {in_prose(models)}{how}."
        if data.facts["held_out"] == 1:
            yield "The natural patches were not those to which the models were fitted."
    if (conditions := levels_of(shown["condition"])) != [UNPERTURBED]:
        yield f"The conditions were {in_prose(conditions)}."
    if data.facts.get("morph", 1) < 1:
        yield f"In a model's texture, {100 * data.facts['morph']:g}% of the tiles were the model's."
    if data.facts.get("contrast", 1) < 1:
        yield f"Contrast was scaled by {data.facts['contrast']:g}."
    if layout := descriptions.layout(data):
        yield f"Stimuli were shown with {layout}."
    if (apparatus := descriptions.apparatus(data)) != descriptions.NOT_RECORDED:
        yield f"The apparatus was: {apparatus}."


def _procedure(data: Dataset) -> Iterator[str]:
    timing = descriptions.timing(data)
    yield f"Each trial was {descriptions.task(data)}{f', with {timing}' if timing else ''}."
    if (steps := data.facts.get("confidence_steps", 0)) > 0:
        yield f"After each answer, confidence was rated from 1 to {steps:g}."
    if data.facts["feedback"] in _FEEDBACK:
        yield _FEEDBACK[data.facts["feedback"]]
    if data.factors:
        yield f"The experiment varied {in_prose(descriptions.varied(data))}."
    if data.tracked:
        method = " or ".join(name for name in data.shown["track_method"].unique() if name)
        by = f" ({method.replace('quest+', 'QUEST+')})" if method else ""
        yield f"In each cell, an adaptive track{by} chose the {factor_name(data.tracked)}."
    each = data.shown.groupby("subject").size()
    span = " to ".join(dict.fromkeys(f"{end:,}" for end in (each.min(), each.max())))
    yield f"Each observer did {span} test trials."


def _analysis(data: Dataset) -> Iterator[str]:
    reasons = data.shown["unscored"][data.shown["unscored"] != ""].value_counts().sort_index()
    if not reasons.empty:
        why = ", ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
        yield f"Of {len(data.shown):,} test trials, {reasons.sum():,} were not scored ({why})."
    if data.trials.empty:
        return
    yield "Percent correct has Clopper–Pearson 95% intervals."
    if data.facts["judgement"] in _D_PRIME:
        yield f"Sensitivity {_D_PRIME[data.facts['judgement']]}."
    for factor in thresholds.fitted_factors(data):
        if not data.is_blind_to(factor):
            yield (
                f"Thresholds of {factor_name(factor)} come from a cumulative Gaussian on a "
                f"{thresholds.default_axis(data, factor)} axis with a free lapse rate, fitted to "
                "each observer and cell, and have 95% credible intervals."
            )
