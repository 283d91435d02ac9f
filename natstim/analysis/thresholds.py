"""A psychometric function for each observer and cell."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from natstim.analysis.accuracy import in_order
from natstim.analysis.columns import COLUMNS
from natstim.analysis.datasets import CELL, Dataset
from natstim.analysis.psychometric import PsychometricFit, fit_psychometric
from natstim.analysis.statistics import holm, observer_test

MIN_LEVELS = 3
_MAX_OWN_LEVELS = 12
BLIND = "the simulated observer knows nothing of this setting"
_FALLING = {"morph": False, "contrast": False, "hold_ms": False, "eccentricity_deg": True}
"""For any other factor, the data decide the direction."""
_MEASURES = [
    *("threshold", "ci_low", "ci_high", "bounded", "note", "width", "width_ci_low"),
    *("width_ci_high", "lapse_rate", "lapse_ci_low", "lapse_ci_high", "axis", "falling"),
]


class Curve(NamedTuple):
    subject: str
    cell: dict[str, Any]
    counts: pd.DataFrame
    """`level`, `correct` and `trials`."""
    fit: PsychometricFit | None
    """None if the observer is simulated, and cannot see the factor."""


def fitted_factors(data: Dataset) -> list[str]:
    """The one that tracks chose, or else each numeric factor that has enough levels."""
    if data.tracked:
        return [data.tracked]
    numeric = [
        name for name in data.factors if data.is_numeric(name) and not data.names_trials(name)
    ]
    return [factor for factor in numeric if data.trials[factor].nunique() >= MIN_LEVELS]


def cell_columns(data: Dataset, factor: str) -> list[str]:
    """What names a curve's cell. A lab's own column that names items or levels is left out."""

    def divides(name: str) -> bool:
        levels = data.trials.groupby(name)[factor].nunique()
        return name in COLUMNS or (len(levels) <= _MAX_OWN_LEVELS and levels.max() > 1)

    return [*CELL, *(name for name in data.factors if name != factor and divides(name))]


def default_axis(data: Dataset, factor: str) -> str:
    return "log" if (data.shown[factor] > 0).all() else "linear"


def curves(data: Dataset, factor: str, axis: str | None = None) -> Iterator[Curve]:
    columns = cell_columns(data, factor)
    axis = axis or default_axis(data, factor)
    groups = data.trials.groupby(["subject", *columns, factor])["correct"]
    counts = groups.agg(correct="sum", trials="size").reset_index()
    counts = in_order(counts, ["subject", *columns, factor])
    for (subject, *cell), own in counts.groupby(["subject", *columns], sort=False):
        own = own[[factor, "correct", "trials"]].set_axis(["level", "correct", "trials"], axis=1)
        fit = None
        if not data.is_blind_to(factor):
            levels, correct, trials = own.to_numpy(float).T
            falling = _FALLING.get(factor)
            fit = fit_psychometric(levels, correct, trials, data.chance, axis=axis, falling=falling)
        yield Curve(str(subject), dict(zip(columns, cell, strict=True)), own, fit)


def thresholds(data: Dataset, axis: str | None = None) -> pd.DataFrame:
    tables = [as_table(factor, list(curves(data, factor, axis))) for factor in fitted_factors(data)]
    table = pd.concat(tables or [pd.DataFrame()], ignore_index=True)
    cell = [name for name in data.cell if name in table or name not in data.factors]
    return table.reindex(columns=["subject", *cell, "setting", "trials", *_MEASURES])


def as_table(factor: str, fitted: list[Curve]) -> pd.DataFrame:
    rows = [
        {"subject": curve.subject, **curve.cell, "setting": factor}
        | {"trials": int(curve.counts["trials"].sum())}
        | dict.fromkeys(_MEASURES, math.nan)
        | _measures(curve.fit)
        for curve in fitted
    ]
    return pd.DataFrame(rows)


def _measures(fit: PsychometricFit | None) -> dict[str, Any]:
    if fit is None:
        return {"bounded": False, "note": BLIND}
    low, high = (end if math.isfinite(end) else math.nan for end in fit.threshold_interval)
    ends = {"above": low, "below": high}
    side = "".join(f": {word} {end:.3g}" for word, end in ends.items() if not math.isnan(end))
    values = (
        *(fit.threshold, low, high, fit.bounded, "" if fit.bounded else f"not bounded{side}"),
        *(fit.width, *fit.width_interval, fit.lapse_rate, *fit.lapse_rate_interval),
        *(fit.axis, fit.falling),
    )
    return dict(zip(_MEASURES, values, strict=True))


def medians(table: pd.DataFrame, cell: list[str]) -> pd.DataFrame:
    """The median over observers. One whose threshold is open on one side counts as beyond all
    others on that side, since to drop them would pull the median toward the tested levels."""
    beyond = np.select(
        [table["ci_low"].notna(), table["ci_high"].notna()], [np.inf, -np.inf], np.nan
    )
    groups = table.assign(threshold=table["threshold"].where(table["bounded"], beyond)).groupby(
        cell, sort=False
    )
    with np.errstate(invalid="ignore"):
        summary = groups.agg(
            observers=("subject", "size"),
            bounded_in=("bounded", "sum"),
            median_threshold=("threshold", "median"),
        )
    known = np.isfinite(summary["median_threshold"]) & (
        2 * summary["bounded_in"] >= summary["observers"]
    )
    return in_order(
        summary.assign(median_threshold=summary["median_threshold"].where(known)).reset_index(),
        cell,
    )


def contrasts(table: pd.DataFrame, names: pd.Series) -> pd.DataFrame:
    """Each cell against each later one, by a paired t-test on the axis of the fits.

    `names` names each row's cell. Only observers with both thresholds bounded count.
    """
    logarithmic = bool((table["axis"] == "log").all())
    values = table.assign(cell=names).pivot(index="subject", columns="cell", values="threshold")
    values = values.apply(np.log) if logarithmic else values
    rows = []
    for one, other in combinations(names.unique(), 2):
        differences = (values[one] - values[other]).dropna().to_numpy()
        if observers := len(differences):
            mean = float(differences.mean())
            margin, p = observer_test(mean, (differences - mean) / observers, observers)
            bounds = np.array([mean, mean - margin, mean + margin])
            rows.append((one, other, observers, *(np.exp(bounds) if logarithmic else bounds), p))
    measure = "threshold_ratio" if logarithmic else "threshold_difference"
    columns = ["cell", "against", "observers", measure, "ci_low", "ci_high", "p_value"]
    pairs = pd.DataFrame(rows, columns=columns)
    return pairs.assign(p_holm=holm(pairs["p_value"]))
