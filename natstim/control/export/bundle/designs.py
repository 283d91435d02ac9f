"""Stored protocols and studies as files that run again."""

import json
import re
from pathlib import Path
from typing import Any

import tomli_w

from natstim.common.spreadsheets import write_table
from natstim.control.export.selection import Selection
from natstim.experiment.protocol import Protocol
from natstim.stimuli.output import save_linear_png
from natstim.v1.session_pb2 import Session


class DesignFiles:
    """Writes each distinct protocol and study once. Two versions of one name get two files."""

    def __init__(self, root: Path, selection: Selection) -> None:
        self._root, self._selection = root, selection
        self._names: dict[tuple[str, str], str] = {}
        self._first_tables: dict[str, str] = {}
        (root / "protocols").mkdir()

    def protocol(self, stored_json: str, session: Session | None = None) -> str:
        """Returns the file's name within the bundle. A table is rebuilt from its `session`."""
        protocol = Protocol.model_validate_json(stored_json)
        content = protocol.stored_json()
        settings = json.loads(content)
        if protocol.stimuli and session:
            # The same settings with another table are another version.
            first = self._first_tables.setdefault(content, session.corpus_digest)
            content += "" if first == session.corpus_digest else session.corpus_digest
        name, is_new = self._name("protocols/", protocol.name, content)
        if protocol.stimuli:
            table = self._root / name.replace(".toml", ".csv")
            settings["stimuli"] = table.name
            if session and not table.exists():
                self._write_table(table, protocol, session)
        if is_new:
            self._write(name, settings)
        return name

    def study(self, stored_json: str) -> str:
        settings = json.loads(stored_json)
        protocols = settings.pop("protocols")
        settings["sessions"] = [self.protocol(json.dumps(each)) for each in protocols]
        name, is_new = self._name("study-", settings["name"], json.dumps(settings))
        if is_new:
            self._write(name, settings)
        return name

    def _name(self, prefix: str, title: str, content: str) -> tuple[str, bool]:
        if is_new := (prefix, content) not in self._names:
            stem = prefix + (re.sub(r"[^a-z0-9]+", "-", title.lower())[:60].strip("-") or "unnamed")
            name, count = f"{stem}.toml", 1
            while name in self._names.values():
                count += 1
                name = f"{stem}-{count}.toml"
            self._names[prefix, content] = name
        return self._names[prefix, content], is_new

    def _write(self, name: str, settings: dict[str, Any]) -> None:
        (self._root / name).write_text(tomli_w.dumps(settings, multiline_strings=True), "utf-8")

    def _write_table(self, path: Path, protocol: Protocol, session: Session) -> None:
        """Each row once, with its pictures as they were stored: in linear luminance."""
        (folder := path.with_suffix("")).mkdir()
        rows: dict[str, dict[str, object]] = {}
        for record in self._selection.read_records(session.id):
            trial, factors = record.trial, json.loads(record.trial.factors_json)
            shown = zip(trial.texture_digests, trial.sources, strict=True)
            digests = [digest for digest, source in shown if source.startswith("file:")]
            answer = ("yes", "no")[trial.natural] if len(digests) == 1 else trial.natural + 1
            row = {
                **{f"picture_{at}": f"{folder.name}/{d}.png" for at, d in enumerate(digests, 1)},
                "answer": answer if trial.HasField("natural") else None,
                "phase": trial.phase,
                **{name: factors[name] for name in factors if name not in protocol.varied},
            }
            if rows.setdefault(repr(row), row) is row:
                textures = self._selection.logger.textures(digests)
                for digest, texture in zip(digests, textures, strict=True):
                    save_linear_png(folder / f"{digest}.png", texture)
        listed = list(rows.values())
        write_table(path, list(listed[0]), map(dict.values, listed))
