"""What the review says must emerge from each model, measured beside the control."""

from natstim.cortex.comparison import Comparison
from natstim.cortex.findings import complex_cells, dependence, plasticity, shapes, v2_units
from natstim.cortex.findings.estimate import Estimate
from natstim.cortex.findings.finding import Claim, Finding, Measure

_GENERAL = (*shapes.GABOR_LIKE, *dependence.SPARSENESS)
_ALIKE = complex_cells.SHARE_ORIENTATION, complex_cells.SHARE_FREQUENCY
_CLAIMS: dict[str, tuple[Claim, ...]] = {
    "ica": (*_GENERAL, *shapes.SIMPLE_CELLS, *dependence.ENERGIES, *dependence.CONTOURS),
    "isa": (*_ALIKE, *complex_cells.TUNING),
    "tica": (complex_cells.SHARE_PLACE, *_ALIKE, *complex_cells.TUNING),
    "bubbles": (complex_cells.SHARE_PLACE, *_ALIKE, dependence.ACTIVITY_LASTS),
    "coherence": (*shapes.GABOR_LIKE, dependence.ACTIVITY_LASTS),
    "sparse": (*shapes.GABOR_LIKE, shapes.OVERCOMPLETE),
    "two-layer": (*shapes.GABOR_LIKE, complex_cells.SHARE_ORIENTATION),
    "mrf": (shapes.ORIENTED_FILTERS,),
    "v2": v2_units.CLAIMS,
}
# What follows from a rule of learning, or is expected to be no difference, cannot beat a control.
_WITHOUT_VERDICT: dict[str, tuple[Measure, ...]] = {
    "ica": plasticity.MEASURES,
    **dict.fromkeys(("isa", "tica", "bubbles"), (complex_cells.PHASE_LIKENESS,)),
}


def findings(comparison: Comparison) -> list[Finding]:
    return [
        Finding(claim, *_both(claim.measure, comparison))
        for claim in _CLAIMS.get(comparison.study.model.name, _GENERAL)
    ]


def other_measures(comparison: Comparison) -> list[tuple[str, Estimate, Estimate]]:
    """Each measure's name, and its value for the model and for the control."""
    measures = _WITHOUT_VERDICT.get(comparison.study.model.name, ())
    return [(measure.name, *_both(measure, comparison)) for measure in measures]


def _both(measure: Measure, comparison: Comparison) -> tuple[Estimate, Estimate]:
    return measure.take(comparison.study), measure.take(comparison.control)
