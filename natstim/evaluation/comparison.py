"""Models side by side, each fitted to some photographs and judged on others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from natstim.common.arrays import Array, Patches
from natstim.common.progress import Progress, silent
from natstim.errors import InputError
from natstim.evaluation.patch_critic import CriticScore, PatchCritic
from natstim.experiment.protocol import Protocol
from natstim.images import Corpus
from natstim.images.corpus import remove_means
from natstim.models import Model, Shuffle
from natstim.models.blocks import all_cores
from natstim.models.samples import Samples
from natstim.models.whitening import gain_in_bits
from natstim.observer.prediction import simulate
from natstim.stimuli.generator import Generator
from natstim.stimuli.recipe import Recipe
from natstim.stimuli.request import Request
from natstim.stimuli.saved import SavedModels
from natstim.stimuli.stimulus import SET_SIZE

MIN_IMAGES = 4
TRAINING_PATCHES, TEST_PATCHES = 128_000, 32_000
"""Of each kind, for the critic. Large patches get fewer, to keep within MAX_VALUES."""
MAX_VALUES = 2**23
MIN_SAMPLES = 2000
MAX_ROWS = 200
SESSION_TRIALS = 90
_TRAINING = "training"


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One model at one patch size."""

    model: str
    patch_size: int
    log_likelihood: float | None
    """Of patches of the test images, in nats per patch. None for a model with no density."""
    bits: float | None
    """The same as a gain over a Gaussian, in bits per component."""
    critic: CriticScore
    predicted_percent: float
    """By the simulated observer, with two alternatives."""
    held_out: bool
    """False for a saved or imported model that may have been fitted to the test images too."""
    example: Array
    """(2, side, side): a natural texture and the model's."""


def split_corpus(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """Training and test images. Every fourth is for the test, and at least two."""
    if len(corpus) < MIN_IMAGES:
        raise InputError(
            f"To hold images out, there must be {MIN_IMAGES} or more, and {corpus.name} has "
            f"{len(corpus)}. Add images, or give others with --test-images."
        )
    test = range(1, len(corpus), 4 if len(corpus) > 5 else 2)
    return corpus.subset([at for at in range(len(corpus)) if at not in test]), corpus.subset(test)


def evaluate(
    names: Sequence[str],
    corpus: Corpus,
    patch_sizes: Sequence[int],
    cache: Path,
    saved: SavedModels | None = None,
    test: Corpus | None = None,
    progress: Progress = silent,
) -> list[Evaluation]:
    """Compare models by likelihood, by a critic and by the simulated observer.

    Parameters
    ----------
    names : sequence of str
        Models that can make stimuli.
    corpus : Corpus
        The photographs. Unless `test` is given, a quarter of them are held out.
    patch_sizes : sequence of int
    cache : Path
        The folder in which fits are kept.
    saved : mapping, optional
        From (name, patch size) to a fitted or imported model, which is used as it is.
    test : Corpus, optional
        Two or more other photographs to judge on.
    progress : callable, optional

    Returns
    -------
    list of Evaluation
        By size, and then in the order of `names`. The same inputs give the same result.

    Examples
    --------
    >>> (l2,) = evaluate(["l2"], natstim.Corpus.builtin(), [3], Path("fits"))
    """
    names, patch_sizes = list(dict.fromkeys(names)), list(dict.fromkeys(patch_sizes))
    if (rows := len(names) * len(patch_sizes)) > MAX_ROWS:
        raise InputError(f"An evaluation may have {MAX_ROWS} rows, not {rows:,}.")
    training, held_out = (corpus, test) if test else split_corpus(corpus)
    if len(held_out) < 2:
        raise InputError("The critic's interval needs at least 2 test images.")
    generator = Generator({_TRAINING: training}, cache, saved)
    for size in patch_sizes:
        for name in names:
            generator.check_model(name, size, Shuffle)
            _check_enough(generator.saved.get((name, size)))

    def each_row() -> Iterator[Evaluation]:
        for size in patch_sizes:
            count = _at_most(TRAINING_PATCHES, size)
            natural = training.patches(size, count, 1, progress)
            unseen = _by_image(held_out, size)
            for name in names:
                model = generator.saved.get((name, size))
                # With no record of its photographs, a saved model is taken to have seen them all.
                is_held_out = (
                    not model or bool(test) or model.corpus_digest not in ("", corpus.digest)
                )
                model = model or generator.model(name, size, progress=progress)
                # Samples stand for all that the model saw. Even perfect ones differ from a part.
                tested = _by_image(corpus, size) if model.imported and not is_held_out else unseen
                progress(f"Judging {name} at {size}×{size}", 0.0)
                yield _evaluate_one(name, model, natural, *tested, is_held_out)

    return list(each_row())


def _evaluate_one(
    name: str, model: Model, natural: Patches, test: Patches, images: Array, held_out: bool
) -> Evaluation:
    size, nats, bits = model.patch_size, None, None
    if model.has_density:
        with all_cores():
            nats = float(model.log_density(test).mean())
        bits = gain_in_bits(nats, natural, test)

    rng = np.random.default_rng(0)
    if isinstance(model, Samples):
        samples = model.sample(min(len(model.patches), len(natural) + len(test)), rng)
        tested = len(samples) * len(test) // (len(natural) + len(test))
        for_test, for_training = samples[:tested], samples[tested:]
    elif model.has_density:
        for_training, for_test = (model.sample(len(each), rng) for each in (natural, test))
    else:
        for_training, for_test = (_shuffled(model, each, rng) for each in (natural, test))
    critic = PatchCritic(natural[: len(for_training)], for_training)
    score = critic.score(test[: len(for_test)], for_test, images[: len(for_test)])

    recipe = Recipe(model, test)
    session = {"trials_per_cell": SESSION_TRIALS, "training": {"patch_size": size}}
    protocol = Protocol.model_validate(
        {"name": "evaluate", "models": ["model"], "patch_sizes": [size], **session}
    )
    (predicted,) = simulate(protocol, recipe.make).values()
    example = recipe.textures(Request(name, size, seed=1, natural=0))
    return Evaluation(name, size, nats, bits, score, predicted.percent_correct, held_out, example)


def _shuffled(model: Model, patches: Patches, rng: np.random.Generator) -> Patches:
    """In sets of 64, as they are for a stimulus."""
    sets = np.split(patches, range(SET_SIZE, len(patches), SET_SIZE))
    return np.concatenate([model.shuffle(each, rng) for each in sets])


def _by_image(corpus: Corpus, size: int) -> tuple[Patches, Array]:
    """Test patches in a random order, and the number of each one's image."""
    rng = np.random.default_rng(2)
    each = -(-_at_most(TEST_PATCHES, size) // len(corpus))
    drawn = [
        corpus.picture(at).draw(size, each, rng, corpus.dequantise) for at in range(len(corpus))
    ]
    images = np.repeat(np.arange(len(corpus)), list(map(len, drawn)))
    if len(np.unique(images)) < 2:
        raise InputError(f"Fewer than 2 of the test images have room for a {size}×{size} patch.")
    order = rng.permutation(len(images))
    return remove_means(np.concatenate(drawn)[order]), images[order]


def _at_most(count: int, size: int) -> int:
    return min(count, MAX_VALUES // size**2)


def _check_enough(model: Model | None) -> None:
    if isinstance(model, Samples) and len(model.patches) < MIN_SAMPLES:
        raise InputError(
            f"{model.name} has {len(model.patches):,} samples. The critic needs {MIN_SAMPLES:,}, "
            f"and learns most from {TRAINING_PATCHES + TEST_PATCHES:,}."
        )
