"""How cues become a choice, and how feedback changes the next one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from natstim.common.arrays import Array
from natstim.errors import check_choice, check_range
from natstim.observer.cues import CONTRAST_CUES, CUES

JUDGEMENTS = {"natural": (2, 64), "odd": (3, 64), "match": (3, 3), "yes-no": (1, 1)}
"""What an observer can judge, each with the fewest and the most textures that it takes."""

_EXPECTED = ("contrast fluctuation", "smoothness fluctuation", "oriented edges")
"""What an observer who gets no feedback takes for signs of a photograph. Chosen, not fitted."""

_REMEMBERED = 10
"""Confidence is relative to about this many trials."""

# Decides between textures that look the same, as all do before the first feedback.
_TIE_BREAK = 1e-9


@dataclass(frozen=True)
class Traits:
    """The first three are the fit of `python -m benchmarks.observer`. The last is not fitted."""

    noise: float = 0.42
    """The standard deviation that is added to each cue of each texture."""
    contrast_gain: float = 1.6
    """How much stronger the contrast cues look than the pattern cues."""
    learning_rate: float = 0.1
    lapse_rate: float = 0.02
    """The share of trials that are answered at random."""

    def __post_init__(self) -> None:
        check_range("noise", self.noise, 0, 100)
        check_range("contrast_gain", self.contrast_gain, 0, 100)
        check_range("learning_rate", self.learning_rate, 0, 1000)
        check_range("lapse_rate", self.lapse_rate, 0, 1)

    @cached_property
    def gains(self) -> Array:
        return np.where(np.isin(CUES, CONTRAST_CUES), self.contrast_gain, 1.0)


FITTED = Traits()


class Learners:
    """Independent observers who go through a session side by side, starting from ignorance.

    If the first trial brings no feedback, they go by what they expect of photographs instead.
    """

    def __init__(self, count: int, traits: Traits, rng: np.random.Generator) -> None:
        self._traits, self._rng = traits, rng
        self._weights = np.zeros((count, len(CUES)))
        self._seen = np.zeros((count, 1, len(CUES)))
        self._judgement = "natural"
        self._trials = 0
        self._has_weights = False
        self._usual: dict[int, tuple[Array, Array]] = {}
        """For each kind of lone texture, each observer's mean of its cues, and of how many."""
        self._margin = np.zeros(count)
        self._usual_margin = np.zeros(count)

    @property
    def options(self) -> int:
        """Count the options of the last trial."""
        return 2 if self._judgement == "match" else int(self._seen.shape[1])

    def choose(self, cues: Array, judgement: str = "natural", kinds: ArrayLike = 0) -> Array:
        """Answer one trial each.

        Parameters
        ----------
        cues : array, shape (observers, textures, cues)
            From `measure_cues`.
        judgement : str
            "natural" or "odd": which texture is. "match": which of two textures is like a third,
            which comes last. "yes-no": option 0 if the one texture is natural, and 1 if not.
        kinds : int or array of int, shape (observers,)
            For "yes-no": a texture is compared with the earlier ones of its kind, such as its size.

        Returns
        -------
        array of int, shape (observers,)
            The option that each observer chooses.
        """
        limits = JUDGEMENTS[check_choice("judgement", judgement, JUDGEMENTS)]
        check_range(f"The number of textures to judge as {judgement!r}", cues.shape[1], *limits)
        if self._trials and not self._has_weights:
            self._weights += np.isin(CUES, _EXPECTED)
            self._has_weights = True
        self._judgement = judgement
        self._trials += 1

        if judgement == "yes-no":
            cues = self._departure(cues[:, 0], np.broadcast_to(kinds, len(cues)))[:, None]
        noise = self._rng.normal(0, self._traits.noise, cues.shape)
        self._seen = self._traits.gains * cues + noise
        if judgement == "yes-no":
            self._seen = np.concatenate([self._seen, -self._seen], axis=1)

        evidence = self._evidence()
        guesses = self._rng.random(evidence.shape)
        attends = self._rng.random((len(cues), 1)) >= self._traits.lapse_rate
        evidence = attends * evidence + _TIE_BREAK * guesses
        self._margin = np.ptp(np.sort(evidence, axis=1)[:, -2:], axis=1)
        self._usual_margin += (self._margin - self._usual_margin) / min(self._trials, _REMEMBERED)
        choices: Array = np.argmax(evidence, axis=1)
        return choices

    def rate(self, steps: int) -> Array:
        """Give each observer's confidence in the last choice, from 0 to `steps` - 1.

        It rises with the lead of the chosen option over the next best, against the usual lead.
        """
        lead = self._margin / np.maximum(self._usual_margin, _TIE_BREAK)
        # The leads are roughly half-normal, and this spreads them over all the steps.
        share = np.tanh(0.65 * lead)
        ratings: Array = np.minimum(steps * share, steps - 1).astype(int)
        return ratings

    def learn(self, right: ArrayLike) -> None:
        """Take feedback on the last trial: the right option, for all observers or for each.

        This is the delta rule: the more the feedback surprises, the further the weights move.
        Telling textures apart, as in "odd" and "match", needs no learning.
        """
        if self._judgement in ("odd", "match"):
            return
        naturalness = self._evidence()
        belief = np.exp(naturalness - naturalness.max(axis=1, keepdims=True))
        belief /= belief.sum(axis=1, keepdims=True)
        expected = np.einsum("oa,oac->oc", belief, self._seen)
        natural = self._seen[np.arange(len(self._seen)), np.asarray(right)]
        self._weights += self._traits.learning_rate * (natural - expected)
        self._has_weights = True

    def _evidence(self) -> Array:
        """(observers, options)"""
        seen = self._seen
        if self._judgement == "odd":
            evidence = np.linalg.norm(seen - seen.mean(axis=1, keepdims=True), axis=-1)
        elif self._judgement == "match":
            evidence = -np.linalg.norm(seen[:, :2] - seen[:, 2:], axis=-1)
        else:
            evidence = np.einsum("oac,oc->oa", seen, self._weights)
        return np.asarray(evidence)

    def _departure(self, cues: Array, kinds: Array) -> Array:
        """How each observer's lone texture differs from the mean of its kind, itself included."""
        departure: Array = np.zeros_like(cues)
        for kind in np.unique(kinds).tolist():
            mean, count = self._usual.setdefault(kind, (np.zeros_like(cues), np.zeros(len(cues))))
            these = kinds == kind
            count[these] += 1
            mean[these] += (cues[these] - mean[these]) / count[these, None]
            departure[these] = cues[these] - mean[these]
        return departure
