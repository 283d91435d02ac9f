"""Long work. It outlives the request that began it, so a page that reloads still gets its end."""

import threading
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from starlette.responses import FileResponse

from natstim.common.scratch import scratch_folder
from natstim.console.problems import problem_view
from natstim.console.views import View
from natstim.errors import StateError, check_choice

QUICK_SECONDS = 0.2
"""Work that ends this soon is never shown as under way."""

Work = Callable[..., View | Path | None]
"""Takes its `Job` and then the page's arguments. A path is a file for the browser to save."""


@dataclass(frozen=True)
class JobKind:
    slot: str
    """Jobs of one slot run one at a time, so that a double click cannot make two sessions."""
    title: str
    work: Work


class Job:
    def __init__(self, kind: JobKind, request: View) -> None:
        self.id, self.kind, self.request = uuid.uuid4().hex, kind, request
        self.result: View | Path | None = None
        self.cancelled = False
        self.ended = threading.Event()
        self._stage, self._fraction = "", 0.0
        self._problem: View | None = None
        self._files = ExitStack()

    def progress(self, stage: str, fraction: float) -> None:
        """Note how far the work has come. It ends here if it was cancelled."""
        if self.cancelled:
            raise StateError(f"{self.kind.title} was cancelled.")
        self._stage, self._fraction = stage, fraction

    def folder(self) -> Path:
        """A private folder, which lasts until the job is dismissed or has failed."""
        return self._files.enter_context(scratch_folder())

    def run(self) -> None:
        try:
            self.result = self.kind.work(self, **self.request["arguments"])
        except Exception as error:
            self._problem = None if self.cancelled else problem_view(error)
        if self.cancelled or self._problem:
            self.discard()
        self.ended.set()

    def discard(self) -> None:
        self.result = None
        self._files.close()

    def view(self) -> View:
        common = {"id": self.id, "title": self.kind.title}
        if not self.ended.is_set():
            stage = "Cancelling" if self.cancelled else self._stage
            return common | {"state": "running", "stage": stage, "fraction": self._fraction}
        state = "cancelled" if self.cancelled else "failed" if self._problem else "done"
        file = self.result.name if isinstance(self.result, Path) else None
        return common | self.request | {"state": state, "problem": self._problem, "file": file}


class Jobs:
    """Keeps the latest job of each slot, until it is dismissed or the next one begins."""

    def __init__(self, kinds: Mapping[str, JobKind]) -> None:
        self._kinds = kinds
        self._latest: dict[str, Job] = {}
        self._lock = threading.Lock()

    def begin(self, action: str, arguments: dict[str, Any], tab: str = "") -> None:
        """`tab` names the page that asks, which is the one to save the job's file."""
        kind = self._kinds[check_choice("job", action, self._kinds)]
        job = Job(kind, {"action": action, "arguments": arguments, "tab": tab})
        with self._lock:
            if earlier := self._latest.get(kind.slot):
                if not earlier.ended.is_set():
                    raise StateError(f"{earlier.kind.title} is already under way.")
                earlier.discard()
            self._latest[kind.slot] = job
        threading.Thread(target=job.run, daemon=True).start()
        job.ended.wait(QUICK_SECONDS)

    def jobs(self) -> View:
        with self._lock:
            return {slot: job.view() for slot, job in self._latest.items()}

    def result(self, job: str) -> View | FileResponse:
        found = self._find(job)
        if found and isinstance(found.result, Path):
            return FileResponse(found.result, media_type="application/octet-stream")
        if found and isinstance(found.result, dict):
            return found.result | {"arguments": found.request["arguments"]}
        raise StateError("That result is gone. Ask for it again.")

    def cancel(self, job: str = "") -> None:
        """One job, or all that run. The work ends when it next reports progress."""
        for each in list(self._latest.values()):
            if job in ("", each.id) and not each.ended.is_set():
                each.cancelled = True

    def dismiss(self, job: str) -> None:
        """Forget a job that has ended, and delete its files."""
        with self._lock:
            if (found := self._find(job)) and found.ended.is_set():
                found.discard()
                del self._latest[found.kind.slot]

    def _find(self, job: str) -> Job | None:
        return next((each for each in list(self._latest.values()) if each.id == job), None)
