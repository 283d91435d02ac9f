"""A study as an enrolment stored it, and how a study file differs from that."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from natstim.experiment.protocol import Protocol
from natstim.experiment.study import Study

_FIXED_KEYS = ("order", "participant", "attention", "exclude")
_IGNORED_KEYS: Any = {"description": True, "stimuli": True, "layout": {"tolerance"}}
"""They change no trial. A table is compared by its digest, when its session is made."""


class StoredStudy:
    def __init__(self, study_json: str) -> None:
        settings = json.loads(study_json)
        self._protocols: list[dict[str, Any]] = settings.pop("protocols")
        self._names = [protocol["name"] for protocol in self._protocols]
        self.settings = Study.model_validate(settings)
        """Its `protocols` are empty."""

    def get_protocol_names(self, number: int) -> list[str]:
        """Return the sessions of participant `number`, in their order."""
        return [self._names[index] for index in self.settings.get_session_order(number)]

    def find_fixed_changes(self, study: Study) -> list[str]:
        """Return the changed keys that cannot be confirmed, as they were stated beforehand."""
        keys = [key for key in _FIXED_KEYS if getattr(study, key) != getattr(self.settings, key)]
        names = [protocol.name for protocol in study.protocols]
        return keys + ["sessions"] * (sorted(names) != sorted(self._names))

    def describe_changes(self, study: Study) -> list[str]:
        """Describe each change to a protocol's settings, or to the order of `sessions`."""
        names = [protocol.name for protocol in study.protocols]
        changes = list(_compare_values("sessions", self._names, names))
        stored = dict(zip(self._names, self._protocols, strict=True))
        for name, protocol in dict(zip(names, study.protocols, strict=True)).items():
            try:
                # Validation gives the keys of later releases their defaults.
                before = Protocol.model_validate(stored[name])
            except ValidationError:
                changes.append(f"{name} had settings that are no longer valid")
                continue
            dumps = (
                one.model_dump(mode="json", exclude=_IGNORED_KEYS) for one in (before, protocol)
            )
            changes += (f"in {name}, {change}" for change in _compare_values("", *dumps))
        return changes


def _compare_values(key: str, before: Any, after: Any) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            path = f"{key}.{name}" if key else name
            yield from _compare_values(path, before.get(name), after.get(name))
    elif before != after:
        yield f"{key} was {_format_value(before)}, and is {_format_value(after)}"


def _format_value(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    text = "unset" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:79]}…"
