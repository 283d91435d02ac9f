"""From a fitted model and a pool of patches to textures. No files, no corpus, no state."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from natstim.common.arrays import Array, Patches
from natstim.errors import InputError
from natstim.models import Model
from natstim.stimuli.manipulations import MANIPULATIONS, in_order
from natstim.stimuli.model_sets import ModelSets, checked
from natstim.stimuli.request import NATURAL, REFERENCE, Request
from natstim.stimuli.source import Source
from natstim.stimuli.stimulus import SET_SIZE, TILES, Stimulus, scale_contrast

# Separate random streams, so that a set_seed equal to the seed ties nothing together, and so that
# a morph or a tile order leaves the shuffles as they are.
_SET_STREAM, _TRIAL_STREAM, _MORPH_STREAM, _ORDER_STREAM = 1, 2, 3, 4


class Recipe:
    """One model, pool and condition, prepared once to make any number of stimuli.

    Parameters
    ----------
    model : Model or None
        Makes the model textures. With None, the recipe makes catch trials.
    pool : ndarray, (count, size, size)
        Patches of mean 0: a corpus's, or a model's own samples for a null control.
    manipulations : iterable of str
        Names, in any order.
    pool_scores : ndarray, (count,), optional
        The model's log density of each patch of the pool. It only saves time.
    reference : Model, optional
        Makes the reference textures, which are otherwise natural.
    pool_clusters : ndarray, (count,), optional
        A MEC model's `clusters` of the pool. It only saves time.

    Examples
    --------
    >>> pool = natstim.Corpus.builtin().patches(5, 10_000)
    >>> Recipe(natstim.fit("l2", pool), pool).make(Request("l2", 5, seed=1)).textures.shape
    (2, 40, 40)
    """

    def __init__(
        self,
        model: Model | None,
        pool: Patches,
        manipulations: Iterable[str] = (),
        pool_scores: NDArray[np.float64] | None = None,
        reference: Model | None = None,
        pool_clusters: Array | None = None,
    ) -> None:
        kinds = [MANIPULATIONS[name] for name in in_order(manipulations)]
        admitted = np.ones(len(pool), dtype=bool)
        for kind in kinds:
            admitted &= kind.admits(pool)
        self.pool, self._pool_scores, self._pool_clusters = pool, pool_scores, pool_clusters
        self._source = source = Source(pool, np.flatnonzero(admitted))
        self._manipulations = [kind(model, source) for kind in kinds]
        self.model_sets = ModelSets(model, self._manipulations) if model else None
        self.reference_sets = None
        if model and reference:
            self.reference_sets = ModelSets(reference, [kind(reference, source) for kind in kinds])

    def textures(self, request: Request) -> NDArray[np.float32]:
        """Make one stimulus's textures alone, which spares scoring them."""
        return self._make(request, scored=False).textures

    def make(self, request: Request) -> Stimulus:
        """Make one stimulus. The request's names only label it: the recipe has settled the rest."""
        return self._make(request, scored=True)

    def _make(self, request: Request, scored: bool) -> Stimulus:
        count = request.alternatives
        set_seed = request.seed if request.set_seed is None else request.set_seed
        rng = np.random.default_rng((_TRIAL_STREAM, request.seed))
        # Drawn even when it is given, so that giving it leaves the shuffles as they are.
        drawn = int(rng.integers(count))
        place = drawn if request.natural is None else request.natural
        is_reference = [kind == REFERENCE for kind in request.kinds] or [
            at == place for at in range(count)
        ]

        shared = self.model_sets is not None and not request.kinds
        set_rng = np.random.default_rng((_SET_STREAM, set_seed))
        chosen = self._source.choose(set_rng, 1 if shared else count)[:, rng.permutation(SET_SIZE)]
        naturals = self.pool.take(chosen, axis=0)
        unshown: list[Patches]
        if self.model_sets is None:
            shown, unshown = [*naturals[1 : place + 1], naturals[0], *naturals[place + 1 :]], []
        elif shared:
            shown, unshown = self._from_one_set(naturals[0], chosen[0], place, request, rng), []
        else:
            shown, unshown = self._from_own_sets(naturals, is_reference, request, rng)

        # The range is that of both ends of the morph, so it is the same at every level.
        sets = np.array(shown)
        low, high = _range([sets, *unshown, *([naturals] if self.reference_sets else [])])
        if request.morph < 1 and self.model_sets:
            order = np.random.default_rng((_MORPH_STREAM, request.seed)).permutation(SET_SIZE)
            kept = order[round(request.morph * SET_SIZE) :]
            sets[:, kept] = naturals[:, kept]
        log_densities = self._log_densities(sets, chosen, is_reference) if scored else ()
        if shared and count > 2:
            # In one order, the tiles of three textures could be compared to single out a fourth.
            order_rng = np.random.default_rng((_ORDER_STREAM, request.seed))
            sets = np.array([order_rng.permutation(each) for each in sets])
        sets -= low
        sets /= high - low
        for each in self._manipulations:
            sets = checked(each, each.finish(sets, request, rng), sets.shape, 0, 1)
        textures = tile(sets)
        if request.contrast < 1:
            textures = np.array([scale_contrast(each, request.contrast) for each in textures])

        model, reference = self.model_sets, self.reference_sets
        of_model = f"{model.method}:{request.model}" if model else NATURAL
        of_reference = f"{reference.method}:{request.reference}" if reference else NATURAL
        return Stimulus(
            textures,
            is_reference.index(True) if any(is_reference) else 0,
            request.seed,
            set_seed,
            log_densities,
            model_digest=model.model.digest if model else "",
            sources=tuple(of_reference if each else of_model for each in is_reference),
            model_corpus_digest=model.model.corpus_digest if model else "",
            reference_digest=reference.model.digest if reference else "",
        )

    def _from_one_set(
        self,
        natural: Patches,
        chosen: Array,
        place: int,
        request: Request,
        rng: np.random.Generator,
    ) -> list[Patches]:
        """The sets to show. All are made from one natural set, as in the paper."""
        model, reference, count = self.model_sets, self.reference_sets, request.alternatives - 1
        assert model is not None
        as_in_paper = count == 1
        if reference and reference.model.digest == model.model.digest and not model.sample_count:
            # Made apart, the reference would be the one that differs in what a mixture hides.
            first, *others = model.make(natural, count + 1, rng)
        else:
            clusters = None if self._pool_clusters is None else self._pool_clusters[chosen]
            others = model.make(natural, count, rng, request.model_samples, as_in_paper, clusters)
            first = natural
            if reference:
                (first,) = reference.make(natural, 1, rng, request.reference_samples, as_in_paper)
        return [*others[:place], first, *others[place:]]

    def _from_own_sets(
        self, naturals: Array, is_reference: list[bool], request: Request, rng: np.random.Generator
    ) -> tuple[list[Patches], list[Patches]]:
        """The sets to show, and what each would have been as the other kind.

        Those count towards the range too, or reaching black or white would tell a texture's kind.
        """
        assert self.model_sets is not None
        shown, unshown = [], []
        for at, (natural, its_kind) in enumerate(zip(naturals, is_reference, strict=True)):
            earlier = is_reference[:at].count(its_kind)
            samples = request.reference_samples if its_kind else request.model_samples
            samples = samples and samples.after(earlier)
            (model,) = self.model_sets.make(natural, 1, rng, None if its_kind else samples)
            reference = natural
            if self.reference_sets:
                (reference,) = self.reference_sets.make(
                    natural, 1, rng, samples if its_kind else None
                )
            shown.append(reference if its_kind else model)
            unshown.append(model if its_kind else reference)
        return shown, unshown

    def _log_densities(
        self, sets: Array, chosen: Array, is_reference: list[bool]
    ) -> tuple[float, ...]:
        if self.model_sets is None or not (model := self.model_sets.model).has_density:
            return ()
        known = None if self.reference_sets else self._pool_scores
        return tuple(
            float(
                known[chosen[at % len(chosen)]].sum()
                if known is not None and is_reference[at]
                else model.log_density(patches).sum()
            )
            for at, patches in enumerate(sets)
        )


def _range(sets: list[Array]) -> tuple[float, float]:
    """The joint minimum and maximum. They become 0 and 1, so that neither is a cue."""
    ends = np.array([(each.min(), each.max()) for each in sets])
    low, high = float(ends.min()), float(ends.max())
    if not 0 < high - low < np.inf:
        raise InputError(
            f"The patches range from {low} to {high}, which makes no texture. "
            "They must be finite, and not all flat."
        )
    return low, high


def tile(sets: Patches) -> NDArray[np.float32]:
    """(alternatives, 64, size, size) to (alternatives, 8 * size, 8 * size), row by row."""
    count, _, size, _ = sets.shape
    grid = sets.reshape(count, TILES, TILES, size, size).swapaxes(2, 3)
    return grid.astype(np.float32, order="C").reshape(count, TILES * size, TILES * size)
