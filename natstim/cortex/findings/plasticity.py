"""What input that is rich in one orientation does to features and gains.

These follow from the rules of learning and adaptation, whatever the images.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from natstim.common.arrays import Array
from natstim.cortex.adaptation import adapt, divide_by_running_variance, standard_responses
from natstim.cortex.findings.estimate import Estimate, mean_of
from natstim.cortex.findings.finding import Measure
from natstim.cortex.gain_control import fit_gain_control
from natstim.cortex.receptive_fields import angle_between, spectra
from natstim.cortex.study import Study
from natstim.cortex.updating import OnlineLearner, oriented_stimuli, with_stimuli

TRAINED = np.pi / 4
NEAR = np.radians(15)
SHARE = 0.3
STIMULI = 2000
RUN = 40


def _stimuli(study: Study, orientation: float, seed: int) -> Array:
    return oriented_stimuli(study.model.patch_size, STIMULI, orientation, study.contrast, seed)


def _rich_in(study: Study, orientation: float) -> Array:
    return with_stimuli(study.patches, _stimuli(study, orientation, 0), SHARE)


def _trained_shares(study: Study) -> dict[str, Array]:
    """Each feature's share of power near the trained orientation, by when that was shown."""

    def after(*inputs: Array) -> Array:
        learner = OnlineLearner(study.model)
        for at, patches in enumerate(inputs):
            study.progress("Learning online", at / len(inputs))
            learner.update(patches)
        power, _, orientation = spectra(learner.basis)
        return np.asarray(power @ (angle_between(orientation, TRAINED) < NEAR) / power.sum(axis=1))

    plain, rich = study.patches, _rich_in(study, TRAINED)
    return {"last": after(plain, rich), "first": after(rich, plain), "never": after(plain, plain)}


def _drift(other: str, study: Study) -> Estimate:
    shares = study.once(_trained_shares)
    return mean_of(shares["last"] - shares[other])


def _by_marginals(study: Study, adapter: Array, probes: Array) -> Array:
    return standard_responses(adapt(study.model, adapter), probes)


def _by_gain_control(study: Study, adapter: Array, probes: Array) -> Array:
    gain_control = fit_gain_control(study.model.responses(adapter), progress=study.progress)
    return gain_control(study.model.responses(probes))


def _by_running_variance(study: Study, adapter: Array, probes: Array) -> Array:
    """Each probe comes at the end of a run of the adapter's patches."""
    responses = study.model.responses(adapter)
    runs = responses[study.rng().integers(len(responses), size=(len(probes), RUN))]
    runs[:, -1] = study.model.responses(probes)
    return divide_by_running_variance(runs, memory=RUN / 2)[:, -1]


def _adaptation(respond: Callable[[Study, Array, Array], Array], study: Study) -> Estimate:
    """Each probe counts for the cell that it drives best."""
    probes = _stimuli(study, TRAINED, 1)
    best = np.abs(study.model.responses(probes)).argmax(axis=1)

    def by_cell(orientation: float) -> Array:
        responses = respond(study, _rich_in(study, orientation), probes)
        sums = np.bincount(best, np.abs(responses[np.arange(len(best)), best]))
        return np.asarray(sums[np.unique(best)])

    return mean_of(by_cell(TRAINED) / by_cell(TRAINED + np.pi / 2))


MEASURES = (
    Measure(
        "online learning: rise in a feature's share of power near an over-represented orientation",
        partial(_drift, "never"),
    ),
    Measure(
        "online learning: that share when the orientation came last, less when it came first",
        partial(_drift, "first"),
    ),
    *(
        Measure(
            f"adapting the {means}: response to the adapter, over that after one at right angles",
            partial(_adaptation, respond),
        )
        for means, respond in (
            ("marginals", _by_marginals),
            ("gain control", _by_gain_control),
            ("running variance", _by_running_variance),
        )
    ),
)
