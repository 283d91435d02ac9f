"""`fit_psychometric` beside psignifit, on the same simulated observers."""

import sys
from functools import partial

import numpy as np
import psignifit
from scipy import special

from benchmarks.common import print_table, timed
from natstim.analysis import fit_psychometric

OBSERVERS = int(sys.argv[1]) if len(sys.argv) > 1 else 20


def compare(levels, trials):
    rng = np.random.default_rng(0)
    x, rows = np.linspace(0, 1, levels), []
    for _ in range(OBSERVERS):
        threshold, width = rng.uniform(0.3, 0.7), rng.uniform(0.2, 0.7)
        shares = 0.5 + 0.48 * special.ndtr(3.29 * (x - threshold) / width)
        data = np.column_stack([x, rng.binomial(trials, shares), np.full(levels, trials)])
        fit, ours = timed(partial(fit_psychometric, *data.T))
        peer, theirs = timed(partial(psignifit.psignifit, data, experiment_type="2AFC"))
        rows.append((ours, theirs, abs(fit.threshold - peer.parameter_estimate["threshold"])))
    ours, theirs, gap = np.median(rows, axis=0)
    times = f"{1000 * ours:.1f}", f"{1000 * theirs:.0f}", f"{theirs / ours:.0f}"
    return f"{levels} × {trials}", *times, f"{gap:.2%}", f"{np.max(rows, axis=0)[2]:.2%}"


print(f"Medians over {OBSERVERS} simulated observers. Gaps in threshold are shares of the range.")
print_table(
    ["Levels × trials", "natstim (ms)", "psignifit (ms)", "Times faster", "Gap", "Largest gap"],
    (compare(*design) for design in [(7, 40), (20, 10)]),
)
