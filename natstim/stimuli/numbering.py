"""Dealing an imported model's samples out to a session's trials, so that none is shown twice."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from natstim.stimuli.request import NATURAL, Request, SampleRange
from natstim.stimuli.stimulus import SET_SIZE


class SampleCounter:
    """Gives each request of a session the next unused samples of its models.

    Models that are not imported ignore what it fills in, so it need not know which are.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._used: Counter[tuple[str, int]] = Counter()

    def number(self, request: Request) -> Request:
        if request.model == NATURAL:
            return request
        model = self._take(request.model, request, request.alternatives - request.references)
        reference = None
        if request.reference != NATURAL:
            reference = self._take(request.reference, request, request.references)
        return replace(request, model_samples=model, reference_samples=reference)

    def _take(self, name: str, request: Request, textures: int) -> SampleRange:
        first = self._used[name, request.patch_size]
        self._used[name, request.patch_size] += textures * SET_SIZE
        return SampleRange(self._seed, first)


def samples_needed(request: Request) -> Iterator[tuple[str, int, int]]:
    """For the model and then the reference: its name, the samples that it needs, and their seed."""
    ranges: Iterable[tuple[SampleRange | None, int]] = (
        (request.model_samples, request.alternatives - request.references),
        (request.reference_samples, request.references),
    )
    for name, (samples, textures) in zip(request.model_names, ranges, strict=False):
        last = (samples or SampleRange(0, 0)).after(textures)
        yield name, last.first, last.seed
