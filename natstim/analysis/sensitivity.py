"""d′, by the signal-detection model of each kind of judgement.

Each texture gives the observer one Gaussian value of unit variance, and d′ is the distance
between the means for natural and model textures. Models change from trial to trial, so in oddity
and ABX the observer is taken to compare the textures with each other (the differencing rule of
Macmillan and Creelman, 2005), and not with a remembered standard.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from natstim.analysis.statistics import Floats


def _pick_the_largest(alternatives: int) -> tuple[Floats, Floats]:
    d = np.linspace(-7.5, 7.5, 601)
    noise, weights = np.polynomial.hermite_e.hermegauss(80)
    return d, special.ndtr(d[:, None] + noise) ** (alternatives - 1) @ weights / weights.sum()


def _pick_the_farthest_from_the_mean(alternatives: int) -> tuple[Floats, Floats]:
    """Oddity. Let the odd value lie `lead` from the mean of the others.

    It is picked if their deviations from that mean all lie between −lead (m − 2) / m and lead.
    Those deviations are independent Gaussians given that they sum to 0, so the chance of this is
    the density at 0 of a sum of truncated Gaussians, over that of a sum of whole ones.
    """
    others, step = alternatives - 1, 0.01
    values = np.fft.fftfreq(4096) * 4096 * step
    lead = np.arange(0.025, 18, 0.05)
    room = np.minimum(lead[:, None] - values, values + lead[:, None] * (others - 1) / alternatives)
    gaussian = np.exp(-(values**2) / 2) * step / np.sqrt(2 * np.pi)
    densities = np.vstack([gaussian * np.clip(room / step + 0.5, 0, 1), gaussian])
    at_zero = np.fft.irfft(np.fft.rfft(densities) ** others)[:, 0]
    d = np.linspace(0, 11, 551)
    spread = np.sqrt(alternatives / others)
    weights = sum(np.exp(-(((lead + sign * d[:, None]) / spread) ** 2) / 2) for sign in (1, -1))
    return d, weights @ (at_zero[:-1] / at_zero[-1]) / np.sum(weights, axis=1)


def _pick_the_nearer(alternatives: int) -> tuple[Floats, Floats]:
    """ABX: right if A − B and X − (A + B) / 2 both have the sign of their means, or neither has."""
    d = np.linspace(0, 12, 601)
    pair, sample = special.ndtr(d / np.sqrt(2)), special.ndtr(d / np.sqrt(6))
    return d, pair * sample + (1 - pair) * (1 - sample)


_RULES: dict[str, Callable[[int], tuple[Floats, Floats]]] = {
    "natural": _pick_the_largest,
    "odd": _pick_the_farthest_from_the_mean,
    "match": _pick_the_nearer,
}


@cache
def _curve(judgement: str, alternatives: int) -> tuple[Floats, Floats]:
    return _RULES[judgement](alternatives)


def _probit(count: ArrayLike, trials: ArrayLike) -> Floats:
    """A perfect or a zero score is moved inward by half a trial, to keep the result finite."""
    total = np.asarray(trials, float)
    total = np.where(total > 0, total, np.nan)
    return np.asarray(special.ndtri(np.clip(np.asarray(count, float), 0.5, total - 0.5) / total))


def d_prime(
    correct: ArrayLike, trials: ArrayLike, alternatives: int, judgement: str = "natural"
) -> Floats:
    """Work out the sensitivity of an unbiased observer from counts of correct answers.

    Parameters
    ----------
    correct, trials : array_like
        Counts, of one shape.
    alternatives : int
        How many answers there were to choose from.
    judgement : str
        "natural" for the tasks `choice` and `intervals`, "odd" for `oddity`, "match" for `abx`.

    Returns
    -------
    ndarray
        d′. In oddity and ABX it has no sign, and is 0 at or below chance. NaN for a judgement
        that has no model here.
    """
    probit = _probit(correct, trials)
    if judgement not in _RULES or (judgement == "odd" and alternatives < 3):
        return np.full_like(probit, np.nan)
    d, share = _curve(judgement, alternatives)
    # As a probit the curve is nearly straight, so a coarse grid interpolates it well.
    return np.asarray(np.interp(probit, special.ndtri(share), d))


def yes_no(
    hits: ArrayLike, signals: ArrayLike, false_alarms: ArrayLike, noises: ArrayLike
) -> tuple[Floats, Floats]:
    """Work out d′ and the criterion c from the "yes" answers to each kind of trial.

    c is above 0 for an observer who leans toward "no". Both are NaN if one kind is absent.
    """
    hit, false_alarm = _probit(hits, signals), _probit(false_alarms, noises)
    return hit - false_alarm, -(hit + false_alarm) / 2
