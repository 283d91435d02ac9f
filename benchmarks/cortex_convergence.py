"""Whether the models of the cortex have converged: how far another optimiser can take them.

Each fit is continued on all its training data, and judged on patches that it has not seen.
Name models to measure only those.
"""

import sys

import numpy as np
import scipy.optimize

import natstim
from benchmarks.common import datasets, print_table
from benchmarks.cortex_findings import COUNT, MODELS, compared
from natstim.models.blocks import join_blocks, sum_blocks
from natstim.models.coordinates import non_dc_basis, to_coordinates
from natstim.models.ica import log_cosh
from natstim.models.neural import mrf, two_layer
from natstim.models.neural.coherence import incoherence
from natstim.models.neural.lasso import lasso
from natstim.models.neural.pooling import pooled_energy
from natstim.models.neural.reduction import across_rows, level_contrast, unit_rows
from natstim.models.neural.score_matching import match_score
from natstim.models.neural.sparse import coding_cost
from natstim.models.neural.windows import windows
from natstim.models.orthogonal import evaluate, minimise
from natstim.models.whitening import whitening_matrix

PASSES = 40
HELD_OUT = 10_000


def best_rotation(objective, responses, passes):
    start, rng = np.eye(responses.shape[-1]), np.random.default_rng(0)
    options = {"effort": 0, "tolerance": 0, "max_iterations": passes}
    return minimise(objective, responses, rng, start=start, **options).rotation


def lbfgs(cost, start, passes, bounds=None):
    def flat(values):
        value, slopes = cost(values.reshape(start.shape))
        return value, slopes.ravel().astype(float)

    options = {"maxfun": passes, "ftol": 0, "gtol": 0}
    found = scipy.optimize.minimize(
        flat, start.ravel(), jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return found.x.reshape(start.shape)


def of_rotation(model, training, held_out, passes):
    """More of L-BFGS, with no tolerance."""
    if model.name in ("isa", "tica", "bubbles"):
        spans = np.ones((1, model.steps)) if model.name == "bubbles" else None
        objective = pooled_energy(model.pooling, spans)
    else:
        objective = incoherence if model.name == "coherence" else log_cosh
    seen, unseen = (
        model.responses(data.reshape(-1, *data.shape[-2:]))
        .astype("f4")
        .reshape(*data.shape[:-2], -1)
        for data in (training, held_out)
    )
    rotations = np.eye(seen.shape[-1]), best_rotation(objective, seen, passes)
    return [evaluate(objective, unseen, rotation)[0] for rotation in rotations]


def of_sparse(model, training, held_out, passes):
    """Exact codes and the least-squares dictionary, in turn (the method of optimal directions)."""
    seen, unseen = (
        level_contrast(to_coordinates(data) @ model.whitener.T) for data in (training, held_out)
    )

    def codes(atoms, data):
        return join_blocks(lasso(atoms, model.penalty), data).astype(float)

    atoms = model.dictionary
    for _ in range(passes):
        used = codes(atoms, seen)
        atoms = unit_rows(np.linalg.solve(used.T @ used, used.T @ seen))
    return [
        coding_cost(each, unseen, codes(each, unseen), model.penalty)[0]
        for each in (model.dictionary, atoms)
    ]


def of_two_layer(model, training, held_out, passes):
    """L-BFGS on the filters, then on the weights."""
    seen, unseen = (
        level_contrast(model.responses(data)).astype("f4") for data in (training, held_out)
    )
    ones = np.ones(seen.shape[1], "f4")

    def match(responses, weights):
        return match_score(responses, weights.astype("f4"), two_layer.EPSILON, ones, lambda x: x)

    def by_responses(block):
        found = match(block, model.weights)
        return len(block) * found.cost, len(block) * found.by_responses

    turn = best_rotation(by_responses, seen, passes // 2).T.astype("f4")

    def by_weights(weights):
        def summed(block):
            found = match(block @ turn, weights)
            return len(block) * np.append(found.by_pooling, found.cost)

        means = sum_blocks(summed, seen) / len(seen)
        return means[-1], means[:-1]

    weights = lbfgs(by_weights, model.weights, passes // 2, scipy.optimize.Bounds(0, 1))
    return match(unseen, model.weights).cost, match(unseen @ turn, weights).cost


def of_field(model, training, held_out, passes):
    """L-BFGS on the filters, at their lengths in whitened space, and on the strengths."""
    seen, unseen = (data.images.astype("f4") for data in (training, held_out))
    basis = non_dc_basis(model.patch_size)
    whitener = whitening_matrix(windows(seen[:200], model.patch_size) @ basis)
    start = model.unmixing @ np.linalg.inv(whitener)
    lengths, to_pixels = np.linalg.norm(start, axis=1, keepdims=True), whitener @ basis.T

    def cost(rows, tiles):
        directions, strengths = unit_rows(rows[:, 1:]), np.exp(rows[:, 0])
        parameters = [(lengths * directions @ to_pixels).astype("f4"), strengths.astype("f4")]

        def summed(block):
            value, (by_filters, by_strengths) = mrf.field_cost(parameters, block)
            by_rows = across_rows(lengths * by_filters @ to_pixels.T, directions)
            by_rows /= np.linalg.norm(rows[:, 1:], axis=1, keepdims=True)
            return len(block) * np.append(np.c_[by_strengths * strengths, by_rows], value)

        means = sum_blocks(summed, tiles, 16) / len(tiles)
        return means[-1], means[:-1]

    rows = np.c_[np.log(model.strengths), unit_rows(start)]
    return [cost(each, unseen)[0] for each in (rows, lbfgs(lambda x: cost(x, seen), rows, passes))]


def held_out_costs(model, corpus, count, passes=PASSES):
    """Before and after. `count` is that of the model's training patches."""
    training, held_out = (
        model.training_data(corpus, model.patch_size, number, seed)
        for number, seed in ((count, model.seed), (HELD_OUT, model.seed + 1))
    )
    further = {"sparse": of_sparse, "two-layer": of_two_layer, "mrf": of_field}
    return further.get(model.name, of_rotation)(model, training, held_out, passes)


def main(names):
    corpus = natstim.Corpus(datasets() / "vanhateren")

    def row(name):
        before, after = held_out_costs(compared(name, corpus).study.model, corpus, COUNT)
        return f"`{name}`", f"{before:.2f}", f"{after:.2f}", f"{(before - after) / abs(before):.2%}"

    print_table(("Model", "Held-out cost", f"After {PASSES} more passes", "Fall"), map(row, names))


if __name__ == "__main__":
    main(sys.argv[1:] or MODELS)
