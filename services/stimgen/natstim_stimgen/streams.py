"""Long streams of stimuli: many to a message, and made on several cores."""

import multiprocessing
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cached_property
from pathlib import Path

from threadpoolctl import threadpool_limits

from natstim.errors import StateError
from natstim.images import Corpus
from natstim.rpc.stimgen_messages import pack_stimuli
from natstim.stimuli.generator import Generator
from natstim.stimuli.memory import ModelKey
from natstim.stimuli.request import Request
from natstim.stimuli.saved import SavedModels
from natstim.stimuli.stimulus import TILES
from natstim.v1.stimgen_pb2 import GenerateManyResponse
from natstim_stimgen.worker import become_child

BATCH_BYTES = 2**19
"""Sending a message costs as much as making a stimulus. Well below clients' default of 4 MiB."""
MAX_BATCH = 64
LONG_STREAM = 1500
"""Of 8×8 patches or smaller. A shorter one would be over before other processes had started."""
MAX_PROCESSES = 4

_generator: Generator
"""In a child, its copy."""


class Streams:
    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._pool_saved: dict[tuple[str, int], str] = {}
        """The digests of the saved models that the pool's processes hold."""
        self._pool_digests: dict[ModelKey, str] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    @cached_property
    def _processes(self) -> int:
        # Unlike os.cpu_count, it knows a container's share.
        from joblib import cpu_count

        return min(int(cpu_count()), MAX_PROCESSES)

    def replies(
        self,
        generator: Generator,
        requests: Iterable[Request],
        count: float,
        digests: dict[ModelKey, str],
    ) -> Iterator[GenerateManyResponse]:
        """The requests' fits must be in the cache already. `digests` are their models'.

        `count` is the sum of their `weight`.
        """
        batches = _batches(requests)
        if count < LONG_STREAM or self._processes == 1:
            yield from (_make(generator, batch) for batch in batches)
            return
        pool = self._started_pool(generator, digests)
        ahead: deque[Future[GenerateManyResponse]] = deque()
        try:
            awake = [pool.submit(int) for _ in range(self._processes)][-1]
            for batch in batches:
                if not awake.done():
                    yield _make(generator, batch)
                    continue
                ahead.append(pool.submit(_make_in_child, batch))
                if len(ahead) > 2 * self._processes:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        except BrokenProcessPool:
            self._pool = None
            raise StateError("A process that makes stimuli died. Try again.") from None
        finally:
            for unwanted in ahead:
                unwanted.cancel()

    def _started_pool(
        self, generator: Generator, digests: dict[ModelKey, str]
    ) -> ProcessPoolExecutor:
        with self._lock:
            refitted = any(self._pool_digests.get(key, new) != new for key, new in digests.items())
            # Each process gets a copy of these, and imported samples may fill gigabytes.
            asked_for = {key[:2] for key in digests} | self._pool_saved.keys()
            saved = {key: model for key, model in generator.saved.items() if key in asked_for}
            held = {key: model.digest for key, model in saved.items()}
            # Processes that hold an old model finish their streams, and are then collected.
            if self._pool is None or refitted or held != self._pool_saved:
                self._pool_saved, self._pool_digests = held, {}
                self._pool = ProcessPoolExecutor(
                    self._processes,
                    multiprocessing.get_context("spawn"),
                    initializer=_start_child,
                    initargs=(generator.corpora, generator.cache, saved),
                )
            self._pool_digests |= digests
            return self._pool


def weight(request: Request) -> float:
    """Roughly how long it takes, in stimuli of 8×8 patches."""
    return max(1, request.patch_size / 8) ** 2


def _batches(requests: Iterable[Request]) -> Iterator[list[Request]]:
    batch, size = [], 0
    for request in requests:
        batch.append(request)
        size += 4 * request.alternatives * (TILES * request.patch_size) ** 2
        if size >= BATCH_BYTES or len(batch) == MAX_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _make(generator: Generator, batch: list[Request]) -> GenerateManyResponse:
    return pack_stimuli(map(generator.generate, batch))


def _start_child(corpora: dict[str, Corpus], cache: Path, saved: SavedModels) -> None:
    global _generator
    become_child()
    threadpool_limits(1)
    _generator = Generator(corpora, cache, saved)


def _make_in_child(batch: list[Request]) -> GenerateManyResponse:
    return _make(_generator, batch)
