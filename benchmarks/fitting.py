"""Fitting times beside scikit-learn's, with the held-out likelihood of each fit.

    python -m benchmarks.fitting                      the table of targets
    python -m benchmarks.fitting --untuned ica mec16  other sizes, counts and images

With --untuned mec16, the peer takes some twenty times as long as in the table of targets.

Likelihoods are bits per component above a Gaussian, on 64,000 other patches. Both sides work in
single precision. FastICA finds only a basis, so it is given natstim's marginals, untimed.
"""

import argparse
import tracemalloc
import warnings
from dataclasses import replace

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

import natstim
from benchmarks.common import datasets, print_table, timed
from natstim.models.coordinates import to_coordinates
from natstim.models.factorial import Factorial
from natstim.models.whitening import gain_in_bits

COUNT = 64_000
PAPER_MODELS = ("rnd", "ica", "l2", "lp", "mec2", "mec4", "mec8", "mec16", "ips", "gps")
PAPER_SIZES = (3, 4, 5, 8)
UNTUNED = (
    ("vanhateren", 4, COUNT),
    ("vanhateren", 16, COUNT),
    ("vanhateren", 8, 5000),
    ("vanhateren", 8, 640_000),
    ("bsds300/train", 8, COUNT),
)
HEADER = ["job", "natstim, s", "result", "peer, s", "peer's result", "ratio", "target"]


def fast_ica_nats(training, test):
    rows = to_coordinates(training).astype(np.float32)
    peer, seconds = timed(lambda: FastICA(random_state=0).fit(rows))
    unmixing = peer.components_.astype(float)
    sources = to_coordinates(training) @ unmixing.T
    model = Factorial.in_basis(unmixing, sources, np.eye(len(unmixing)))
    return replace(model, patch_size=test.shape[-1]).log_density(test).mean(), seconds


def gaussian_mixture_nats(training, test):
    rows = to_coordinates(training).astype(np.float32)
    peer, seconds = timed(lambda: GaussianMixture(16, random_state=0).fit(rows))
    return peer.score(to_coordinates(test).astype(np.float32)), seconds


PEERS = {
    "ica": (fast_ica_nats, "2×, likelihood no lower"),
    "mec16": (gaussian_mixture_nats, "20×, likelihood higher"),
}


def row(job, seconds, result, peer_seconds, peer_result, target):
    ratio = f"{peer_seconds / seconds:.1f}×"
    return job, f"{seconds:.2f}", result, f"{peer_seconds:.2f}", peer_result, ratio, target


def against_peer(name, folder, size, count):
    """A row of the table, and the peer's time."""
    corpus = natstim.Corpus(datasets() / folder)
    training, test = corpus.patches(size, count, seed=0), corpus.patches(size, COUNT, seed=1)
    model, seconds = timed(lambda: natstim.fit(name, training), repeats=2)
    peer, target = PEERS[name]
    peer_nats, peer_seconds = peer(training, test)
    ours, theirs = (
        f"{gain_in_bits(nats, training, test):.4f} bits"
        for nats in (model.log_density(test).mean(), peer_nats)
    )
    job = f"`{name}`, {size}×{size}, {count:,} patches of {folder}"
    return row(job, seconds, ours, peer_seconds, theirs, target), peer_seconds


def whole_set():
    corpus = natstim.Corpus(datasets() / "vanhateren")
    for size in PAPER_SIZES:
        patches = corpus.patches(size, COUNT, seed=0)
        for name in PAPER_MODELS:
            natstim.fit(name, patches)


def targets():
    yield against_peer("ica", "vanhateren", 8, COUNT)[0]
    mixture_row, peer_seconds = against_peer("mec16", "vanhateren", 8, COUNT)
    yield mixture_row
    job = "ten models at four sizes, from files, against that one GaussianMixture"
    yield row(job, timed(whole_set)[1], "", peer_seconds, "", "2×")


def growth(name):
    corpus = natstim.Corpus(datasets() / "vanhateren")
    costs = []
    for count in COUNT, 10 * COUNT:
        patches = corpus.patches(8, count, seed=0)
        seconds = timed(lambda patches=patches: natstim.fit(name, patches))[1]
        tracemalloc.start()
        natstim.fit(name, patches)
        costs.append((seconds, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    time_ratio, memory_ratio = np.divide(costs[1], costs[0])
    return f"`{name}`, 8×8", f"{time_ratio:.1f}×", f"{memory_ratio:.1f}×", "at most 10×"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--untuned", nargs="+", choices=PEERS)
    untuned = parser.parse_args().untuned
    warnings.simplefilter("ignore", ConvergenceWarning)
    if untuned:
        print_table(HEADER, (against_peer(name, *case)[0] for name in untuned for case in UNTUNED))
        return
    print_table(HEADER, targets())
    print_table(["ten times the patches", "time", "memory", "target"], map(growth, PEERS))


if __name__ == "__main__":
    main()
