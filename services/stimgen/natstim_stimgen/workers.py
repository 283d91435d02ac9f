"""Runs each job once, in a child process, for as long as some caller waits for it."""

import logging
import multiprocessing
import threading
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from natstim.cache.entry import CacheEntry
from natstim.common.progress import Progress
from natstim.errors import StateError
from natstim.rpc.callers import Caller, Shares, caller
from natstim_stimgen.worker import RETIRE, work

_log = logging.getLogger(__name__)

MAX_WAITING = 64
"""Calls of one token that wait for fits. The rest of its share stays free for other calls."""
SMALL_AT_ONCE, LARGE_AT_ONCE = 3, 1
"""Fits under way for one token."""
LARGEST_SMALL_PATCH = 16
PATIENCE = 2.0
"""Seconds after which a job counts as long, and others get a process of their own."""
_TICK = 0.2


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, its_end = context.Pipe()
        self.process = context.Process(target=work, args=(its_end,), daemon=True)
        self.process.start()
        its_end.close()

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


@dataclass
class _Task:
    job: CacheEntry[Any]
    progress: tuple[str, float]
    callers: list[Caller] = field(default_factory=list)
    error: Exception | None = None
    done: threading.Event = field(default_factory=threading.Event)


class Workers:
    def __init__(self) -> None:
        self._lock = threading.Condition()
        self._tasks: dict[Path, _Task] = {}
        self._idle = [_Worker()]
        self._busy_since: dict[_Worker, float] = {}
        self._waiting = Shares(MAX_WAITING, "places to wait for a fit")
        self._running: Counter[tuple[Caller, bool]] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for child in multiprocessing.active_children():
            child.kill()

    def run(self, job: CacheEntry[Any], progress: Progress) -> None:
        """Wait for a job. An exception in `progress` withdraws this caller."""
        for stage, fraction in self.follow(job):
            progress(stage, fraction)

    def follow(self, job: CacheEntry[Any]) -> Iterator[tuple[str, float]]:
        """The job's progress until it is done. It is cancelled when its last follower leaves."""
        who, path = caller(), job.path
        with self._waiting.holding():
            task = self._join(job, path, who)
            try:
                yield task.progress
                while not task.done.wait(_TICK):
                    yield task.progress
            finally:
                with self._lock:
                    task.callers.remove(who)
                    if not task.callers and self._tasks.get(path) is task:
                        del self._tasks[path]
        if task.error:
            raise task.error

    def _join(self, job: CacheEntry[Any], path: Path, who: Caller) -> _Task:
        with self._lock:
            task = self._tasks.get(path)
            # A caller who has stopped reading keeps a finished task, whose entry may since be gone.
            if task is None or task.done.is_set():
                task = self._tasks[path] = _Task(job, (f"Waiting to start {job}", 0.0))
                threading.Thread(target=self._carry_out, args=(task,), daemon=True).start()
            task.callers.append(who)
            self._lock.notify_all()
            return task

    def _carry_out(self, task: _Task) -> None:
        try:
            if place := self._take_place(task):
                try:
                    self._supervise(task)
                finally:
                    with self._lock:
                        self._running[place] -= 1
                        self._lock.notify_all()
        except Exception as error:
            task.error = error
        finally:
            task.done.set()

    def _take_place(self, task: _Task) -> tuple[Caller, bool] | None:
        """Wait until any of the task's callers may start a fit. None if they all leave first."""
        is_small = task.job.patch_size <= LARGEST_SMALL_PATCH
        at_once = SMALL_AT_ONCE if is_small else LARGE_AT_ONCE
        with self._lock:
            while task.callers:
                for who in task.callers:
                    if self._running[who, is_small] < at_once:
                        self._running[who, is_small] += 1
                        return who, is_small
                self._lock.wait(_TICK)
        return None

    def _supervise(self, task: _Task) -> None:
        worker = self._engage()
        _log.info("Starting %s", task.job)
        reusable = False
        try:
            worker.pipe.send((task.job, len(self._busy_since)))
            while task.callers and not reusable:
                if not worker.pipe.poll(_TICK):
                    continue
                if isinstance(news := worker.pipe.recv(), tuple):
                    task.progress = news
                elif news == RETIRE:
                    return
                else:
                    task.error, reusable = news, True
            if not reusable:
                _log.info("Cancelled %s, for which nobody waits", task.job)
        except EOFError, ConnectionError:
            task.error = StateError(
                f"The process for {task.job} died, perhaps for lack of memory. Try again."
            )
        finally:
            if not reusable:
                worker.kill()
            with self._lock:
                del self._busy_since[worker]
                if reusable:
                    self._idle.append(worker)
                self._lock.notify_all()

    def _engage(self) -> _Worker:
        """Most jobs take less time than starting a process, so give those under way a moment."""
        with self._lock:
            newest = max(self._busy_since.values(), default=0.0)
            patience = newest + PATIENCE - time.monotonic()
            self._lock.wait_for(lambda: self._idle or not self._busy_since, patience)
            self._idle = [worker for worker in self._idle if worker.process.is_alive()]
            worker = self._idle.pop() if self._idle else _Worker()
            self._busy_since[worker] = time.monotonic()
            return worker
