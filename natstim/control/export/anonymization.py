"""Pseudonyms in place of subjects' ids, and no notes or free text, for data that leave the lab."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import PureWindowsPath
from typing import Any

from natstim.analysis.columns import COLUMNS
from natstim.common.identifiers import as_seen
from natstim.experiment.protocol import builtin_protocols
from natstim.experiment.wording import Text
from natstim.sessions.building import canonical_json
from natstim.v1.logger_pb2 import TrialRecord
from natstim.v1.session_pb2 import Enrolment, SessionSummary

MAX_AGE = 89
"""Older people are few, so HIPAA and BIDS count a higher age as identifying."""
MIN_IDENTIFYING_NUMBER = 10_000
"""An integer field from here up is taken for a telephone, student or postal number."""
SET_ASIDE_REASON = "set aside"
# Words also meet in camelCase, and where letters are followed by digits.
_WORD_START = r"(?:(?<![^\W_])|(?<=[a-z])(?=[A-Z]))"
_WORD_END = r"(?:(?![^\W_])|(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d))"


class Anonymizer:
    """`all_sessions` are those of the whole rig, oldest first.

    A pseudonym follows from the random id of the subject's first session. So it is the same in
    every export, differs between rigs, and says nothing about the subject's id.
    """

    def __init__(self, all_sessions: Sequence[SessionSummary]) -> None:
        self._pseudonyms = {
            as_seen(summary.session.subject): _make_pseudonym(summary.session.id)
            for summary in reversed(all_sessions)
        }
        self._replacements = {
            former_id: self._pseudonyms[as_seen(summary.session.subject)]
            for summary in all_sessions
            for former_id in summary.session.former_subjects
        } | self._pseudonyms
        self._pattern = _compile_id_pattern(self._replacements)
        self._folded_replacements = {
            key.lower(): value for key, value in self._replacements.items()
        }
        self._public_names = set(builtin_protocols())
        self._replace_ids = cache(self._substitute_ids)
        self._replace_in_factors = cache(self._substitute_in_factors)

    def anonymize_summary(self, original: SessionSummary) -> SessionSummary:
        summary = SessionSummary()
        summary.CopyFrom(original)
        session = summary.session
        session.subject = self._pseudonyms[as_seen(session.subject)]
        session.ClearField("former_subjects")
        summary.factor_names[:] = map(self._replace_in_factor_name, summary.factor_names)
        session.protocol = self._replace_ids(session.protocol)
        session.corpus, session.study = map(self._replace_ids, (session.corpus, session.study))
        session.text_json = summary.note = ""
        if summary.set_aside:
            summary.set_aside = SET_ASIDE_REASON
        if session.protocol_json:
            protocol = self._anonymize_protocol(json.loads(session.protocol_json))
            session.protocol_json = json.dumps(protocol)
        if summary.HasField("enrolment"):
            summary.enrolment.CopyFrom(self._anonymize_enrolment(summary.enrolment))
        return summary

    def anonymize_record(self, record: TrialRecord) -> None:
        """Modify `record` in place."""
        trial = record.trial
        if not trial.HasField("origin"):
            trial.factors_json = self._replace_in_factors(trial.factors_json)
            trial.sources[:] = [
                f"file:{self._replace_ids(source[5:])}" if source.startswith("file:") else source
                for source in trial.sources
            ]
        if record.HasField("setup"):
            rig = json.loads(record.setup.rig_json or "{}")
            paths = {key: _get_file_name(rig[key]) for key in ("font", "journal") if rig.get(key)}
            record.setup.rig_json = json.dumps(rig | paths)

    def _anonymize_enrolment(self, enrolment: Enrolment) -> Enrolment:
        study = json.loads(enrolment.study_json)
        study["name"], study["description"] = self._replace_ids(study["name"]), ""
        study["sessions"] = [self._replace_ids(_get_file_name(one)) for one in study["sessions"]]
        study["protocols"] = [self._anonymize_protocol(one) for one in study["protocols"]]
        fields = {
            name: _anonymize_field(name, value)
            for name, value in json.loads(enrolment.fields_json).items()
            if study["participant"][name] != "text"
        }
        return Enrolment(
            number=enrolment.number, fields_json=json.dumps(fields), study_json=json.dumps(study)
        )

    def _anonymize_protocol(self, protocol: dict[str, Any]) -> dict[str, Any]:
        protocol["description"] = ""
        protocol["stimuli"] = _get_file_name(protocol.get("stimuli", ""))
        for key in ("name", "corpus", "stimuli"):
            protocol[key] = self._replace_ids(protocol.get(key, ""))
        defaults = Text().model_dump()
        for key, value in protocol.get("text", {}).items():
            if isinstance(value, str) and value != defaults.get(key):
                protocol["text"][key] = self._replace_ids(value)
        return protocol

    def _substitute_ids(self, name: str) -> str:
        """Replace the ids within a file's or a protocol's name, as in `anna-day1`."""
        if name in self._public_names:
            return name
        return self._pattern.sub(
            lambda match: (
                self._replacements.get(match[0])
                or self._folded_replacements.get(match[0].lower(), "anon")
            ),
            name,
        )

    def _replace_in_factor_name(self, name: str) -> str:
        return name if name in COLUMNS else self._replace_ids(name)

    def _substitute_in_factors(self, factors_json: str) -> str:
        return canonical_json(
            {
                self._replace_in_factor_name(name): self._replace_ids(value)
                if isinstance(value, str)
                else value
                for name, value in json.loads(factors_json).items()
            }
        )


def cap_age(age: object) -> object:
    return min(age, MAX_AGE) if isinstance(age, int | float) else age


def _make_pseudonym(session_id: str) -> str:
    return "anon" + hashlib.sha256(f"pseudonym {session_id}".encode()).hexdigest()[:10]


def _compile_id_pattern(subjects: Iterable[str]) -> re.Pattern[str]:
    """Match ids as whole words. One character or a bare number is too likely to be something else.

    So are two initials in another letter case.
    """
    alternatives = [
        f"(?i:{re.escape(subject)})"
        if len(subject) > 2 or not subject.isalpha()
        else re.escape(subject)
        for subject in sorted(subjects, key=len, reverse=True)
        if len(subject) > 1 and any(map(str.isalpha, subject))
    ]
    return re.compile(rf"{_WORD_START}(?:{'|'.join(alternatives) or '(?!)'}){_WORD_END}")


def _anonymize_field(name: str, value: object) -> object:
    if isinstance(value, int) and abs(value) >= MIN_IDENTIFYING_NUMBER:
        return ""
    return cap_age(value) if name == "age" else value


def _get_file_name(path: str) -> str:
    """A directory may name a person. The path may be from any operating system."""
    return PureWindowsPath(path).name
