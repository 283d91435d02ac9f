"""Starting and steering the session on the display."""

import json

from natstim.console.experiments import Experiments
from natstim.console.jobs import Job
from natstim.console.typed import whole_number
from natstim.console.views import View, pictures, status_view, texture_labels
from natstim.control.rig import Rig


class Running:
    def __init__(self, rig: Rig, experiments: Experiments) -> None:
        self._rig, self._experiments = rig, experiments

    def status(self) -> View:
        return status_view(self._rig.display.status())

    def start(
        self,
        job: Job,
        protocol: str,
        subject: str,
        corpus: str = "",
        seed: str = "",
        new: bool = False,
        again: bool = False,
        changed_rig: bool = False,
        new_subject: bool = False,
        changed_study: bool = False,
    ) -> None:
        """`protocol` may name a study, for the subject's next session in it."""
        number = whole_number("The seed", seed) if seed.strip() else None
        experiment = self._experiments.load(protocol)
        summary = self._rig.prepare(
            experiment,
            subject,
            number,
            new,
            corpus,
            job.progress,
            again=again,
            new_subject=new_subject,
            changed_study=changed_study,
            interactive=True,
        )
        job.progress("Starting", 1)
        self._rig.start(summary, changed_rig=changed_rig)

    def resume(self, job: Job, session: str, changed_rig: bool = False) -> None:
        self._rig.start(self._rig.logger.session(session), changed_rig=changed_rig)

    def pause(self) -> None:
        self._rig.display.pause()

    def stop(self) -> None:
        self._rig.display.stop()

    def miniature(self) -> View:
        """The latest trial."""
        status = self._rig.display.status()
        return {
            "session": status.summary.session.id,
            "number": status.trial.number,
            "phase": status.trial.phase,
            "factors": json.loads(status.trial.factors_json or "{}"),
            "labels": texture_labels(status.trial.sources),
            "pictures": pictures(self._rig.logger.textures(status.trial.texture_digests)),
        }
