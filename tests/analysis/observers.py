"""Observers with a known psychometric function."""

import numpy as np
from scipy import special

from natstim.adaptive import Adaptive, Procedure


def share_correct(levels, threshold, width, lapse_rate=0.0, chance=0.5):
    """A negative width gives a falling function."""
    z = 2 * special.ndtri(0.95) * (np.asarray(levels) - threshold) / width
    return chance + (1 - chance - lapse_rate) * special.ndtr(z)


def random_observer(rng):
    """Threshold, width and lapse rate, for levels from 0 to 1."""
    return rng.uniform(0.3, 0.7), rng.uniform(0.2, 0.7), rng.uniform(0, 0.04)


def fixed_levels(rng, observer, trials=40):
    levels = np.linspace(0, 1, 7)
    return levels, rng.binomial(trials, share_correct(levels, *observer)), np.full(7, trials)


def adaptive_track(rng, observer, method, trials=60):
    """Levels from 0 to 1, each chosen from the answers before it, and those answers."""
    rule = Adaptive(vary="morph", method=method, levels=tuple(np.linspace(0, 1, 13).tolist()))
    track, shares = Procedure(rule, 0.5), share_correct(rule.levels, *observer)
    levels, answers = [], []
    for _ in range(trials):
        at = track.next_level()
        levels.append(rule.levels[at])
        answers.append(bool(rng.random() < shares[at]))
        track.record(at, answers[-1])
    return levels, answers
