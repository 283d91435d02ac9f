"""The columns of the trial table that differ from trial to trial, for a batch of trials."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from natstim.sessions.scoring import is_correct
from natstim.v1.logger_pb2 import TrialRecord
from natstim.v1.session_pb2 import Answer, Origin, Trial

Columns = dict[str, Sequence[Any]]

OWN_COLUMNS = (
    *("trial", "natural", "response", "correct", "rt_ms", "host_rt_ms", "box_rt_ms", "window_ms"),
    *("onset_s", "attempts", "interruptions", "dropped_frames", "requested_ms", "measured_ms"),
    *("discarded_bytes", "seed", "set_seed", "natural_log_density", "model_log_density"),
    *("textures", "outcome", "confidence", "confidence_rt_ms", "later_responses", "early_presses"),
    *("sources", "step_onsets_ms", "markers"),
)
"""In the table's order."""

# Nothing is rounded to three decimals, which some locales would read as thousands.
_DECIMALS = {name: 2 for name in OWN_COLUMNS if name.endswith("_ms") and name != "step_onsets_ms"}
_DECIMALS |= {"onset_s": 4, "natural_log_density": 4, "model_log_density": 4}


def own_columns(records: Sequence[TrialRecord]) -> Columns:
    """None is missing, and flags are 1 and 0."""
    values = zip(*map(_own_values, records), strict=True)
    columns: Columns = dict(zip(OWN_COLUMNS, values, strict=True))
    return columns | {name: rounded(columns[name], each) for name, each in _DECIMALS.items()}


def rounded(values: Sequence[float | None], decimals: int) -> list[float | None]:
    """What `round` gives for each, in a fraction of its time."""
    if values.count(None) == len(values):
        return list(values)
    with np.errstate(all="ignore"):
        scaled = np.array(values, dtype=float) * 10**decimals
        whole = np.rint(scaled)
        # Scaling can turn a near tie into a tie, and loses the decimals of a huge number.
        is_sure = (abs(scaled - whole) < 0.5) & (abs(scaled) < 2**51)
    result: list[float | None] = (whole / 10**decimals).tolist()
    for at in np.flatnonzero(~is_sure).tolist():
        result[at] = None if (value := values[at]) is None else round(value, decimals)
    return result


def _own_values(record: TrialRecord) -> tuple[Any, ...]:
    trial, answer = record.trial, record.answer
    origin, generated = trial.origin, trial.HasField("origin")
    responded, correct = answer.HasField("response"), is_correct(trial, answer)
    outcome = "answered" if responded else "unanswered"
    events, steps, markers, sources = answer.events, answer.steps, answer.markers, trial.sources[:]
    return (
        trial.number,
        trial.natural if trial.HasField("natural") else None,
        answer.response if responded else None,
        None if correct is None else int(correct),
        answer.rt_ms if responded else None,
        answer.host_rt_ms if responded else None,
        answer.box_rt_ms if answer.HasField("box_rt_ms") else None,
        answer.window_ms,
        answer.onset,
        (attempts := record.attempts),
        "|".join(record.interruptions) if attempts > 1 else "",
        answer.dropped_frames,
        answer.requested_ms if answer.HasField("requested_ms") else None,
        answer.measured_ms,
        answer.discarded_bytes,
        origin.seed if generated else None,
        origin.set_seed if generated else None,
        *(_log_densities(trial, origin, sources) if generated else (None, None)),
        "|".join(trial.texture_digests[:]),
        "broken fixation" if answer.broken_fixation else outcome,
        *(_later(answer) if answer.later_responses else (None, None, "")),
        sum([event.kind == "early press" for event in events]) if events else 0,
        "|".join(sources),
        "|".join([f"{step.name}={step.onset_ms:.2f}" for step in steps[:]]) if steps else "",
        "|".join([f"{each.code}={each.time:.4f}" for each in markers[:]]) if markers else "",
    )


def _log_densities(
    trial: Trial, origin: Origin, sources: list[str]
) -> tuple[float | None, float | None]:
    """The mean over the reference's textures, and over the model's."""
    if not (densities := origin.log_densities[:]):
        return None, None
    suffix = f":{json.loads(trial.factors_json)['model']}" if origin.reference_digest else ""
    natural: list[float] = []
    model: list[float] = []
    for source, density in zip(sources, densities, strict=False):
        (model if source != "natural" and source.endswith(suffix) else natural).append(density)
    return (
        sum(natural) / len(natural) if natural else None,
        sum(model) / len(model) if model else None,
    )


def _later(answer: Answer) -> tuple[int | None, float | None, str]:
    rating = next((each for each in answer.later_responses if each.step == "confidence"), None)
    others = (f"{each.step}={each.option}" for each in answer.later_responses if each != rating)
    if rating is None:
        return None, None, "|".join(others)
    return rating.option + 1, rating.rt_ms, "|".join(others)
