"""Reports, exports and backups, as files for the browser to save."""

import shutil
from datetime import datetime
from pathlib import Path

from natstim.analysis.file_names import suggest_stem
from natstim.console.jobs import Job
from natstim.control.export import export
from natstim.control.export.anonymization import Anonymizer
from natstim.control.reporting import write_report
from natstim.control.rig import Rig
from natstim.errors import InputError, check_choice
from natstim.v1.session_pb2 import SessionSummary

ENDINGS = {
    "report": ".html",
    "csv": ".csv",
    "dictionary": ".csv",
    "mat": ".mat",
    "bids": "",
    "stimuli": "",
    "bundle": "",
}


class Downloads:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig

    def download(self, job: Job, kind: str, sessions: list[str], anonymize: bool = False) -> Path:
        """Exactly these sessions, oldest first. A folder comes as a zip file."""
        ending, logger = ENDINGS[check_choice("download", kind, ENDINGS)], self._rig.logger
        wanted = set(sessions)
        if not wanted:
            raise InputError("Tick at least one session.")
        chosen = [each for each in logger.sessions() if each.session.id in wanted]
        if missing := len(wanted) - len(chosen):
            raise InputError(f"Of the sessions chosen, {missing:,} are no longer stored.")
        anonymize = (anonymize and kind != "report") or kind == "bundle"
        named = chosen
        if anonymize:
            named = list(map(Anonymizer(logger.sessions()).anonymize_summary, chosen))
        path = job.folder() / (_stem(kind, named) + ending)
        if kind == "report":
            write_report(logger, path, chosen, False, job.progress, self._rig.stimgen)
        elif kind == "dictionary":
            export(logger, "csv", path, chosen, False, job.progress, anonymize=anonymize)
            return path.with_suffix(".dictionary.json")
        else:
            export(logger, kind, path, chosen, False, job.progress, anonymize=anonymize)
        if path.is_dir():
            job.progress("Packing", 1)
            return Path(shutil.make_archive(str(path), "zip", path.parent, path.name))
        return path

    def backup(self, job: Job) -> Path:
        path = job.folder() / f"natstim-backup-{datetime.now():%Y-%m-%d-%H%M}.sqlite"
        self._rig.logger.backup(path, progress=job.progress)
        return path


def _stem(kind: str, chosen: list[SessionSummary]) -> str:
    return suggest_stem(
        "trials" if ENDINGS[kind] in (".csv", ".mat") else kind,
        (each.session.subject for each in chosen),
        (each.session.study or each.session.protocol for each in chosen),
        (each.created for each in chosen),
        all(each.session.simulated for each in chosen),
    )
