"""From names and seeds to stimuli: the engine behind stimgen and the local commands."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from natstim import models
from natstim.cache.entry import CacheEntry, Runner
from natstim.cache.fits import CachedFit, FitSummary, read_summary
from natstim.cache.patches import HELD_OUT_SEED, CachedPatches
from natstim.cache.scores import CachedClusters, CachedScores
from natstim.common.arrays import Patches, check_whole
from natstim.common.progress import Progress, silent
from natstim.errors import InputError, NotFoundError, StateError, check_choice, describe_choices
from natstim.images import Corpus
from natstim.models.catalogue import resolve
from natstim.models.mec import EllipticalMixture
from natstim.stimuli.manipulations import in_order
from natstim.stimuli.memory import Loaded, Memory
from natstim.stimuli.numbering import samples_needed
from natstim.stimuli.recipe import Recipe
from natstim.stimuli.request import NATURAL, PATCH_SIZES, Request
from natstim.stimuli.saved import CachedSavedSummary, SavedModels
from natstim.stimuli.stimulus import Stimulus

_log = logging.getLogger(__name__)

MAX_MIXTURE_VALUES = 2**24
"""Components times the square of a patch's pixels: mec16 at 32×32, or mix256 at 16×16."""
_POOL_FACTS = (
    ("pool_scores", CachedScores, models.Density),
    ("pool_clusters", CachedClusters, EllipticalMixture),
)


class Generator:
    """Make stimuli with no server. Each model is fitted on first use, and the fit is kept.

    Threads may share a generator, and processes may share its cache folder.

    Parameters
    ----------
    corpora : mapping of str to Corpus
        By name. The first is the default.
    cache : Path
        The folder in which patches and fits are kept.
    saved : mapping, optional
        From (name, patch size) to a fitted or imported model, which is used as it is.
    run : callable, optional
        Carries out the sampling and fitting that the cache lacks. By default, this process does.

    Examples
    --------
    >>> generator = Generator({"builtin": natstim.Corpus.builtin()}, Path("fits"))
    >>> generator.generate(Request("l2", patch_size=3, seed=1)).textures.shape
    (2, 24, 24)
    """

    def __init__(
        self,
        corpora: Mapping[str, Corpus],
        cache: Path,
        saved: SavedModels | None = None,
        run: Runner = CacheEntry.ensure,
    ) -> None:
        self.corpora = dict(corpora)
        self.saved = saved or {}
        self.cache, self.run = Path(cache).absolute(), run
        self._memory = Memory()
        self._pools: WeakValueDictionary[tuple[int, str, bool], Patches] = WeakValueDictionary()

    def generate(self, request: Request, progress: Progress = silent) -> Stimulus:
        """Make one stimulus.

        Parameters
        ----------
        request : Request
        progress : callable, optional
            Called during a fit, with what is being done and the share of it that is complete.

        Returns
        -------
        Stimulus
        """
        corpus = self.corpus_name(request.corpus)
        stimulus = self._recipe(request, corpus, progress).make(request)
        _check_digests(request, stimulus)
        return replace(stimulus, corpus=corpus, corpus_digest=self.corpora[corpus].digest)

    def check(self, request: Request) -> None:
        """Raise what `generate` would for a wrong name, without sampling or fitting."""
        self.corpus_name(request.corpus)
        in_order(request.manipulations)
        for name in request.model_names:
            self.check_model(name, request.patch_size, models.Shuffle)

    def check_samples(self, requests: Iterable[Request], progress: Progress = silent) -> None:
        """Refuse requests that need more of an imported model's samples than it has."""
        # For each model and kind of trial, the last sample that is needed, and its order's seed.
        most: dict[tuple[str, int], dict[Request, tuple[int, int]]] = defaultdict(dict)
        for each in requests:
            for name, needed, seed in samples_needed(each):
                size = each.patch_size
                if (saved := self.saved.get((name, size))) and saved.imported:
                    kind = Request(
                        name, size, 0, 2, each.manipulations, each.corpus, held_out=each.held_out
                    )
                    most[name, size][kind] = max(most[name, size].get(kind, (0, 0)), (needed, seed))
        for kinds in most.values():
            sets = [
                (made, *need)
                for kind, need in kinds.items()
                if (made := self._recipe(kind, self.corpus_name(kind.corpus), progress).model_sets)
            ]
            uncut = max((needed for made, needed, _ in sets if not made.has_cut), default=0)
            # The largest need first, so that the message gives a number that will do.
            for made, needed, seed in sorted(
                sets, key=lambda each: (not each[0].has_cut, -each[1])
            ):
                made.check_enough(needed, seed, uncut)

    def check_model(self, name: str, patch_size: int, able: type[models.Model]) -> None:
        """`able` is `Shuffle` for any that makes stimuli, `Density`, or `Model` for any."""
        check_whole("patch_size", patch_size, *PATCH_SIZES)
        saved = self.saved.get((name, patch_size))
        kind = self._kind(name, patch_size) if saved is None else type(saved)
        if able is not models.Model and (not _can(kind, able) or (saved and saved.reduced)):
            reason = "is reduced by PCA, so it " if saved and saved.reduced else ""
            usable = [each for each in models.model_names() if _can(resolve(each)[0], able)]
            raise InputError(
                f"The {name} model {reason}has no {able.__name__.lower()}. "
                f"These have one: {', '.join(usable)}."
            )

    def offer(self, model: models.Model) -> None:
        """Add a saved model, or replace one of its name and size."""
        self.saved = self.saved | {(model.name, model.patch_size): model}
        self._memory.forget(model.name, model.patch_size)

    def corpus_name(self, name: str) -> str:
        return check_choice("corpus", name, self.corpora) if name else next(iter(self.corpora))

    def model(
        self, name: str, patch_size: int, corpus: str = "", progress: Progress = silent
    ) -> models.Model:
        """Give the model that makes the stimuli, and fit it first if need be.

        Parameters
        ----------
        name : str
        patch_size : int
        corpus : str
            A corpus's name. Empty for the default.
        progress : callable, optional
            As in `generate`.

        Returns
        -------
        Model
        """
        self.check_model(name, patch_size, models.Model)
        model = self._load(name, patch_size, self.corpus_name(corpus), progress).model
        assert model is not None
        return model

    def pool(
        self, patch_size: int, corpus: str = "", held_out: bool = False, progress: Progress = silent
    ) -> Patches:
        """The 64,000 patches to which models are fitted, or a second sample. Read-only."""
        key = patch_size, self.corpus_name(corpus), held_out
        if (pool := self._pools.get(key)) is None:
            pool = self._pools[key] = self._sample(*key).get(progress, self.run)
        return pool

    def missing_jobs(
        self, name: str, patch_size: int, corpus: str, held_out: bool
    ) -> Iterator[CacheEntry[Any]]:
        """What the cache lacks for one model's stimuli. Doing one job may also do the next."""
        corpus = self.corpus_name(corpus)
        jobs: list[CacheEntry[Any]] = [self._sample(patch_size, corpus, held_out)]
        if name != NATURAL and (name, patch_size) not in self.saved:
            jobs.insert(0, self._fit(name, patch_size, corpus))
            if not jobs[0].is_done:
                # A plug-in's data may have changed under the one in memory.
                self._memory.forget(name, patch_size)
        elif (saved := self.saved.get((name, patch_size))) and saved.has_density:
            jobs.append(self._saved_summary(name, patch_size, corpus))
        jobs += self._pool_facts(name, patch_size, corpus, held_out).values()
        return (job for job in jobs if not job.is_done)

    def summaries(self, corpus: str = "") -> list[FitSummary]:
        """Of the fits that are ready, by model and size."""
        corpus = self.corpus_name(corpus)
        found = {}
        for path in self._sample(2, corpus, False).path.parent.glob("*.json"):
            summary = read_summary(path)
            if summary and self._is_served(summary, path, corpus):
                found[summary.model, summary.patch_size] = summary
        for name, size in self.saved:
            found[name, size] = self._saved_summary(name, size, corpus).summary()
        return [found[key] for key in sorted(found)]

    def _is_served(self, summary: FitSummary, path: Path, corpus: str) -> bool:
        """The cache also holds fits with other options, and those of plug-ins that have gone."""
        try:
            fit = self._fit(summary.model, summary.patch_size, corpus)
            return fit.path.stem == path.stem and fit.is_done
        except NotFoundError:
            return False

    def _kind(self, name: str, patch_size: int) -> type[models.Model]:
        try:
            kind, number = resolve(name)
        except NotFoundError as error:
            if sizes := [str(size) for known, size in sorted(self.saved) if known == name]:
                raise NotFoundError(
                    f"The saved model {name!r} has patch size {', '.join(sizes)}, not {patch_size}."
                ) from None
            if not self.saved:
                raise NotFoundError(f"{error} To offer your own, give --models DIR.") from None
            names = dict.fromkeys([*models.model_names(), *(known for known, _ in self.saved)])
            choices = describe_choices(name, names)
            raise NotFoundError(f"Unknown model {name[:100]!r}. {choices}") from None
        check_whole(f"patch_size for {name}", patch_size, PATCH_SIZES[0], kind.max_patch_size)
        if number * patch_size**4 > MAX_MIXTURE_VALUES:
            raise InputError(
                f"{name} is too large at {patch_size}×{patch_size}, where the limit is "
                f"{MAX_MIXTURE_VALUES // patch_size**4} components."
            )
        return kind

    def _recipe(self, request: Request, corpus: str, progress: Progress) -> Recipe:
        size, key = request.patch_size, (request.held_out, request.manipulations, request.reference)
        loaded = self._memory.recall((request.model, size, corpus))
        if loaded and (recipe := loaded.recipes.get(key)):
            return recipe
        self.check(request)
        loaded = self._load(request.model, size, corpus, progress)
        pool = self.pool(size, corpus, request.held_out, progress)
        known: dict[str, Any] = {}
        if loaded.model:
            known["reference"] = self._load(request.reference, size, corpus, progress).model
            for name, job in self._pool_facts(
                request.model, size, corpus, request.held_out
            ).items():
                facts = job.get(progress, self.run)
                # The cache may have fitted the model anew since this one was loaded.
                known[name] = facts if job.made_from == loaded.model.digest else None
        recipe = Recipe(loaded.model, pool, request.manipulations, **known)
        self._memory.add_recipe(loaded, key, recipe)
        return recipe

    def _load(self, name: str, patch_size: int, corpus: str, progress: Progress) -> Loaded:
        if loaded := self._memory.recall((name, patch_size, corpus)):
            return loaded
        model = self.saved.get((name, patch_size))
        if model is None and name != NATURAL:
            model = self._fit(name, patch_size, corpus).get(progress, self.run)
        if model and model.corpus_digest not in ("", self.corpora[corpus].digest):
            _log.warning("%s was fitted to other photographs than those of %s.", name, corpus)
        if model and not model.converged:
            _log.warning("The fit of %s at size %d stopped before it converged.", name, patch_size)
        return self._memory.add_model((name, patch_size, corpus), model)

    def _fit(self, name: str, patch_size: int, corpus: str) -> CachedFit:
        return CachedFit(self.cache, self.corpora[corpus], patch_size, model=name)

    def _saved_summary(self, name: str, patch_size: int, corpus: str) -> CachedSavedSummary:
        model = self.saved[name, patch_size]
        return CachedSavedSummary(
            self.cache, self.corpora[corpus], patch_size, name=name, model=model
        )

    def _pool_facts(
        self, name: str, patch_size: int, corpus: str, held_out: bool
    ) -> dict[str, CachedScores]:
        """What can be known of each patch beforehand, by the argument of `Recipe` that takes it."""
        if name == NATURAL or (name, patch_size) in self.saved:
            return {}
        fit, seed = self._fit(name, patch_size, corpus), HELD_OUT_SEED if held_out else 0
        return {
            argument: entry(self.cache, fit.corpus, patch_size, seed, fit=fit)
            for argument, entry, kind in _POOL_FACTS
            if issubclass(models.model_class(name), kind)
        }

    def _sample(self, patch_size: int, corpus: str, held_out: bool) -> CachedPatches:
        check_whole("patch_size", patch_size, *PATCH_SIZES)
        seed = HELD_OUT_SEED if held_out else 0
        return CachedPatches(self.cache, self.corpora[corpus], patch_size, seed)


def _check_digests(request: Request, stimulus: Stimulus) -> None:
    digests = {request.reference: stimulus.reference_digest, request.model: stimulus.model_digest}
    for name, expected in request.expected_digests.items():
        if digests[name] != expected:
            raise StateError(
                f"The fit of {name} at patch_size {request.patch_size} has the digest "
                f"{digests[name][:12]}, not the expected {expected[:12]}. It was fitted or "
                "imported again."
            )


def _can(kind: type[models.Model], able: type[models.Model]) -> bool:
    return kind.can_make_stimuli() if able is models.Shuffle else issubclass(kind, able)
