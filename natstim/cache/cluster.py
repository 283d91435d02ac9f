"""Many fits at once, on this machine's cores or on a Dask cluster."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from multiprocessing import resource_tracker

from natstim.cache.fits import CachedFit
from natstim.common.progress import Progress, silent
from natstim.errors import InputError, StateError, UnavailableError

CONNECT_SECONDS = 5


def fit_all(
    fits: Sequence[CachedFit],
    processes: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> None:
    """Bring every fit into the cache. A cluster must see the images and the cache at our paths."""
    # The largest first, so that no core is left with a long one at the end.
    missing = sorted((fit for fit in fits if not fit.is_done), key=lambda fit: -fit.patch_size)
    if not missing:
        return
    if scheduler is None and 1 in (processes, len(missing)):
        for fit in missing:
            fit.ensure(progress)
        return

    import joblib

    stage = f"Fitting models ({len(missing)} to do)"
    progress(stage, 0.0)
    cores = joblib.cpu_count()
    processes = min(processes or cores, len(missing))
    with (
        _cluster(scheduler)
        if scheduler
        else joblib.parallel_config(
            "loky", n_jobs=processes, inner_max_num_threads=max(1, cores // processes)
        )
    ):
        spread = joblib.Parallel(return_as="generator_unordered", batch_size=1)
        task = joblib.delayed(_fit_on_one_core if scheduler else CachedFit.ensure)
        with _children_without_ctrl_c():
            results = spread(map(task, missing))
        for done, _ in enumerate(results, 1):
            progress(stage, done / len(missing))
    if not all(fit.is_done for fit in missing):
        raise StateError(
            f"The cluster's fits did not appear in {missing[0].cache}. "
            "Choose a folder that its workers share with this machine, with --cache."
        )


@contextmanager
def _children_without_ctrl_c() -> Iterator[None]:
    """Ctrl-C reaches every process, and each child would print a traceback. The parent ends them.

    Processes that start within the block inherit the blocked signal.
    """
    if sys.platform == "win32":
        yield
        return
    # Starting it later would unblock the signal.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _fit_on_one_core(fit: CachedFit) -> None:
    """Dask counts each task as one thread."""
    # SciPy brings a BLAS of its own, which only takes a limit once it is loaded.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import threadpool_limits

    # Never lifted, as a `with` would do while another task of this worker is still running.
    threadpool_limits(1)
    fit.ensure()


@contextmanager
def _cluster(scheduler: str) -> Iterator[None]:
    import joblib

    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise StateError(
            'A cluster needs natstim\'s "cluster" extra. In the clone: pip install ".[cluster]"'
        ) from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except ValueError as error:
        raise InputError(
            f"{scheduler!r} is not a scheduler's address, such as tcp://head:8786: {error}"
        ) from None
    except OSError:
        raise UnavailableError(f"No Dask scheduler answers at {scheduler}.") from None
    with client:
        if not client.nthreads():
            raise StateError(f"The Dask scheduler at {scheduler} has no workers. Start some.")
        with joblib.parallel_config("dask", n_jobs=-1):
            yield
