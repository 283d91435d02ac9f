"""What the units of `v2` pool, and whether they prefer edges."""

import numpy as np

from natstim.cortex.edges import EdgePreference, edge_preference
from natstim.cortex.findings.estimate import Estimate, share_of
from natstim.cortex.findings.finding import Claim, Measure
from natstim.cortex.study import Study
from natstim.models.neural.v2 import ContourUnits


def _one_orientation(study: Study) -> Estimate:
    assert isinstance(study.model, ContourUnits)
    strongest = np.sum(study.model.patterns**2, axis=(3, 4)).argmax(axis=2)
    return share_of((strongest == strongest[:, :1]).all(axis=1))


def _preference(study: Study) -> EdgePreference:
    assert isinstance(study.model, ContourUnits)
    study.progress("Showing edges and Gabors", 0)
    return edge_preference(study.model)


CLAIMS = (
    Claim(
        "one orientation across bands",
        Measure("share of units with the same in all three", _one_orientation),
        "above",
        0.5,
    ),
    Claim(
        "units stand for step edges, not Gabors",
        Measure(
            "share of units whose pattern an edge matches best",
            lambda study: share_of(study.once(_preference).by_pattern > 0),
        ),
        "above",
        0.5,
    ),
    Claim(
        "a step edge beats a Gabor of equal contrast",
        Measure(
            "share of units that respond more to an edge",
            lambda study: share_of(study.once(_preference).by_response > 0),
        ),
        "above",
        0.5,
    ),
)
