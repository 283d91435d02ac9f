"""`ica`, `isa`, `tica` and sparse inference, beside scikit-learn on the same data.

Our fits are timed whole, from patches. FastICA gets float32 patches and reduces them itself.
"""

import os
import warnings

import numpy as np
from sklearn.decomposition import FastICA, sparse_encode

import natstim
from benchmarks.common import datasets, print_table, timed
from natstim.cache.fits import CachedFit
from natstim.common.folders import fits_folder
from natstim.cortex import log_cosh
from natstim.models.coordinates import to_coordinates
from natstim.models.neural.pooling import pooled_energy
from natstim.models.neural.sparse import coding_cost
from natstim.models.orthogonal import random_rotation

SIZE, COUNT, COMPONENTS = 16, 50_000, 144
CODED = 10_000
SAME_OBJECTIVE = 1e-4
COLUMNS = ("Job", "natstim (s)", "scikit-learn (s)", "Times faster", "Target", "Quality")


def row(job, ours, theirs, target, quality):
    return job, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}", target, quality


def fitting_rows(patches):
    flat = patches.reshape(len(patches), -1).astype(np.float32)
    peer = FastICA(COMPONENTS, random_state=0)
    sources, theirs = timed(lambda: peer.fit_transform(flat))
    for name, target, drop in ("ica", "5", None), ("isa", "1", 7.4), ("tica", "0.5", 5.0):
        model, ours = timed(lambda name=name: natstim.fit(name, patches, components=COMPONENTS), 2)
        responses = model.responses(patches)
        if drop is None:
            gap = log_cosh(responses).mean() - log_cosh(sources.astype(float)).mean()
            quality = f"mean log cosh {gap:+.5f} from FastICA's (at most +0.0005)"
        else:
            objective = pooled_energy(model.pooling)
            random = responses @ random_rotation(COMPONENTS, np.random.default_rng(1))
            below = 100 * (1 - objective(responses)[0] / objective(random)[0])
            quality = f"{below:.2f}% below a random rotation (at least {drop}%)"
        yield row(f"fit `{name}`", ours, theirs, target, quality)


def inference_rows(corpus, patches):
    model = CachedFit(fits_folder(), corpus, SIZE, count=COUNT, model="sparse").get()
    whitened = (to_coordinates(patches) @ model.whitener.T).astype(np.float32)
    dictionary = model.dictionary.astype(np.float32)

    def cost(codes):
        return coding_cost(dictionary, whitened.astype(float), codes, model.penalty)[0]

    def peer(**options):
        options |= {"algorithm": "lasso_cd", "alpha": model.penalty, "n_jobs": 2}
        return sparse_encode(whitened, dictionary, **options)

    codes, ours = timed(lambda: model.responses(patches), 3)
    peer(max_iter=1)  # Starts its worker processes, so that they are not timed.
    exact, theirs = timed(peer)
    job = f"infer {len(patches):,} codes of {len(dictionary)} atoms"
    yield row(
        job, ours, theirs, "10", f"objective {cost(codes) / cost(exact) - 1:+.1e} from theirs"
    )
    enough = max(cost(codes), (1 + SAME_OBJECTIVE) * cost(exact))
    sweeps = next(n for n in range(1, 1001) if cost(peer(max_iter=n)) <= enough)
    cut, theirs = timed(lambda: peer(max_iter=sweeps))
    quality = f"their objective {cost(cut) / cost(exact) - 1:+.1e} from their best"
    yield row(f"the same, `lasso_cd` cut to {sweeps} iterations", ours, theirs, "none", quality)


def main():
    # Cut short, lasso_cd warns once for each patch, in its workers too.
    os.environ["PYTHONWARNINGS"] = "ignore"
    warnings.filterwarnings("ignore", module="sklearn")
    corpus = natstim.Corpus(datasets() / "vanhateren")
    patches = corpus.patches(SIZE, COUNT, seed=0)
    print_table(COLUMNS, fitting_rows(patches))
    print_table(COLUMNS, inference_rows(corpus, patches[:CODED]))


if __name__ == "__main__":
    main()
