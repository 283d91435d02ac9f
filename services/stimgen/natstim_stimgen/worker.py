"""The child process that samples and fits. It imports numpy only once its priority is low."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from multiprocessing.connection import Connection

from natstim.errors import NatstimError, StateError

RETIRE = "retire"
"""Done, but a plug-in may hold data in memory that would be stale by the next fit."""
_BELOW_NORMAL_PRIORITY_CLASS = 0x4000


def work(pipe: Connection) -> None:
    """Make entries until killed. Sends (stage, fraction) meanwhile, and then the outcome.

    That is an error, None, or RETIRE.
    """
    become_child()

    from threadpoolctl import threadpool_info, threadpool_limits

    from natstim.cache.plugins import load_every_model

    load_every_model()
    threads = min((pool["num_threads"] for pool in threadpool_info()), default=1)
    while True:
        try:
            job, jobs_at_once = pipe.recv()
        except EOFError, ConnectionError:
            return
        try:
            with threadpool_limits(max(1, threads // jobs_at_once)):
                job.ensure(lambda stage, fraction: pipe.send((stage, fraction)))
        except (NatstimError, OSError) as error:
            pipe.send(error)
        except MemoryError:
            pipe.send(StateError(f"The server has too little memory for {job}."))
        except Exception as error:
            logging.exception("%s failed", job)
            pipe.send(NatstimError(f"Unexpected {type(error).__name__} in {job}; see the log."))
        else:
            pipe.send(RETIRE if job.inputs() else None)


def become_child() -> None:
    """Give way to the display, and never outlive the server."""
    _lower_priority()
    # Ctrl-C reaches the whole process group, and the parent decides what ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _lower_priority() -> None:
    if sys.platform == "win32":
        import ctypes

        this_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(this_process, _BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(10)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
