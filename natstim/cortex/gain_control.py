"""Divisive normalisation, learnt from the dependence between responses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from natstim.common.arrays import Array
from natstim.common.progress import Progress, silent
from natstim.cortex.receptive_fields import best_gabors
from natstim.cortex.tuning_curves import PHASES, without_gains
from natstim.models.neural.descent import descend

LOWEST_FLOOR = 1e-3
CENTRE_IN_WIDTHS = 2


@dataclass(frozen=True)
class GainControl:
    """Turns responses s into s_i / √(floor_i + Σ_j weights_ij s_j²)."""

    floor: Array
    weights: Array
    converged: bool

    def __call__(self, responses: Array) -> Array:
        return np.asarray(responses / np.sqrt(self.floor + responses**2 @ self.weights.T))


def fit_gain_control(responses: Array, seed: int = 0, progress: Progress = silent) -> GainControl:
    """Fit divisive normalisation by maximum likelihood.

    Each response is taken as Gaussian, with a variance that rises with the others' squares.

    Parameters
    ----------
    responses : (count, features) array
    seed : int

    Returns
    -------
    GainControl
        Call it on responses to normalise them.

    Examples
    --------
    >>> patches = natstim.Corpus.builtin().patches(size=4, count=5000)
    >>> responses = natstim.fit("ica", patches).responses(patches)
    >>> normalised = fit_gain_control(responses)(responses)
    """
    count = responses.shape[1]
    variance = float(np.mean(responses**2))
    others = 1 - np.eye(count, dtype=np.float32)
    (floor, shares), converged = descend(
        gain_control_cost,
        [np.full(count, 0.1), others],
        (responses**2 / variance).astype(np.float32),
        project=lambda floor, shares: [floor.clip(LOWEST_FLOOR), shares.clip(0) * others],
        rate=0.03,
        batch=256,
        rng=np.random.default_rng(seed),
        stage="Fitting gain control",
        progress=progress,
    )
    return GainControl(floor * variance, shares / count, converged)


def gain_control_cost(
    parameters: Sequence[Array], energies: Array
) -> tuple[float, Sequence[Array]]:
    """Negative log likelihood. Shares are weights times their number, so one rate suits all."""
    floor, shares = parameters
    variances = floor + energies @ shares.T / len(shares)
    ratios = energies / variances
    cost = np.sum(np.log(2 * np.pi * variances) + ratios, dtype=np.float64) / (2 * len(energies))
    slopes = (1 - ratios) / variances / (2 * len(energies))
    return float(cost), [slopes.sum(axis=0), slopes.T @ energies / len(shares)]


def surround_suppression(
    filters: Array, gain_control: GainControl | None, contrast: float, turn: float = 0.0
) -> Array:
    """Show each cell a disc of its best grating, with and without a surround.

    Parameters
    ----------
    filters : (cells, size, size) array
    gain_control : GainControl or None
        Without it the cells are linear.
    contrast : float
        The gratings' amplitude, in log luminance.
    turn : float
        The surround's angle to the centre, in radians.

    Returns
    -------
    (cells,) array
        The response with the surround over that without, each a root mean square over phase.

    Examples
    --------
    >>> patches = natstim.Corpus.builtin().patches(size=4, count=5000)
    >>> ica = natstim.fit("ica", patches)
    >>> gain_control = fit_gain_control(ica.responses(patches))
    >>> suppression = surround_suppression(ica.filters, gain_control, contrast=0.3)
    """
    size = filters.shape[-1]
    flat = filters.reshape(len(filters), -1)
    best = best_gabors(without_gains(filters), np.eye(len(flat)))
    radius = CENTRE_IN_WIDTHS * np.asarray(best.width)[:, None, None]
    inside = np.hypot(*best.axes(size)) <= radius
    turned = best._replace(orientation=np.asarray(best.orientation) + turn)

    def energy(patches: Array) -> Array:
        responses = contrast * patches.reshape(len(flat), -1) @ flat.T
        own_responses: Array = np.diag(gain_control(responses) if gain_control else responses)
        return own_responses**2

    alone, surrounded = [], []
    for phase in PHASES[:-1:3]:
        centre = best.gratings(size, phase) * inside
        alone.append(energy(centre))
        surrounded.append(energy(centre + turned.gratings(size, phase) * ~inside))
    energy_ratios: Array = np.sum(surrounded, axis=0)
    energy_ratios /= np.sum(alone, axis=0)
    return np.sqrt(energy_ratios)
