"""The statistics of responses: sparseness, and the dependence that is left.

Each is taken within one image at a time. Pooled over images, differences in their contrast would
make even Gaussian noise look sparse and dependent.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from natstim.common.arrays import Array
from natstim.cortex.findings.complex_cells import independent_pools
from natstim.cortex.findings.estimate import Estimate, mean_of, mean_over_images_and_cells
from natstim.cortex.findings.finding import Claim, Measure
from natstim.cortex.gain_control import surround_suppression
from natstim.cortex.statistics import GAUSSIAN_LOG_COSH, correlation, energy_correlations, log_cosh
from natstim.cortex.study import Study
from natstim.models.orthogonal import random_rotation

CONTOUR_DISTANCE = 9


def _by_image(statistic: Callable[[Array], Array], responses: Array) -> Array:
    return np.array([statistic(of_image) for of_image in responses])


def _log_cosh(study: Study) -> Array:
    return _by_image(log_cosh, study.responses_by_image)


def _sparseness(study: Study) -> Estimate:
    return mean_over_images_and_cells(GAUSSIAN_LOG_COSH - study.once(_log_cosh))


def _sparseness_over_mixtures(study: Study) -> Estimate:
    responses = study.responses_by_image
    mixtures = responses @ random_rotation(responses.shape[-1], study.rng())
    return mean_over_images_and_cells(_by_image(log_cosh, mixtures) - study.once(_log_cosh))


def _with_the_others(responses: Array) -> Array:
    """Each feature's mean energy correlation."""
    return np.asarray((energy_correlations(responses).sum(axis=1) - 1) / (responses.shape[1] - 1))


def _energy_correlation(study: Study) -> Estimate:
    return mean_over_images_and_cells(_by_image(_with_the_others, study.responses_by_image))


def _fall_with_gain_control(study: Study) -> Estimate:
    unseen = study.unseen_by_image
    before, after = (
        np.abs(_by_image(_with_the_others, each)) for each in (unseen, study.gain_control(unseen))
    )
    return mean_over_images_and_cells(before - after)


def _suppression(study: Study) -> tuple[Array, Array]:
    """By a parallel surround, and by one at right angles. The ratio itself has no upper bound."""
    study.progress("Showing gratings", 0)
    parallel, crossed = (
        surround_suppression(study.model.filters, study.gain_control, study.contrast, turn)
        for turn in (0, np.pi / 2)
    )
    return (1 - parallel) / (1 + parallel), (1 - crossed) / (1 + crossed)


def _contour_excess(first: str, second: str, study: Study) -> Estimate:
    images = study.contours_by_image
    at = images[0].distances.tolist().index(CONTOUR_DISTANCE)
    return mean_of(np.array([(getattr(one, first) - getattr(one, second))[at] for one in images]))


def _lasting(study: Study) -> Estimate:
    """Shares of the total are compared, since the contrast of the whole patch lasts anyway."""

    def lasts(pairs: Array) -> Array:
        energies = study.model.responses(np.concatenate(pairs)) ** 2 @ study.pooling.T
        shares = energies / (energies.sum(axis=1, keepdims=True) + 1e-30)
        return correlation(shares[::2], shares[1::2])

    values = _by_image(lasts, study.pairs_by_image())
    return mean_over_images_and_cells(values, independent_pools(study))


def _positive(text: str, measure: str, take: Callable[[Study], Estimate]) -> Claim:
    return Claim(text, Measure(measure, take), "above", 0)


SPARSENESS = (
    _positive("sparse", "a Gaussian's mean log cosh, less a feature's", _sparseness),
    _positive(
        "sparser than random mixtures of the features",
        "a mixture's mean log cosh, less a feature's",
        _sparseness_over_mixtures,
    ),
)
ENERGIES = (
    _positive(
        "energies correlate", "correlation of two features' squared responses", _energy_correlation
    ),
    _positive(
        "gain control lowers energy correlations",
        "fall in the size of that correlation, on new patches",
        _fall_with_gain_control,
    ),
    _positive(
        "a surround suppresses",
        "response without it less that with it, over their sum",
        lambda study: mean_of(study.once(_suppression)[0]),
    ),
    _positive(
        "a parallel surround suppresses most",
        "that suppression, less a surround's at right angles",
        lambda study: mean_of(np.subtract(*study.once(_suppression))),
    ),
)
CONTOURS = tuple(
    _positive(
        f"contours: {first} above {second}",
        f"energy correlation of Gabors {CONTOUR_DISTANCE} pixels apart, {first} less {second}",
        partial(_contour_excess, first, second),
    )
    for first, second in (("collinear", "parallel"), ("parallel", "orthogonal"))
)
ACTIVITY_LASTS = _positive(
    "activity lasts", "correlation of a cell's share of the energy with its next", _lasting
)
