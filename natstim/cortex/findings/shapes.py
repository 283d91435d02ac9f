"""What the features look like."""

from functools import partial

import numpy as np

from natstim.common.arrays import Array
from natstim.cortex.findings.estimate import Estimate, independent_cells, mean_of, share_of
from natstim.cortex.findings.finding import Claim, Measure
from natstim.cortex.receptive_fields import area, bandwidths, orientations
from natstim.cortex.study import Study

GABOR_SHARE = 0.6
COPY_CORRELATION = 0.9


def _likeness(study: Study) -> Array:
    return np.asarray(np.corrcoef(study.fields.reshape(len(study.fields), -1)))


def _over_features(study: Study, values: Array) -> Estimate:
    """Features that are near copies of each other count as one."""
    return mean_of(values, independent_cells(_likeness(study) ** 2))


def _explained(study: Study) -> Estimate:
    return _over_features(study, study.gabor_fits.explained)


def _area(study: Study) -> Estimate:
    return _over_features(study, area(study.fields))


def _concentration(study: Study) -> Estimate:
    return _over_features(study, orientations(study.fields)[1])


def _filter_concentration(study: Study) -> Estimate:
    """A field's filters are not whitened to each other, so they have no gains to take out."""
    filters = study.model.filters
    likeness = np.corrcoef(filters.reshape(len(filters), -1))
    return mean_of(orientations(filters)[1], independent_cells(likeness**2))


def _bandwidth(study: Study) -> Estimate:
    return _over_features(study, bandwidths(study.model.basis))


def _gabors_per_dimension(study: Study) -> Estimate:
    likeness = _likeness(study)
    copies = np.triu(np.abs(likeness) > COPY_CORRELATION, 1).any(axis=0)
    counted = (study.gabor_fits.explained > GABOR_SHARE) & ~copies
    excess = len(counted) / int(np.linalg.matrix_rank(study.model.unmixing))
    return Estimate(*(excess * share for share in share_of(counted, len(counted) / excess)))


def _simple_response(aspect: str, study: Study) -> Estimate:
    return _over_features(study, getattr(study.simple_tuning, aspect).at_ends())


_CONCENTRATION = "concentration of power at one orientation, from 0 to 1"
GABOR_LIKE = (
    Claim(
        "Gabor-like",
        Measure("share of a feature's variance that a Gabor explains", _explained),
        "above",
        0.5,
    ),
    Claim("localised", Measure("share of the pixels that hold 80% of its energy", _area), "below"),
    Claim("oriented", Measure(_CONCENTRATION, _concentration), "above", 0.5),
    Claim(
        "band-pass",
        Measure("octaves that hold the middle half of a basis pattern's power", _bandwidth),
        "below",
    ),
)
ORIENTED_FILTERS = Claim("oriented", Measure(_CONCENTRATION, _filter_concentration), "above", 0.5)
OVERCOMPLETE = Claim(
    "more Gabor-like atoms than dimensions",
    Measure(
        f"distinct atoms of which a Gabor explains {GABOR_SHARE:.0%}, per dimension",
        _gabors_per_dimension,
    ),
    "above",
    1,
)
# Every linear filter has a phase that silences it, so there is no claim about phase.
SIMPLE_CELLS = tuple(
    Claim(
        f"simple cells are selective for {aspect}",
        Measure(f"response {where}, over the best", partial(_simple_response, aspect)),
        "below",
        0.5,
    )
    for aspect, where in (("place", "two cycles aside"), ("orientation", "at right angles"))
)
