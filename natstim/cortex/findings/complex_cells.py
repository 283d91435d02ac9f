"""Which features are pooled, and how the pools are tuned."""

from functools import partial

import numpy as np

from natstim.common.arrays import Array
from natstim.cortex.findings.estimate import Estimate, independent_cells, mean_of, mean_over_pairs
from natstim.cortex.findings.finding import Claim, Measure
from natstim.cortex.receptive_fields import angle_between
from natstim.cortex.study import Study


def independent_pools(study: Study) -> float:
    """Neighbourhoods on a sheet share most of their features."""
    return independent_cells(study.pooling @ study.pooling.T)


def _differences(study: Study) -> dict[str, Array]:
    x, y, orientation, frequency, _, _ = np.array(study.gabor_fits.gabors)
    phase, octaves = study.gabor_fits.phase, np.log2(frequency)
    return {
        "place": np.hypot(x - x[:, None], y - y[:, None]),
        "orientation": np.degrees(angle_between(orientation, orientation[:, None])),
        "frequency": np.abs(octaves - octaves[:, None]),
        # A feature's sign is arbitrary, so phases too repeat after 180°.
        "phase": np.degrees(angle_between(phase, phase[:, None])),
    }


def _closeness(aspect: str, study: Study) -> Estimate:
    return mean_over_pairs(-study.once(_differences)[aspect], study.pooling.T @ study.pooling)


def _likeness(aspect: str, unit: str) -> Measure:
    name = f"{unit} by which pooled features are closer in {aspect} than any two"
    return Measure(name, partial(_closeness, aspect))


def _at_worst_phase(study: Study) -> Estimate:
    return mean_of(study.complex_tuning.phase.responses.min(axis=1), independent_pools(study))


def _response(aspect: str, study: Study) -> Estimate:
    return mean_of(getattr(study.complex_tuning, aspect).at_ends(), independent_pools(study))


SHARE_PLACE, SHARE_ORIENTATION, SHARE_FREQUENCY = (
    Claim(f"pooled features share {aspect}", _likeness(aspect, unit), "above", 0)
    for aspect, unit in (("place", "pixels"), ("orientation", "degrees"), ("frequency", "octaves"))
)
PHASE_LIKENESS = _likeness("phase", "degrees")
TUNING = (
    Claim(
        "complex cells tolerate a change of phase",
        Measure("response at the worst phase, over the best", _at_worst_phase),
        "above",
        0.5,
    ),
    *(
        Claim(
            f"complex cells are selective for {aspect}",
            Measure(f"response {where}, over the best", partial(_response, aspect)),
            "below",
            0.5,
        )
        for aspect, where in (("place", "two cycles aside"), ("orientation", "at right angles"))
    ),
)
