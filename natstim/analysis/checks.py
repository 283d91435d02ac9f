"""What tells whether the data can be trusted: times, bias, catch trials, frames, fits."""

import pandas as pd

from natstim.analysis.accuracy import in_order, score
from natstim.analysis.datasets import MODEL, NO_RIGHT_ANSWER, REASONS, Dataset, is_catch
from natstim.analysis.statistics import p_against_chance
from natstim.analysis.trials import SESSION


def reaction_times(data: Dataset, per_observer: bool = False) -> pd.DataFrame:
    trials = data.trials.dropna(subset="rt_ms")
    by = ["subject"] * per_observer + MODEL
    times = trials[by].assign(
        median_ms=trials["rt_ms"],
        correct_ms=trials["rt_ms"].where(trials["correct"]),
        error_ms=trials["rt_ms"].mask(trials["correct"]),
        after_window_ms=trials["rt_ms"] - trials["window_ms"],
    )
    groups = times.groupby(by)
    table = groups.median()
    table.insert(0, "trials", groups.size())
    table.insert(2, "lower_quartile_ms", groups["median_ms"].quantile(0.25))
    table.insert(3, "upper_quartile_ms", groups["median_ms"].quantile(0.75))
    return in_order(table.reset_index(), by)


def side_bias(data: Dataset) -> pd.DataFrame:
    """Chosen against due, because the right answer's places are random and so not even."""
    rows = []
    for subject, trials in (
        data.scored[["subject", "response", "natural"]].dropna().groupby("subject")
    ):
        for place in range(data.alternatives):
            chosen, due = (trials[name].to_numpy() == place for name in ("response", "natural"))
            # Of the errors that involve the place, an unbiased observer makes half toward it.
            toward, away = int((chosen & ~due).sum()), int((due & ~chosen).sum())
            p = p_against_chance(toward, toward + away, 0.5)
            rows.append((subject, place, len(trials), 100 * chosen.mean(), 100 * due.mean(), p))
    columns = ["subject", "place", "trials", "percent_chosen", "percent_natural", "p_value"]
    return pd.DataFrame(rows, columns=columns)


def catch_trials(data: Dataset) -> pd.DataFrame:
    return score(data.scored[is_catch(data.scored, data.facts["reference"])], ["subject"], data)


def unscored(data: Dataset, per_observer: bool = False) -> pd.DataFrame:
    by = ["subject"] * per_observer + [name for name in data.cell if name != data.tracked]
    why = data.shown["unscored"]
    kinds = {reason.replace(" ", "_"): why == reason for reason in REASONS}
    marked = data.shown[by].assign(shown=1, scored=why == "", **kinds)
    return in_order(marked.groupby(by, as_index=False).sum(), by)


def preferences(data: Dataset) -> pd.DataFrame:
    trials = data.shown[data.shown["unscored"] == NO_RIGHT_ANSWER].dropna(subset="response")
    by = [*data.cell, "response"]
    table = trials.astype({"response": int}).groupby(by).size().rename("trials").reset_index()
    total = table.groupby(data.cell)["trials"].transform("sum")
    return in_order(table.assign(percent_chosen=100 * table["trials"] / total), by)


def fits(data: Dataset) -> pd.DataFrame:
    known = data.trials[data.trials["model_digest"] != ""]
    by = ["model", "patch_size", "model_digest"]
    groups = known.groupby(by)
    table = groups[["bits_over_gaussian", "model_corpus_digest"]].first()
    table.insert(0, "sessions", groups["session"].nunique())
    return in_order(table.reset_index(), by)


def attention(trials: pd.DataFrame) -> pd.DataFrame:
    own = trials[(trials["phase"] == "attention") & (trials["set_aside"] == "")]
    groups = own.groupby(["subject", "simulated"], as_index=False)
    table = groups.agg(
        shown=("trial", "size"), trials=("correct", "count"), correct=("correct", "sum")
    )
    return table.assign(percent_correct=100 * table["correct"] / table["trials"])


def sessions(trials: pd.DataFrame) -> pd.DataFrame:
    dropped, attempts = trials["dropped_frames"], trials["attempts"]
    numbers = trials[SESSION].assign(
        test_trials=trials["phase"] == "test",
        dropped_frames=dropped,
        trials_with_drops=(dropped > 0).astype(float).where(dropped.notna()),
        shown_again=(attempts > 1).astype(float).where(attempts.notna()),
        early_presses=trials["early_presses"],
    )
    sums = numbers.groupby(SESSION, sort=False).sum(min_count=1)
    groups = trials.groupby(SESSION, sort=False)
    first = groups[
        ["corpus", "simulated", "session_trials", "set_aside", "session_finished", "study"]
    ].first()
    table = first[["corpus", "simulated"]].assign(
        answered=groups.size(),
        planned=first["session_trials"],
        test_trials=sums.pop("test_trials"),
        set_aside=first["set_aside"],
    )
    table = table.join(sums).assign(
        finished=first["session_finished"].astype("boolean"),
        study=first["study"],
        started=pd.to_datetime(groups["onset_s"].min(), unit="s", utc=True, errors="coerce"),
    )
    return table.reset_index().sort_values("subject", kind="stable", ignore_index=True)
