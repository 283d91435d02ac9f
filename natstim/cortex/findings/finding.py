"""A claim about a model, and how it comes out beside the control."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from natstim.cortex.findings.estimate import Estimate
from natstim.cortex.study import Study

PAGE_COLUMNS = ("Claim", "Measure", "Must be", "These images", "Phases scrambled", "Shown")
CSV_COLUMNS = (
    "claim",
    "shown",
    "measure",
    "expected",
    "threshold",
    "value",
    "ci_low",
    "ci_high",
    "control",
    "control_ci_low",
    "control_ci_high",
)


@dataclass(frozen=True)
class Measure:
    """A number that is taken in the same way from a model and from its control."""

    name: str
    take: Callable[[Study], Estimate]


@dataclass(frozen=True)
class Claim:
    """That a measure lies above, or below, the control's."""

    text: str
    measure: Measure
    expected: Literal["above", "below"]
    threshold: float | None = None
    """What it must pass as well, or the claim's words would be untrue whatever the control did."""


@dataclass(frozen=True)
class Finding:
    claim: Claim
    estimate: Estimate
    control: Estimate

    @property
    def shown(self) -> bool:
        """Whether the whole interval lies beyond the control's interval and the threshold."""
        bars = [self.control.low, self.control.high]
        if self.claim.threshold is not None:
            bars.append(self.claim.threshold)
        if self.claim.expected == "above":
            return all(self.estimate.low > bar for bar in bars)
        return all(self.estimate.high < bar for bar in bars)


def page_rows(findings: Iterable[Finding]) -> list[tuple[str, ...]]:
    """Cells under `PAGE_COLUMNS`."""
    return [
        (
            each.claim.text,
            each.claim.measure.name,
            f"{each.claim.expected} the control"
            + ("" if each.claim.threshold is None else f" and {each.claim.threshold:g}"),
            in_words(each.estimate),
            in_words(each.control),
            "yes" if each.shown else "no",
        )
        for each in findings
    ]


def csv_rows(findings: Iterable[Finding]) -> list[tuple[object, ...]]:
    """Cells under `CSV_COLUMNS`. An interval that could not be had is left empty."""
    return [
        (
            each.claim.text,
            each.shown,
            each.claim.measure.name,
            each.claim.expected,
            each.claim.threshold,
            *(number if np.isfinite(number) else None for number in each.estimate + each.control),
        )
        for each in findings
    ]


def in_words(estimate: Estimate) -> str:
    if not np.isfinite(estimate.value):
        return "–"
    value, low, high = (f"{round(number, 4) + 0.0:.3g}" for number in estimate)
    return f"{value} ({low} to {high})" if np.isfinite(estimate).all() else f"{value} (no interval)"
