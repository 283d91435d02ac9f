"""The BSDS300 density benchmark: mean log density of 8×8 patches of the 100 test images, in nats.

Images are made grey, uniform noise of one grey level is added, values are divided by 256, and each
patch's mean is removed. The benchmark's density is over the first 63 pixels, which is ln 8 more
than a density over orthonormal coordinates.

    python -m benchmarks.bsds300 [MODEL ...] [--tolerance T] [--validate]

--validate never opens the test images: it fits 160 training images and scores the other 40.
"""

import argparse
import sys
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

import natstim
from benchmarks.common import datasets, print_table, timed
from natstim.models.mix.supply import PatchStream
from natstim.models.whitening import gaussian_nats

SIZE = 8
TEST_PATCHES = 1_000_000
TRAINING_PATCHES = 500_000
TARGET = "155.5 nats within 1,200 s"


def read_grey(folder):
    return [np.asarray(Image.open(file).convert("L")) for file in sorted(folder.glob("*.jpg"))]


def draw(images, count, rng):
    shares = rng.multinomial(count, np.full(len(images), 1 / len(images)))
    parts = []
    for image, share in zip(images, shares, strict=True):
        windows = sliding_window_view(image, (SIZE, SIZE))
        parts.append(windows[*(rng.integers(side, size=share) for side in windows.shape[:2])])
    patches = (np.concatenate(parts) + rng.random((count, SIZE, SIZE))) / 256
    return patches - patches.mean(axis=(1, 2), keepdims=True)


def show_progress(stage, fraction):
    print(f"\r{stage:30}{fraction:4.0%}", end="\r", file=sys.stderr)


def rows(names, training_images, test, tolerance):
    training = draw(training_images, TRAINING_PATCHES, np.random.default_rng(0))
    yield "Gaussian", f"{gaussian_nats(training, test) + np.log(SIZE):.2f}", "", "about 96.4"
    for name in names:
        fit = partial(natstim.fit, name, training)
        if streams := name.startswith("mix"):
            stream = PatchStream(partial(draw, training_images), SIZE)
            fit = partial(natstim.fit, name, stream, progress=show_progress, **tolerance)
        model, seconds = timed(fit)
        nats = model.log_density(test) + np.log(SIZE)
        error = 2 * nats.std() / np.sqrt(len(nats))
        yield name, f"{nats.mean():.2f} ± {error:.2f}", f"{seconds:.1f}", TARGET if streams else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=["l2", "mec16", "mix64"])
    parser.add_argument("--tolerance", type=float, default=argparse.SUPPRESS)
    parser.add_argument("--validate", action="store_true")
    options = vars(parser.parse_args())
    names, validate = options.pop("models"), options.pop("validate")
    images = read_grey(datasets() / "bsds300/train")
    if validate:
        images, held_out = [each for at, each in enumerate(images) if at % 5], images[::5]
    else:
        held_out = read_grey(datasets() / "bsds300/test")
    test = draw(held_out, TEST_PATCHES, np.random.default_rng(1))
    header = ["model", "nats (± 2 standard errors over patches)", "fit, s", "target"]
    print_table(header, rows(names, images, test, options))


if __name__ == "__main__":
    main()
