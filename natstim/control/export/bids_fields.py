"""Participants' fields in a BIDS data set: which table holds each, and how it is described."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from natstim.common.spreadsheets import guard
from natstim.control.export.anonymization import MAX_AGE, cap_age
from natstim.control.export.rows import Row
from natstim.control.export.selection import Selection
from natstim.v1.session_pb2 import SessionSummary

type Sidecar = dict[str, dict[str, Any]]

_CATEGORICAL_COLUMNS = ("sex", "handedness")
"""BIDS gives these levels of its own, unless a sidecar lists others."""


class ParticipantFields:
    """A field goes to the sessions tables if any subject has two values, as in two studies."""

    def __init__(
        self, selection: Selection, sessions_by_subject: Iterable[Sequence[SessionSummary]]
    ) -> None:
        self._selection = selection
        conflicting: set[str] = set()
        for summaries in sessions_by_subject:
            merged = self.get_values(summaries)
            for summary in summaries:
                values = self.get_values([summary])
                conflicting.update(name for name in values if values[name] != merged[name])
        names = selection.field_columns
        self.per_session = [name for name in names if name in conflicting]
        self.per_subject = [name for name in names if name not in conflicting]
        self.descriptions: Sidecar = {name: self._describe_field(name) for name in names}

    def get_values(self, summaries: Iterable[SessionSummary]) -> Row:
        return {
            name: value
            for summary in summaries
            for name, value in cap_fields(self._selection.fields(summary)).items()
            if value != ""
        }

    def _describe_field(self, column: str) -> dict[str, Any]:
        field_types, values = [], []
        for summary in self._selection.sessions:
            fields = self._selection.fields(summary)
            if column in fields:
                # Columns are in the order of the fields, though some have a prefix.
                name = list(json.loads(summary.enrolment.fields_json))[list(fields).index(column)]
                field_types.append(json.loads(summary.enrolment.study_json)["participant"][name])
                values.append(fields[column])
        description: dict[str, Any] = {"Description": "A field of the participant."}
        choices = [choice for one in field_types if isinstance(one, list) for choice in one]
        if choices or column in _CATEGORICAL_COLUMNS:
            levels = (guard(str(value)) for value in (*choices, *values) if value != "")
            return description | {"Levels": {level: level for level in levels}}
        if "text" in field_types:
            return description | {"Format": "string"}
        if column == "age":
            return {"Description": f"Age, capped at {MAX_AGE}.", "Units": "year"}
        return description


def cap_fields(values: Row) -> Row:
    return values | {"age": cap_age(values["age"])} if "age" in values else values
