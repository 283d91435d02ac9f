"""All that the page can ask for. Each action unpacks, calls the rig as a command would, and packs.

The rules of what may be done when are the control side's, so they hold for every front end.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import ConfigDict, validate_call

from natstim.console.actions.downloads import Downloads
from natstim.console.actions.gallery import Gallery
from natstim.console.actions.preview import Previews
from natstim.console.actions.running import Running
from natstim.console.actions.scores import Scores
from natstim.console.actions.sessions import StoredSessions
from natstim.console.actions.studies import Studies
from natstim.console.actions.upkeep import Upkeep
from natstim.console.experiments import Experiments
from natstim.console.jobs import JobKind, Jobs
from natstim.control.rig import Rig

_checked = validate_call(config=ConfigDict(strict=True, arbitrary_types_allowed=True))


class Actions:
    """`by_name` has the quick actions. Long ones are jobs, which the action `begin` starts."""

    def __init__(self, rig: Rig, files: Sequence[Path] = ()) -> None:
        experiments = Experiments(files)
        running, studies = Running(rig, experiments), Studies(rig, experiments)
        sessions, downloads = StoredSessions(rig), Downloads(rig)
        gallery, upkeep, previews = Gallery(rig), Upkeep(rig), Previews(rig, experiments)
        self.jobs = jobs = Jobs(
            {
                "start": JobKind("session", "Preparing a session", _checked(running.start)),
                "resume": JobKind("session", "Resuming a session", _checked(running.resume)),
                "download": JobKind("download", "Preparing a file", _checked(downloads.download)),
                "backup": JobKind("backup", "Backing up", _checked(downloads.backup)),
                "preview": JobKind("preview", "Making a preview", _checked(previews.preview)),
                "stimulus": JobKind("gallery", "Making textures", _checked(gallery.stimulus)),
                "check": JobKind("check", "Checking the rig", _checked(upkeep.check)),
            }
        )
        quick: list[Callable[..., object]] = [
            *(jobs.begin, jobs.jobs, jobs.result, jobs.cancel, jobs.dismiss),
            *(experiments.experiments, experiments.describe, gallery.catalogue),
            *(running.status, running.pause, running.stop, running.miniature, Scores(rig).scores),
            *(sessions.sessions, sessions.set_aside, sessions.set_note),
            *(studies.participants, studies.enrol),
            *(upkeep.health, upkeep.storage, upkeep.calibration),
        ]
        self.by_name = {action.__name__: _checked(action) for action in quick}
