"""Denoising beside the `bm3d` package, on BSDS300's test images in grey.

    python -m benchmarks.denoising [--images N] [--noise SD ...]
    python -m benchmarks.denoising --review    # the review's methods, on the hyvarinen images

The priors are kept in natstim's cache, so only the first run fits them.
"""

import argparse
from collections import defaultdict

import numpy as np
from PIL import Image

from benchmarks.common import datasets, print_table, timed
from natstim import Corpus
from natstim.cache.fits import CachedFit
from natstim.common.folders import fits_folder
from natstim.restoration.denoising import denoise, psnr, usual_prior


def fitted(corpus, method):
    name, size = usual_prior(method)
    return CachedFit(fits_folder(), corpus, size, model=name).get()


def rows(files, noises, denoisers):
    for noise in noises:
        decibels, seconds = defaultdict(list), defaultdict(list)
        for file in files:
            clean = np.asarray(Image.open(file).convert("L"), float)
            noisy = clean + np.random.default_rng([int(file.stem), noise]).normal(
                0, noise, clean.shape
            )
            for name, denoiser in denoisers.items():
                estimate, time = timed(lambda: denoiser(noisy, noise))  # noqa: B023
                decibels[name].append(psnr(clean, estimate.clip(0, 255)))
                seconds[name].append(time)
        for name in denoisers:
            gains = np.subtract(decibels[name], decibels["BM3D"])
            error = gains.std(ddof=1) / np.sqrt(len(gains))
            yield (
                noise,
                name,
                f"{np.mean(decibels[name]):.2f}",
                "" if name == "BM3D" else f"{gains.mean():+.2f} ± {error:.2f}",
                f"{np.mean(seconds[name]):.1f}",
                f"{np.sum(seconds[name]) / np.sum(seconds['BM3D']):.2f}",
            )


def review_scores(methods, noise=20):
    """The PSNR of each hyvarinen image, denoised with priors fitted to the other twelve."""
    corpus, scores = Corpus(datasets() / "hyvarinen"), defaultdict(list)
    for number, file in enumerate(corpus.files):
        clean = np.asarray(Image.open(file), float)
        noisy = clean + np.random.default_rng(number).normal(0, noise, clean.shape)
        others = corpus.subset([other for other in range(len(corpus)) if other != number])
        for method in methods:
            scores[method].append(
                psnr(clean, denoise(noisy, fitted(others, method), noise, method))
            )
    return {method: np.array(values) for method, values in scores.items()}


def review_rows():
    scores = review_scores(["shrinkage", "mrf", "wiener", "threshold"])
    for method, values in scores.items():
        gains = values - scores["wiener"]
        better = f"{np.sum(gains > 0)} of {len(gains)}"
        yield method, f"{values.mean():.2f}", f"{gains.mean():+.2f}", better


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=10, help="2 to 100, evenly spaced by name")
    parser.add_argument("--noise", type=int, nargs="+", default=[15, 25, 50])
    parser.add_argument("--review", action="store_true")
    options = parser.parse_args()
    if options.review:
        header = ["Method", "Mean PSNR (dB)", "Over Wiener (dB)", "Images better than Wiener"]
        print_table(header, review_rows())
        return
    import bm3d

    folder = datasets() / "bsds300"
    files = sorted((folder / "test").glob("*.jpg"))
    files = [files[number * len(files) // options.images] for number in range(options.images)]
    training = Corpus(folder / "train")
    priors = {
        "epll, BSDS300 prior": fitted(training, "epll"),
        "epll, built-in prior": fitted(Corpus.builtin(), "epll"),
    }
    denoisers = {"BM3D": bm3d.bm3d} | {
        name: lambda noisy, noise, prior=prior: denoise(noisy, prior, noise)
        for name, prior in priors.items()
    }
    print(f"{len(files)} test images. ± is the standard error of the paired differences.")
    header = [
        "Noise",
        "Method",
        "PSNR (dB)",
        "Over BM3D (dB)",
        "Seconds an image",
        "Of BM3D's time",
    ]
    print_table(header, rows(files, options.noise, denoisers))


if __name__ == "__main__":
    main()
