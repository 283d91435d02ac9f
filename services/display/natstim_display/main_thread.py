"""The main thread's queue. It owns OpenGL and the devices; callers' threads only hand it jobs."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from natstim.errors import UnavailableError


class MainThreadQueue:
    def __init__(self) -> None:
        self._jobs: queue.Queue[tuple[Callable[[], Any], Future[Any]]] = queue.Queue()
        self._closed = False
        self._lock = threading.Lock()

    def submit[Result](self, job: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        with self._lock:
            if self._closed:
                raise UnavailableError("The display is shutting down.")
            self._jobs.put((job, future))
        return future

    def call[Result](self, job: Callable[[], Result]) -> Result:
        return self.submit(job).result()

    def work(self, patience: float) -> bool:
        """Do the next job, if one comes within `patience` seconds."""
        try:
            job, future = self._jobs.get(timeout=patience)
        except queue.Empty:
            return False
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)
        return True

    def close(self) -> None:
        with self._lock:
            self._closed = True
        while not self._jobs.empty():
            self._jobs.get()[1].set_exception(UnavailableError("The display is shutting down."))
