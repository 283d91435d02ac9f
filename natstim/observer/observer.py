"""One simulated person, trial by trial."""

import numpy as np
from numpy.typing import ArrayLike

from natstim.common.arrays import Seed, check_whole, random_generator
from natstim.errors import InputError
from natstim.observer.cues import measure_cues
from natstim.observer.learning import FITTED, Learners, Traits


class Observer:
    """Simulate one person. Call `choose` on each trial, then `learn` if there is feedback.

    Parameters
    ----------
    seed : int or numpy.random.Generator
    traits : Traits
        Its noise, learning rate and lapses. By default, those fitted to the paper's observers.

    Examples
    --------
    >>> textures = np.random.default_rng(0).random((3, 40, 40)) * [[[0.2]], [[1]], [[0.2]]]
    >>> Observer(seed=1).choose(textures, "odd")
    1
    """

    def __init__(self, seed: Seed = 0, traits: Traits = FITTED) -> None:
        self._learner = Learners(1, traits, random_generator(seed))

    def choose(self, textures: ArrayLike, judgement: str = "natural") -> int:
        """Answer one trial.

        Parameters
        ----------
        textures : array, shape (textures, height, width)
            Linear luminance from 0 to 1.
        judgement : str
            "natural" or "odd": which texture is. "match": which of two textures is like a third,
            which comes last. "yes-no": whether the one texture is natural.

        Returns
        -------
        int
            The index of the chosen texture. For "yes-no", 0 is yes and 1 is no.
        """
        pixels = np.asarray(textures, dtype=np.float64)
        if pixels.ndim != 3 or not pixels.size:
            raise InputError(f"Textures must be (alternatives, height, width), not {pixels.shape}.")
        if not np.isfinite(pixels).all():
            raise InputError("Textures must be finite: luminance from 0 to 1.")
        return int(self._learner.choose(measure_cues(pixels)[None], judgement, pixels[0].size)[0])

    def rate(self, steps: int) -> int:
        """Give the confidence in the last choice.

        Parameters
        ----------
        steps : int
            The steps of the scale, from 2 to 100.

        Returns
        -------
        int
            From 0, for a guess, to `steps` - 1.
        """
        return int(self._learner.rate(check_whole("steps", steps, 2, 100))[0])

    def learn(self, natural: int) -> None:
        """Take feedback on the last trial. It changes nothing after "odd" or "match".

        Parameters
        ----------
        natural : int
            The right option, from 0.
        """
        self._learner.learn(check_whole("natural", natural, 0, self._learner.options - 1))
