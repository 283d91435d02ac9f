"""Whether a trial can be answered even if the model is perfect.

The model's own samples stand in for the photographs. Whatever the critic then gets right above
chance comes from the procedure.
"""

import inspect
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from natstim.cache.entry import CacheEntry
from natstim.cache.patches import CachedPatches
from natstim.common.arrays import Patches
from natstim.common.files import writing
from natstim.common.progress import Progress
from natstim.errors import InputError
from natstim.evaluation.trial_critic import Make, Verdict, judge_trials
from natstim.models import Model
from natstim.models.samples import Samples
from natstim.stimuli.generator import Generator
from natstim.stimuli.manipulations import MANIPULATIONS, in_order
from natstim.stimuli.recipe import Recipe
from natstim.stimuli.request import NATURAL, Arrangement, Request
from natstim.stimuli.stimulus import SET_SIZE

VERSION = 1
"""Raise it when the critic changes, so that cached levels are measured anew."""
FIRST_TRIALS, MORE_TRIALS = 600, 2400
DOUBTFUL = (1.5, 8.0)
"""Standard errors from chance between which the first trials do not settle the matter."""
MAX_POOL_VALUES = 2**24


def null_control(
    model: Model,
    request: Request,
    arrangements: Sequence[Arrangement] = (),
    photographs: Patches | None = None,
    trials: int = 1000,
    seed: int = 0,
) -> Verdict:
    """Measure how well a critic does a task against a model that is perfect.

    Parameters
    ----------
    model : Model
    request : Request
        Gives the manipulations, morph and alternatives. If it names a reference model, `model`
        plays that part too.
    arrangements : sequence of Arrangement
        The task's, from `natstim.evaluation.tasks.arrangements_of`; none for the paper's task.
    photographs : ndarray, (count, size, size), optional
        Needed for a model that cannot sample: once shuffled, they stand for its samples.
    trials : int
        For training, and as many again for the test.
    seed : int

    Returns
    -------
    Verdict

    Examples
    --------
    >>> model = natstim.fit("l2", natstim.Corpus.builtin(), patch_size=4)
    >>> null_control(model, Request("l2", 4, 0, manipulations=("high-contrast",))).above_chance
    True
    """
    rng = np.random.default_rng(seed)
    sets = len(arrangements[0].kinds) if arrangements else 1
    # A pool as large as all that is shown of it, or its own quirks would pass for a cue.
    count = min(trials * sets * SET_SIZE, MAX_POOL_VALUES // model.patch_size**2)

    def maker(half: int) -> Make:
        if isinstance(model, Samples):
            pool = model.patches.astype(float)
        elif model.has_density:
            pool = model.sample(count, rng)
        elif photographs is not None:
            pool = model.shuffle(photographs[half::2], rng)
        else:
            raise InputError(f"{model.name} cannot sample, so its null control needs photographs.")
        reference = None if request.reference == NATURAL else model
        recipe = Recipe(model, pool, request.manipulations, reference=reference)
        return recipe.textures

    return judge_trials(maker(0), maker(1), request, arrangements, trials, seed)


def is_fair(model: Model, request: Request) -> bool:
    """Whether the textures are exchangeable by construction, so that nothing need be measured."""
    if request.reference != NATURAL or request.morph == 0:
        return True
    return (
        model.exact_shuffle
        and (request.morph == 1 or model.shuffles_each_alone)
        and all(MANIPULATIONS[name].fair for name in request.manipulations)
    )


@dataclass(frozen=True, kw_only=True)
class CachedNullControl(CacheEntry[Verdict]):
    model: Model
    request: Request
    arrangements: tuple[Arrangement, ...]

    @property
    def path(self) -> Path:
        request = self.request
        # By their source, since the author of a plug-in edits it.
        steps = [inspect.getsource(MANIPULATIONS[name]) for name in in_order(request.manipulations)]
        trial = sorted(self.arrangements) or request.alternatives
        settings = request.morph, request.binary_white, request.reference == NATURAL
        return self._named("null", ".txt", VERSION, self.model.digest, steps, trial, *settings)

    def _read(self) -> Verdict:
        return Verdict(**json.loads(self.path.read_bytes()))

    def _write(self, progress: Progress) -> None:
        pool = None
        if not (self.model.has_density or self.model.imported):
            pool = CachedPatches(self.cache, self.corpus, self.patch_size).get(progress)
        progress("Running the null control", 0.0)
        cell = self.model, replace(self.request, contrast=1.0), sorted(self.arrangements), pool
        verdict = null_control(*cell, FIRST_TRIALS)
        if DOUBTFUL[0] < abs(verdict.standard_errors) < DOUBTFUL[1]:
            verdict = null_control(*cell, MORE_TRIALS, seed=1)
        with writing(self.path, private=False) as scratch:
            scratch.write_text(json.dumps(asdict(verdict)))

    def __str__(self) -> str:
        return f"the null control of {self.model.name} at {self.patch_size}×{self.patch_size}"


def measure_null(
    generator: Generator, request: Request, arrangements: Sequence[Arrangement], progress: Progress
) -> Verdict:
    """The null control of one cell, kept in the generator's cache."""
    model = generator.model(request.model, request.patch_size, request.corpus, progress)
    entry = CachedNullControl(
        generator.cache,
        generator.corpora[generator.corpus_name(request.corpus)],
        request.patch_size,
        model=model,
        request=request,
        arrangements=tuple(arrangements),
    )
    return entry.get(progress, generator.run)


def null_level(
    generator: Generator, request: Request, arrangements: Sequence[Arrangement], progress: Progress
) -> float | None:
    """The share correct that the procedure itself gives, or None if that is chance."""
    generator.check(request)
    if request.model == NATURAL:
        return None
    model = generator.model(request.model, request.patch_size, request.corpus, progress)
    if is_fair(model, request):
        return None
    verdict = measure_null(generator, request, arrangements, progress)
    return verdict.share_correct if verdict.above_chance else None
