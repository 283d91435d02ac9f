"""A classifier that sees all the textures of a trial, and gives the task's answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import sqrt

import numpy as np

from natstim.common.arrays import Array
from natstim.evaluation.texture_features import measure_trials
from natstim.stimuli.request import MODEL, REFERENCE, Arrangement, Request

Make = Callable[[Request], Array]
"""From a request to its textures."""

CLEAR = 3.5
"""Standard errors above chance. A protocol has dozens of cells, and each is a chance to err."""
_BATCH_PIXELS = 2**17
_L2_PENALTY = 20


@dataclass(frozen=True)
class Verdict:
    """How the critic did on trials that it was not trained on."""

    share_correct: float
    chance: float
    trials: int

    @property
    def standard_errors(self) -> float:
        """How far the share is above chance."""
        error = sqrt(self.chance * (1 - self.chance) / self.trials)
        return (self.share_correct - self.chance) / error

    @property
    def above_chance(self) -> bool:
        return self.standard_errors > CLEAR


def judge_trials(
    training: Make,
    test: Make,
    request: Request,
    arrangements: Sequence[Arrangement] = (),
    trials: int = 1000,
    seed: int = 0,
) -> Verdict:
    """Train a critic on one source of trials, and test it on another.

    The critic is a logistic regression that scores each way in which the trial might be laid out.
    It weighs measures of each texture, and distances between textures of the same kind.

    Parameters
    ----------
    training, test : callable
        From a `Request` to its textures, (alternatives, side, side).
    request : Request
        A trial of the cell. Its seeds and its arrangement are replaced.
    arrangements : sequence of Arrangement
        The task's. If there are none, it is to pick the reference among textures of one set.
    trials : int
        For training, and as many again for the test.
    seed : int

    Returns
    -------
    Verdict
    """
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(seed)
    layouts = _Layouts(request, arrangements)
    shown, features = layouts.draw(training, trials, rng)
    wrong = layouts.answers != layouts.answers[shown, None]
    leads = (features[np.arange(trials), shown, None] - features)[wrong]
    # The floor keeps rounding error in a constant measure from being blown up into a cue.
    scales = np.sqrt((leads**2).mean(axis=0)) + 1e-4
    # Every other lead is turned round, so that there are two classes to tell apart.
    signs = np.resize([1, -1], len(leads))
    critic = LogisticRegression(alpha=_L2_PENALTY, fit_intercept=False, solver="newton-cholesky")
    critic.fit(leads / scales * signs[:, None], signs)

    shown, features = layouts.draw(test, trials, rng)
    scores = features @ (critic.coef_[0] / scales)
    beliefs = np.exp(scores - scores.max(axis=1, keepdims=True))
    options = np.unique(layouts.answers)
    chosen = options[(beliefs @ (layouts.answers[:, None] == options)).argmax(axis=1)]
    return Verdict(float(np.mean(chosen == layouts.answers[shown])), 1 / len(options), trials)


class _Layouts:
    """The ways in which a task can lay out a trial, and what the critic sees of each."""

    def __init__(self, request: Request, arrangements: Sequence[Arrangement]) -> None:
        request = replace(request, set_seed=None, model_samples=None, reference_samples=None)
        if arrangements:
            self._requests = [
                replace(request, kinds=kinds, alternatives=len(kinds), natural=None)
                for kinds, _ in arrangements
            ]
        else:
            places = range(request.alternatives)
            self._requests = [replace(request, natural=at, kinds=()) for at in places]
            arrangements = [
                Arrangement(tuple(REFERENCE if each == at else MODEL for each in places), at)
                for at in places
            ]
        self.answers = np.array([answer for _, answer in arrangements])
        self._signs = np.where(np.array([kinds for kinds, _ in arrangements]) == REFERENCE, 1.0, -1)
        self._alike = np.array(
            [[a * b for a, b in combinations(signs, 2)] for signs in self._signs]
        )
        self._centre: Array | None = None

    def draw(self, make: Make, trials: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Each trial's true layout, and (trials, layouts, features) for all that it might have."""
        # Each answer is right equally often, however many layouts it has.
        shares = 1 / np.bincount(self.answers)[self.answers]
        shown = rng.choice(len(shares), trials, p=shares / shares.sum())
        requests = [
            replace(self._requests[layout], seed=seed)
            for layout, seed in zip(shown, rng.integers(2**53, size=trials).tolist(), strict=True)
        ]
        batch = 1 + _BATCH_PIXELS // make(requests[0]).size
        measured = [
            measure_trials(np.array([make(each) for each in requests[first : first + batch]]), rng)
            for first in range(0, trials, batch)
        ]
        alone, pairs = (np.concatenate(parts, dtype=float) for parts in zip(*measured, strict=True))
        if self._centre is None:
            self._centre = alone.mean(axis=(0, 1))
        relative = alone - alone.mean(axis=1, keepdims=True)
        features = [self._signs @ relative, self._alike @ pairs]
        if np.ptp(self._signs.sum(axis=1)):
            # The number of references varies, so what the textures have in common counts too.
            features.append(self._signs @ (alone - self._centre))
        return shown, np.concatenate(features, axis=-1)
