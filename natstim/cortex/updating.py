"""Features that go on learning, and favour what they have seen lately."""

import numpy as np
from numpy.typing import ArrayLike

from natstim.common.arrays import Array, Seed, check_whole, random_generator
from natstim.errors import InputError, check_range
from natstim.models import Features, Model
from natstim.models.blocks import split_rows
from natstim.models.coordinates import check_patches, to_coordinates
from natstim.models.ica import log_cosh
from natstim.models.neural.gabor import Gabors
from natstim.models.neural.pooling import Pooled, pooled_energy

BATCH = 100
MEMORY = 2000
MAX_STEP = 0.5


class OnlineLearner:
    """Let a model's features go on learning. The model itself stays as it was.

    Each patch moves the features by 1/`memory` of the natural gradient of their sparseness, so
    older input fades. The rule is not kept orthogonal: the input's covariance may change too.

    Parameters
    ----------
    model : Model
        With linearly independent features, such as `ica` or `isa`.
    memory : int
        In patches, at least 100.

    Attributes
    ----------
    filters, basis : ndarray, (features, size, size)
        As a model's, after what has been learnt so far.

    Examples
    --------
    >>> patches = natstim.Corpus.builtin().patches(size=4, count=5000)
    >>> ica = natstim.fit("ica", patches)
    >>> learner = OnlineLearner(ica, memory=2000)
    >>> learner.update(patches)
    """

    def __init__(self, model: Model, memory: int = MEMORY) -> None:
        if not isinstance(model, Features) or len(model.unmixing) > np.linalg.matrix_rank(
            model.unmixing
        ):
            raise InputError(
                f"Online learning needs linearly independent features, which {model.name} lacks."
            )
        self._memory = check_whole("memory", memory, BATCH, 10**9)
        self._objective = pooled_energy(model.pooling) if isinstance(model, Pooled) else log_cosh
        self._features = Features(unmixing=model.unmixing, patch_size=model.patch_size)

    def update(self, patches: ArrayLike) -> None:
        """Learn from patches, in their order.

        Parameters
        ----------
        patches : array_like, (count, size, size)
            Log luminance.
        """
        size, unmixing = self._features.patch_size, self._features.unmixing
        for batch in split_rows(check_patches(patches, size), BATCH):
            responses = to_coordinates(batch) @ unmixing.T
            step = self._objective(responses)[1].T @ responses / self._memory
            # The diagonal would change each feature's gain, which is adaptation's job.
            np.fill_diagonal(step, 0)
            unmixing = unmixing - step @ unmixing / max(1, np.linalg.norm(step) / MAX_STEP)
        self._features = Features(unmixing=unmixing, patch_size=size)

    @property
    def filters(self) -> Array:
        return self._features.filters

    @property
    def basis(self) -> Array:
        return self._features.basis

    def responses(self, patches: ArrayLike) -> Array:
        """Give the present features' responses, (count, features), to (count, size, size)."""
        return self._features.responses(patches)


def with_stimuli(patches: Array, stimuli: Array, share: float = 0.2, seed: Seed = 0) -> Array:
    """Replace a share of patches by stimuli, as the input of perceptual learning.

    Parameters
    ----------
    patches, stimuli : (count, size, size) arrays
        Their counts may differ.
    share : float
        From 0 to 1.
    seed : int or Generator

    Returns
    -------
    array like `patches`

    Examples
    --------
    >>> patches = natstim.Corpus.builtin().patches(size=8, count=1000)
    >>> mixed = with_stimuli(patches, oriented_stimuli(8, 500, np.pi / 4, 0.3), share=0.3)
    """
    check_range("share", share, 0, 1)
    rng = random_generator(seed)
    mixed = check_patches(patches).astype(np.float64)
    stimuli = check_patches(stimuli, mixed.shape[-1])
    if not len(stimuli):
        raise InputError("There are no stimuli to mix in.")
    replaced = rng.permutation(len(mixed))[: round(share * len(mixed))]
    mixed[replaced] = stimuli[rng.integers(len(stimuli), size=len(replaced))]
    return mixed


def oriented_stimuli(
    size: int, count: int, orientation: float, contrast: float, seed: Seed = 0
) -> Array:
    """Make Gabors of one orientation, and of any place, phase and frequency.

    Parameters
    ----------
    size, count : int
    orientation : float
        Of the stripes, in radians anticlockwise from horizontal.
    contrast : float
        Each stimulus's root mean square, in log luminance.
    seed : int or Generator

    Returns
    -------
    (count, size, size) array
    """
    rng = random_generator(seed)
    x, y = rng.uniform(-size / 2, size / 2, (2, count))
    frequency = rng.uniform(0.15, 0.35, count)
    gabors = Gabors(x, y, orientation, frequency, 0.4 / frequency, 1 / frequency)
    return contrast * size * gabors.patches(size, rng.uniform(0, 2 * np.pi, count))
