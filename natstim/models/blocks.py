"""Work on cache-sized blocks of rows, spread over cores.

The blocks and the order in which their results are combined do not depend on the number of cores,
and BLAS runs on one thread meanwhile. So neither does a fit, to the last bit.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

import numpy as np
from threadpoolctl import ThreadpoolController

from natstim.common.arrays import Array

BLOCK_VALUES = 2**16
# More threads than this mostly queue for the interpreter lock.
MAX_THREADS = 8


class _SingleThreadedBlas:
    """The limit is the whole process's, so the first fit sets it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._threads = 1
        self._limit = ExitStack()

    def __enter__(self) -> int:
        with self._lock:
            if not self._holders:
                blas = ThreadpoolController().select(user_api="blas")
                self._threads = min((pool["num_threads"] for pool in blas.info()), default=1)
                self._limit.enter_context(blas.limit(limits=1))
            self._holders += 1
            return self._threads

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit.close()


_blas = _SingleThreadedBlas()
_workers: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("workers", default=None)


@contextmanager
def all_cores() -> Iterator[None]:
    """Within this, `spread` uses as many threads as BLAS was allowed. `fit` enters it."""
    with _blas as allowed, ThreadPoolExecutor(MAX_THREADS) as pool:
        token = _workers.set((pool, min(allowed, MAX_THREADS)))
        try:
            yield
        finally:
            _workers.reset(token)


def spread[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[work(item) for item in items]`, on several threads inside `all_cores`."""
    workers = _workers.get()
    if workers is None or min(workers[1], len(items)) < 2:
        return [work(item) for item in items]
    pool, threads = workers
    results: dict[int, Result] = {}
    queue = iter(range(len(items)))

    def drain() -> None:
        for index in queue:
            results[index] = work(items[index])

    others = [pool.submit(drain) for _ in range(min(threads, len(items)) - 1)]
    drain()
    for other in others:
        other.result()
    return [results[index] for index in range(len(items))]


def split_rows(data: Array, rows: int | None = None) -> list[Array]:
    """Views of `rows` rows each; by default as many as suit the processor's cache."""
    rows = rows or max(BLOCK_VALUES // max(data[:1].size, 1), 256)
    return [data[start : start + rows] for start in range(0, max(len(data), 1), rows)]


def join_blocks(work: Callable[[Array], Array], data: Array, rows: int | None = None) -> Array:
    """`work(data)`, for work that treats each row alone, without its large temporaries."""
    results = spread(work, split_rows(data, rows))
    return np.concatenate(results) if len(results) > 1 else results[0]


def sum_blocks(work: Callable[[Array], Array], data: Array, rows: int | None = None) -> Array:
    """`work(data)`, for work that sums over rows. Blocks are added in double precision."""
    blocks = split_rows(data, rows)
    total: Array = np.zeros(())
    # A few blocks at a time, or the partial sums could outgrow the data.
    for start in range(0, len(blocks), 4 * MAX_THREADS):
        for part in spread(work, blocks[start : start + 4 * MAX_THREADS]):
            total = total + part.astype(np.float64)
    return total
