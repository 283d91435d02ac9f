"""A monotone curve through noisy readings."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import minimize, nnls

from natstim.calibration.curve import POINTS, Curve
from natstim.calibration.record import Reading
from natstim.common.arrays import Array
from natstim.errors import InputError

MIN_LEVELS = 8
TOP_LEVEL = 0.99
"""The highest level may be this far short of white, as 254 of 255 is."""
_MAX_PIECES, _MAX_CLIPPED_PIECES = 24, 4
Bounds = tuple[float, float]
_GAMMAS, _CUT_OFFS, _KNEES = (0.3, 6), (-0.5, 0.5), (0.3, 1)
_LAST_KNEE = 0.995
_KNEE_COST = 2
"""In parameters. At one, a low reading of white would often pass for clipping."""
_MAX_MISS, _MAX_DOUBT = 0.015, 0.016
"""As shares of the range from black to white."""
_BEST_PRECISION = 2e-4
"""No meter is finer, so a closer fit than this only follows the rounding of its readings."""


class Fit(NamedTuple):
    curve: Curve
    model: str


def level_means(readings: Sequence[Reading]) -> tuple[Array, Array, Array]:
    """The distinct levels in order, the mean luminance of each, and how many readings it has."""
    levels, luminances = np.array(readings, float).reshape(-1, 2).T
    distinct, which, counts = np.unique(levels, return_inverse=True, return_counts=True)
    return distinct, np.bincount(which, luminances) / counts, counts.astype(float)


class _Form(NamedTuple):
    """A family of curves: black, plus a weight of at least zero for each rising function."""

    name: str
    parameters: int
    rises: Callable[[Array], Array]
    knee: float = 1.0
    """The drive above which the screen gets no brighter."""

    def at(self, drive: Array) -> Array:
        return self.rises(np.minimum(drive / self.knee, 1))


class _Readings:
    def __init__(self, readings: Sequence[Reading]) -> None:
        self.levels, self.means, counts = level_means(readings)
        _check_readings(self.levels, self.means)
        self.span = float(self.means[-1] - self.means[0])
        # A meter's error grows with the light, above a floor.
        self._weights = np.sqrt(counts) / (abs(self.means) + 0.02 * self.span)

    def solve(self, form: _Form) -> tuple[Array, float]:
        """The form's best weights, and what is left over."""
        design = np.column_stack([np.ones_like(self.levels), form.at(self.levels)])
        weighted = design * self._weights[:, np.newaxis], self.means * self._weights
        shares, residual = nnls(*weighted, maxiter=10_000)
        return shares, float(residual)

    def score(self, form: _Form) -> float:
        """The Bayesian information criterion."""
        count = len(self.levels)
        variance = self.solve(form)[1] ** 2 / count + _BEST_PRECISION**2
        return float(count * np.log(variance) + form.parameters * np.log(count))

    def tune(self, make: Callable[..., _Form], start: list[float], *bounds: Bounds) -> _Form:
        def misfit(values: Array) -> float:
            return self.solve(make(*values))[1]

        return make(*minimize(misfit, start, method="Nelder-Mead", bounds=bounds).x)

    def strays(self, curve: Curve) -> float | None:
        """A level around which the curve misses the readings by more than noise would, if any."""
        misses = (self.means - curve.luminance(self.levels)) / self.span
        # Close levels are averaged, which lowers their noise and so what is let pass.
        count = 1 + len(self.levels) // 64 * 2
        nearby = abs(np.convolve(misses, np.ones(count), "same")) / count
        allowed = _MAX_MISS if count == 1 else 0.6 * _MAX_MISS
        return float(self.levels[nearby.argmax()]) if nearby.max() > allowed else None

    def curve(self, form: _Form) -> Curve:
        shares, _ = self.solve(form)
        luminances = shares[0] + form.at(np.linspace(0, 1, POINTS)) @ shares[1:]
        # Rounding can leave a flat stretch falling by a last digit.
        return Curve(luminances=tuple(np.maximum.accumulate(luminances)))


def fit_curve(readings: Sequence[Reading]) -> Fit:
    """The simplest rising curve that the readings support, by the Bayesian information criterion.

    A power law averages a meter's noise away best; splines follow a screen that obeys none.
    Either may be clipped, as an LCD is whose contrast is set too high.
    """
    data = _Readings(readings)
    levels, means = data.levels, data.means
    forms = [
        data.tune(_power_law, [2.2], _GAMMAS),
        data.tune(_power_law, [2.2, 0.05], _GAMMAS, _CUT_OFFS),
        *(_spline(levels, pieces) for pieces in _piece_counts(levels)),
    ]
    # The knee lies about where the readings first come near white.
    near_white = int(np.argmax(means > means[-1] - 0.04 * data.span))
    knee = max(_KNEES[0], (levels[near_white - 1] + 2 * levels[near_white]) / 3)
    clipped = [
        data.tune(lambda gamma, knee: _power_law(gamma, None, knee), [2.2, knee], _GAMMAS, _KNEES),
        data.tune(_power_law, [2.2, 0.05, knee], _GAMMAS, _CUT_OFFS, _KNEES),
    ]
    for pieces in _piece_counts(levels[levels < knee])[:_MAX_CLIPPED_PIECES]:
        clipped.append(data.tune(partial(_spline, levels, pieces), [knee], _KNEES))
    forms += [form for form in clipped if form.knee < _LAST_KNEE]
    ranked = [(form, data.curve(form)) for form in sorted(forms, key=data.score)]
    form, curve = next((pair for pair in ranked if data.strays(pair[1]) is None), ranked[0])
    _check_agreement(levels, means, curve.luminance(levels))
    if (level := data.strays(curve)) is not None:
        raise InputError(
            f"No curve comes close enough to the readings near level {level:.3g} of full drive. "
            "Measure more levels, or each level several times."
        )
    _check_bends(levels, curve, form.knee)
    return Fit(curve, f"{form.name}, clipped above {form.knee:.3f}" if form.knee < 1 else form.name)


def _power_law(gamma: float, cut_off: float | None = None, knee: float | None = None) -> _Form:
    name = f"power law, gamma {gamma:.3f}" + ("" if cut_off is None else f", cut-off {cut_off:.3f}")
    parameters = 3 + (cut_off is not None) + _KNEE_COST * (knee is not None)
    return _Form(name, parameters, partial(_power, gamma=gamma, cut_off=cut_off or 0), knee or 1)


def _spline(levels: Array, pieces: int, knee: float | None = None) -> _Form:
    lit = np.r_[levels[levels < (knee or 1)] / (knee or 1), 1]
    knots = np.r_[0, 0, 0, np.quantile(lit, np.linspace(0, 1, pieces + 1)), 1, 1, 1]
    parameters = pieces + 3 + _KNEE_COST * (knee is not None)
    name = f"monotone spline, {pieces} pieces"
    return _Form(name, parameters, partial(_rises, knots=knots), knee or 1)


def _power(at: Array, gamma: float, cut_off: float = 0) -> Array:
    """A CRT is dark below its cut-off. A negative one is a raised black."""
    above = np.maximum(at - cut_off, 0) / (1 - cut_off)
    return np.asarray(above**gamma - (max(-cut_off, 0) / (1 - cut_off)) ** gamma)[:, np.newaxis]


def _piece_counts(levels: Array) -> range:
    """Never so many that the spline could follow the noise."""
    return range(1, min(_MAX_PIECES, len(levels) // 2 - 2) + 1)


def _rises(at: Array, knots: Array) -> Array:
    """Sums of cubic B-splines from the right: each rises smoothly from 0 to 1."""
    steps = np.tril(np.ones((len(knots) - 4, len(knots) - 5)), -1)
    return np.asarray(BSpline(knots, steps, 3)(at), float)


def _check_readings(levels: Array, means: Array) -> None:
    if len(levels) < MIN_LEVELS:
        raise InputError(f"A calibration needs {MIN_LEVELS} different levels, not {len(levels)}.")
    if levels[0] != 0 or levels[-1] < TOP_LEVEL:
        raise InputError(
            f"The levels run from {levels[0]:.3g} to {levels[-1]:.3g} of full drive. Measure black "
            "(0) and white (1) too."
        )
    if np.diff(levels).max() > 0.3:
        raise InputError("Two levels are over 0.3 of the range apart. Measure between.")
    if means[-1] <= max(2 * means[0], 0):
        raise InputError(
            f"White reads {means[-1]:.4g} cd/m² and black {means[0]:.4g}. Check that the "
            "photometer is uncapped and aimed at the patch, and that the room is dark."
        )


def _check_agreement(levels: Array, means: Array, fitted: Array) -> None:
    span = means[-1] - means[0]
    falls = np.maximum.accumulate(means) - means
    # More than any meter's noise explains.
    allowed = 0.01 * span + 0.06 * abs(means)
    if (np.maximum(abs(means - fitted), falls) > allowed).any():
        # A slip drags the curve along, so it is told by its neighbours instead. The root
        # straightens a screen's own bend.
        slopes = np.diff(np.sqrt(abs(means))) / np.diff(levels)
        worst = 1 + int(np.argmax(abs(np.diff(slopes))))
        raise InputError(
            f"The readings lie on no smooth rising curve. They bend most at level "
            f"{levels[worst]:.4g} of full drive, with {means[worst]:.4g} cd/m². Measure it again."
        )


def _check_bends(levels: Array, curve: Curve, knee: float) -> None:
    """Where a screen flattens between two levels, it may do so at once or by degrees.

    The two differ by as much as a sharp corner stands above the straight line between the levels.
    """
    heights, widths = curve.luminance(levels), np.diff(levels)
    slopes = np.diff(heights) / widths
    # The corner is where the lines from both sides meet. Past white, the line is flat.
    turns = np.maximum(-np.diff(slopes, prepend=slopes[0], append=0), 1e-12)
    doubts = widths * turns[:-1] * turns[1:] / (turns[:-1] + turns[1:])
    at_knee = min(int(np.searchsorted(levels, knee)), len(widths)) - 1
    corner = float(curve.luminance(min(knee, levels[-1])) - np.interp(knee, levels, heights))
    doubts[at_knee] = max(doubts[at_knee], corner)
    if doubts[worst := int(np.argmax(doubts))] > _MAX_DOUBT * (curve.white - curve.black):
        raise InputError(
            f"The screen flattens between {levels[worst]:.3g} and {levels[worst + 1]:.3g} of full "
            "drive, and the readings cannot say how. Turn the monitor's contrast down, or measure "
            "more levels."
        )


def nonlinearity(readings: Sequence[Reading]) -> float:
    """The farthest that a level's mean is from the best straight line, as a share of the range."""
    levels, means, _ = level_means(readings)
    slope, offset = np.polyfit(levels, means, 1)
    return float(abs(means - offset - slope * levels).max() / slope) if slope > 0 else 1.0
