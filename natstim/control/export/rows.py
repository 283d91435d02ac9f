"""The part of a trial's row that it shares with its cell and its session.

That is most of the row. Working it out once is what makes a large export fast.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from natstim.analysis.columns import COLUMNS, EVENT_COLUMNS, FORMAT_VERSION, SUBJECT_PREFIX
from natstim.sessions.apparatus import apparatus_of
from natstim.sessions.building import canonical_json
from natstim.sessions.frames import FRAME_SETTINGS, shown_ms
from natstim.sessions.validation import first_question
from natstim.v1.logger_pb2 import TrialRecord
from natstim.v1.session_pb2 import SessionSummary, Setup, Trial

Row = dict[str, Any]

_RENAMED = {"confidence": "confidence_steps", "size_deg": "asked_size_deg"}
"""Settings whose name the table uses for what came of them."""


def cell_key(record: TrialRecord) -> tuple[object, ...]:
    """Within a session, it is equal for trials whose `cell_values` are."""
    trial = record.trial
    return (
        trial.factors_json,
        trial.settings_json,
        trial.phase,
        trial.track,
        _marker_code(trial),
        trial.origin.model_digest,
        trial.origin.reference_digest,
        record.setup_digest,
        record.answer.size_deg,
    )


def _marker_code(trial: Trial) -> int:
    for step in trial.presentation.steps:
        if step.items:
            return step.marker
    return 0


def cell_values(record: TrialRecord, rig: Setup, adaptive: Mapping[str, Any]) -> Row:
    """`rig` is the record's setup, and `adaptive` is the protocol's table."""
    trial, origin, size_deg = record.trial, record.trial.origin, record.answer.size_deg
    factors, settings = json.loads(trial.factors_json), json.loads(trial.settings_json)
    setup = _setup_values(rig, bool((settings | factors).get("window_deg")))
    for name in factors.keys() & FRAME_SETTINGS if setup["refresh_hz"] else ():
        factors[name] = shown_ms(name, factors[name], setup["refresh_hz"])
    if "size_deg_per_patch_pixel" in factors and size_deg and factors["patch_size"]:
        factors["size_deg_per_patch_pixel"] = round(size_deg / factors["patch_size"], 2)
    values = {_RENAMED.get(name, name): value for name, value in (settings | factors).items()}
    for name, value in values.items():
        if name in COLUMNS and COLUMNS[name].kind is float and value is not None:
            values[name] = float(round(value, 2) if name.endswith("_ms") else value)
    measured = ("log_likelihood", "bits_over_gaussian", "null_level")
    return {
        **values,
        **setup,
        **{name: round(getattr(origin, name), 4) for name in measured if origin.HasField(name)},  # type: ignore[arg-type]
        "phase": trial.phase,
        "alternatives": len(first_question(trial.presentation).options),
        "places_deg": json.dumps(places) if (places := settings.get("places_deg")) else "",
        "size_deg": round(size_deg, 2) or None,
        "factors": "|".join(_factor_columns(factors)),
        "design_digest": _digest("d", trial.settings_json),
        "track": trial.track or None,
        "tracked": adaptive.get("vary", "") if trial.track else "",
        "track_method": adaptive.get("method", "") if trial.track else "",
        "marker_code": _marker_code(trial) or None,
        "model_digest": origin.model_digest,
        "reference_digest": origin.reference_digest,
        "model_corpus_digest": origin.model_corpus_digest,
    }


def _factor_columns(factors: Mapping[str, object]) -> list[str]:
    first = [name for name in ("model", "patch_size", "condition") if name in factors]
    others = (name for name in factors if name not in first)
    return [*first, *(_RENAMED[name] if name == "confidence" else name for name in others)]


def _setup_values(setup: Setup, with_gaze: bool) -> Row:
    rig, apparatus = json.loads(setup.rig_json or "{}"), apparatus_of(setup, with_gaze)
    refresh = rig.get("refresh_hz")
    return apparatus | {
        "apparatus_digest": _digest("a", canonical_json(apparatus)),
        "encoding": apparatus["encoding"] or "",
        "refresh_hz": refresh and round(refresh, 2),
        "response_device": rig.get("response", ""),
        "flip_method": rig.get("flip_method", ""),
    }


def session_values(summary: SessionSummary, fields: Row) -> Row:
    """`fields` are the participant's, by their columns."""
    session, enrolment = summary.session, summary.enrolment
    study = json.loads(enrolment.study_json or "{}")
    return fields | {
        "subject": session.subject,
        "session": session.id,
        "protocol": session.protocol,
        "corpus": session.corpus,
        "simulated": session.simulated,
        "corpus_digest": session.corpus_digest,
        "session_trials": summary.trials,
        "session_finished": summary.finished,
        "set_aside": summary.set_aside,
        "subject_key": SUBJECT_PREFIX + session.subject,
        "format_version": FORMAT_VERSION,
        "study": session.study,
        "enrolment": enrolment.number or None,
        "study_place": session.study_place or None,
        "study_sessions": len(study.get("sessions", ())) or None,
        "study_order": study.get("order", ""),
        "exclusion_rules": canonical_json(study["exclude"]) if study else "",
        "participant_fields": "|".join(fields),
    }


def field_column(name: str, factor_names: set[str]) -> str:
    """A participant's field keeps its name, unless another column has that."""
    taken = name in COLUMNS or name in EVENT_COLUMNS or name in factor_names
    return f"participant_{name}" if taken else name


def _digest(letter: str, text: str) -> str:
    """The letter keeps a spreadsheet from reading it as a number."""
    return letter + hashlib.sha256(text.encode()).hexdigest()[:15]
