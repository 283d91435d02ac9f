"""QUEST+ against the questplus package: choosing a level and taking its answer, on one grid."""

import time

import numpy as np
import questplus
from scipy.stats import norm

from benchmarks.common import print_table
from natstim.adaptive import QuestPlus

TRIALS = 100


def compare(level_count):
    levels = np.linspace(-2, 2, level_count)
    grid = {
        "mean": np.linspace(-3, 3, 61),
        "sd": np.geomspace(0.12, 2.4, 11),
        "lower_asymptote": np.array([0.5]),
        "lapse_rate": np.array([0.005, 0.02, 0.04, 0.06]),
    }
    peer = questplus.QuestPlus(
        stim_domain={"intensity": levels},
        param_domain=grid,
        outcome_domain={"response": ["right", "wrong"]},
        func="norm_cdf",
        stim_scale="linear",
    )
    mean, sd, guess, lapse = (each.ravel() for each in np.meshgrid(*grid.values(), indexing="ij"))
    ours = QuestPlus(guess + (1 - guess - lapse) * norm.cdf(levels[:, None], mean, sd), mean)
    rng, chosen, answers = np.random.default_rng(0), [], []

    start = time.perf_counter()
    for draw in rng.random(TRIALS):
        chosen.append(level := ours.next_level())
        answers.append(draw < (0.6 if levels[level] < 0.3 else 0.9))
        ours.record(level, answers[-1])
    our_ms = 1000 * (time.perf_counter() - start) / TRIALS

    start, same = time.perf_counter(), 0
    for level, correct in zip(chosen, answers, strict=True):
        same += peer.next_stim["intensity"] == levels[level]
        outcome = {"response": "right" if correct else "wrong"}
        peer.update(stim={"intensity": levels[level]}, outcome=outcome)
    peer_ms = 1000 * (time.perf_counter() - start) / TRIALS
    times = f"{our_ms:.3f} ms", f"{peer_ms:.1f} ms", f"{peer_ms / our_ms:.0f}"
    return f"{level_count} × {len(mean):,}", *times, f"{same} of {TRIALS}"


if __name__ == "__main__":
    print_table(
        ("levels × parameter sets", "natstim", "questplus", "times faster", "same level"),
        [compare(count) for count in (40, 7, 100)],
    )
