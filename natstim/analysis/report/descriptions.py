"""A data set's design and apparatus in words, from stored facts alone.

A fact that the table lacks gives no words, so nothing here is assumed.
"""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from natstim.analysis.accuracy import levels_of
from natstim.analysis.datasets import Dataset
from natstim.analysis.naming import counted, factor_name, in_prose, level_name, listing
from natstim.analysis.trials import APPARATUS, SETTINGS

NOT_RECORDED = "not recorded"

_TASKS = {
    "choice": "a choice among {} textures shown at once",
    "intervals": "a choice among {} textures shown one after another",
    "oddity": "an oddity task with {} textures shown one after another",
    "abx": "an ABX task",
    "yes-no": "a yes-no task",
}
_TIMING = {
    "hold_ms": "viewing for {:g} ms",
    "ramp_ms": "a ramp of {:g} ms",
    "mask_ms": "a mask of {:g} ms",
    "gap_ms": "{:g} ms between intervals",
    "pause_ms": "a pause of {:g} ms before each trial",
    "jitter_ms": "up to {:g} ms of jitter on that pause",
    "deadline_ms": "a deadline of {:g} ms",
}
_LAYOUT = {
    "eccentricity_deg": "an eccentricity of {:g}°",
    "places_deg": "centres at {} degrees",
    "fixation_deg": "a fixation mark of {:g}°",
    "window_deg": "gaze held within {:g}°",
}
_SCREEN = {
    "resolution": "{} pixels",
    "refresh_hz": "{:.0f} Hz",
    "width_cm": "{:g} cm wide",
    "distance_cm": "seen from {:g} cm",
    "encoding": "{} encoding",
    "gaze_source": "gaze from {}",
}


def is_known(value: Any) -> bool:
    return not pd.isna(value) and value != ""


def _phrases(data: Dataset, forms: dict[str, str]) -> Iterator[str]:
    """For the facts that are known and not 0."""
    for name, form in forms.items():
        if is_known(value := data.facts.get(name)) and value:
            yield form.format(value)


def task(data: Dataset) -> str:
    name = data.facts["task"]
    if name in _TASKS:
        return _TASKS[name].format(data.alternatives)
    return f"the task {name}, with {data.alternatives} answers"


def timing(data: Dataset) -> str:
    forms = dict(_TIMING)
    if data.facts["task"] in ("choice", "yes-no"):
        del forms["gap_ms"]
    phrases = list(_phrases(data, forms))
    # With no ramp recorded either, the table merely lacks the timing.
    if pd.isna(data.facts.get("hold_ms", 0)) and is_known(data.facts.get("ramp_ms", 0)):
        phrases.insert(0, "viewing until the answer")
    return in_prose(phrases)


def layout(data: Dataset) -> str:
    phrases = list(_phrases(data, _LAYOUT))
    if is_known(background := data.facts.get("background", "")):
        phrases.append(f"a background at {100 * background:g}% of the luminance range")
    if not (widths := data.shown["size_deg"].dropna()).empty:
        ends = dict.fromkeys(f"{end:.1f}°" for end in (widths.min(), widths.max()))
        phrases.insert(0, f"a width of {' to '.join(ends)}")
    return in_prose(phrases)


def varied(data: Dataset) -> list[str]:
    """As "eccentricity (0°, 5°, 10°)"."""
    return [
        f"{factor_name(factor)} ("
        + listing((level_name(factor, level) for level in levels_of(data.shown[factor])), 10, ", ")
        + ")"
        for factor in data.factors
    ]


def apparatus(data: Dataset) -> str:
    facts = data.facts
    if not any(is_known(facts.get(name)) for name in APPARATUS):
        return NOT_RECORDED
    if facts["calibration"]:
        luminance = f"calibrated ({facts['calibration']})"
    else:
        assumed = f" (gamma {facts['gamma']:g} assumed)" if is_known(facts["gamma"]) else ""
        luminance = f"not calibrated{assumed}"
    vsync = [f"vsync {'on' if facts['vsync'] else 'off'}"] if is_known(facts["vsync"]) else []
    words = ", ".join([luminance, *vsync, *_phrases(data, _SCREEN)])
    return f"simulated screen, {words}" if data.simulated else words


def observers(data: Dataset) -> str:
    count = data.shown["subject"].nunique()
    return (
        counted(count, "simulated observer")
        if data.simulated
        else counted(count, "person", "people")
    )


def differences(data: Dataset, other: Dataset) -> list[str]:
    """The columns in which two data sets differ, each with its value in the first."""

    def value(own: Dataset, name: str) -> str:
        if name in own.factors:
            return "adaptive" if name == own.tracked else "varied"
        fact = own.facts.get(name)
        if not is_known(fact):
            return "none"
        if name in ("simulated", "vsync", "dither", "held_out", "tones"):
            return "yes" if fact else "no"
        if isinstance(fact, str):
            return fact[:40]
        return f"{fact:.0f}" if name == "refresh_hz" else f"{fact:g}"

    names = [
        "simulated",
        "corpus",
        "alternatives",
        *SETTINGS,
        *APPARATUS,
        *data.factors,
        *other.factors,
    ]
    found = [name for name in dict.fromkeys(names) if value(data, name) != value(other, name)]
    if not found and value(data, "corpus_digest") != value(other, "corpus_digest"):
        found = ["corpus_digest"]
    return [f"{name}: {value(data, name)}" for name in found if name != "judgement"]
