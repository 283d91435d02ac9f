"""Psychometric functions, fitted by working out the posterior on a grid.

The priors on threshold and width follow Schütt, Harmeling, Macke and Wichmann (2016), Vision
Research 122. That on the lapse rate is Beta(1, 25). With their Beta(1, 10), an observer who errs
on a quarter of all easy trials explains too many short staircases, and leaves them unbounded.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from natstim.analysis.statistics import CONFIDENCE, Floats
from natstim.errors import InputError, check_choice

AXES = ("linear", "log")

_SDS_PER_WIDTH = 2 * float(special.ndtri(0.95))
_THRESHOLD_LIMITS = (-0.5, 1.5)
_MAX_WIDTH = 3.0
"""Both on a scale on which the tested levels run from 0 to 1."""
_MAX_LAPSE_RATE = 0.5
_LAPSE_BETA = 25
_MAX_LEVELS = 200
"""More distinct levels are rounded to this many steps, which bounds the time of a fit."""
_COARSE_GRID, _FINE_GRID = (32, 14, 10), (72, 24, 20)
_NEGLIGIBLE = 1e-5
_PLAUSIBLE = math.exp(-(special.ndtri((1 + CONFIDENCE) / 2) ** 2) / 2)
"""The likelihood ratio at the end of an interval."""

Interval = tuple[float, float]
_UNKNOWN = (math.nan, math.nan)
_ANYWHERE = (-math.inf, math.inf)


@dataclass(frozen=True)
class PsychometricFit:
    """A cumulative Gaussian that runs from chance to 1 − `lapse_rate`.

    Attributes
    ----------
    threshold : float
        The level halfway from chance to the ceiling. NaN if the data do not bound it.
    threshold_interval : (float, float)
        Its 95% interval. An end that the data leave open is infinite.
    width, width_interval : float, (float, float)
        The span of levels over which the curve goes from 5% to 95% of its height. On a log axis
        it is in log10 units. NaN where the threshold is.
    lapse_rate, lapse_rate_interval : float, (float, float)
        The share of errors at the easiest conceivable level. NaN where the threshold is.
    chance, axis, falling
        As given to `fit_psychometric`, or as the data decided.
    """

    threshold: float
    threshold_interval: Interval
    width: float
    width_interval: Interval
    lapse_rate: float
    lapse_rate_interval: Interval
    chance: float
    axis: str
    falling: bool

    @property
    def bounded(self) -> bool:
        """Whether the data bound the threshold on both sides."""
        return not math.isnan(self.threshold)

    def predict(self, levels: ArrayLike) -> Floats:
        """Evaluate the fitted function.

        Parameters
        ----------
        levels : array_like
            In the unit of the levels that it was fitted to.

        Returns
        -------
        ndarray, shaped like `levels`
            The share correct, from 0 to 1. NaN if the threshold is not bounded.

        Examples
        --------
        >>> fit = fit_psychometric([1, 2, 3, 4, 5], [20, 22, 30, 38, 40], 40)
        >>> fit.predict([1, 3, 5]).shape
        (3,)
        """
        x, middle = (_on_axis(each, self.axis) for each in (levels, self.threshold))
        slope = (-1 if self.falling else 1) / self.width
        return _share_correct((x - middle) * slope, self.lapse_rate, self.chance)


def fit_psychometric(
    levels: ArrayLike,
    correct: ArrayLike,
    trials: ArrayLike = 1,
    chance: float = 0.5,
    *,
    axis: str = "linear",
    falling: bool | None = None,
) -> PsychometricFit:
    """Fit a psychometric function to fixed or adaptive data.

    Parameters
    ----------
    levels : array_like, shape (n,)
        The stimulus levels, in any unit and any order. A level may occur more than once.
    correct : array_like, shape (n,)
        The number of correct answers at each.
    trials : array_like, shape (n,), or int
        The number of trials at each. With 1, each entry of `correct` is one answer.
    chance : float
        The share correct of an observer who guesses.
    axis : {"linear", "log"}
        The axis on which the function is a cumulative Gaussian.
    falling : bool, optional
        Whether higher levels are harder, as with eccentricity. By default the data decide.

    Returns
    -------
    PsychometricFit
        The most probable parameters, and their central 95% credible intervals. The threshold is
        NaN if it lies outside the tested levels, or could well lie half their range beyond them.

    Examples
    --------
    >>> fit = fit_psychometric([1, 2, 3, 4, 5], [20, 22, 30, 38, 40], 40)
    >>> round(fit.threshold, 1)
    3.0
    """
    x, right, total = _checked(levels, correct, trials, chance, axis)
    start, span = x.min(), np.ptp(x)
    if span == 0:
        return _unbounded(_ANYWHERE, chance, axis, bool(falling))
    data = _pooled((x - start) / span, right, total, chance)
    directions = (False, True) if falling is None else (falling,)
    posteriors = [_Posterior(data, direction) for direction in directions]
    best = max(posteriors, key=lambda posterior: posterior.log_evidence)
    evidence = sorted(posterior.log_evidence for posterior in posteriors)
    if falling is None and math.exp(evidence[0] - evidence[1]) >= _PLAUSIBLE:
        # Data that might rise or fall say nothing of where they do so.
        return _unbounded(_ANYWHERE, chance, axis, best.falling)
    best.refine()
    threshold, width, lapse_rate = best.mode()
    low, high = best.interval(0)
    if low < 0 and high > 1:
        low, high = _ANYWHERE
    if threshold < 0 or best.reaches(_THRESHOLD_LIMITS[0]):
        low = -math.inf
    if threshold > 1 or best.reaches(_THRESHOLD_LIMITS[1]):
        high = math.inf

    def level(place: float) -> float:
        value = float(start + span * place)
        return 10**value if axis == "log" and math.isfinite(value) else value

    if math.isinf(high - low):
        return _unbounded((level(low), level(high)), chance, axis, best.falling)
    narrowest, widest = best.interval(1)
    return PsychometricFit(
        threshold=level(threshold),
        threshold_interval=(level(low), level(high)),
        width=float(span * width),
        width_interval=(float(span * narrowest), float(span * widest)),
        lapse_rate=lapse_rate,
        # The most probable lapse rate is often 0, which no central interval holds.
        lapse_rate_interval=(min(lapse_rate, best.interval(2)[0]), best.interval(2)[1]),
        chance=chance,
        axis=axis,
        falling=best.falling,
    )


def _unbounded(interval: Interval, chance: float, axis: str, falling: bool) -> PsychometricFit:
    return PsychometricFit(
        math.nan, interval, math.nan, _UNKNOWN, math.nan, _UNKNOWN, chance, axis, falling
    )


def _on_axis(levels: ArrayLike, axis: str) -> Floats:
    values = np.asarray(levels, float)
    return np.log10(values) if axis == "log" else values


def _share_correct(widths_above: Floats, lapse_rate: Floats | float, chance: float) -> Floats:
    rise = special.ndtr(_SDS_PER_WIDTH * widths_above)
    return np.asarray(chance + (1 - chance - lapse_rate) * rise)


def _checked(
    levels: ArrayLike, correct: ArrayLike, trials: ArrayLike, chance: float, axis: str
) -> tuple[Floats, Floats, Floats]:
    check_choice("axis", axis, AXES)
    if not 0 <= chance < 1:
        raise InputError(f"chance must be a share from 0 to below 1, such as 0.5, not {chance}.")
    try:
        x, right = np.asarray(levels, float), np.asarray(correct, float)
        total = np.broadcast_to(np.asarray(trials, float), x.shape)
    except TypeError, ValueError:
        x = right = total = np.empty(())
    if x.ndim != 1 or right.shape != x.shape:
        raise InputError("levels, correct and trials must be lists of numbers, equally long.")
    if not np.isfinite(np.stack([x, right, total])).all():
        raise InputError("levels, correct and trials must have no missing or infinite value.")
    if ((right % 1 > 0) | (total % 1 > 0) | (right < 0) | (right > total)).any():
        raise InputError("correct must be whole counts from 0 to trials, not shares or percents.")
    if not (tested := total > 0).any():
        raise InputError("There are no trials to fit.")
    if axis == "log" and x[tested].min() <= 0:
        raise InputError(f"A log axis needs levels above 0, not {x[tested].min():g}.")
    return _on_axis(x[tested], axis), right[tested], total[tested]


@dataclass(frozen=True)
class _Data:
    places: Floats
    """The distinct levels, rising from 0 to 1."""
    right: Floats
    wrong: Floats
    chance: float


def _pooled(places: Floats, right: Floats, total: Floats, chance: float) -> _Data:
    if len(np.unique(places)) > _MAX_LEVELS:
        places = np.round(places * _MAX_LEVELS) / _MAX_LEVELS
    distinct, which = np.unique(places, return_inverse=True)
    right, wrong = (np.bincount(which, counts).astype(float) for counts in (right, total - right))
    return _Data(distinct, right, wrong, chance)


def _taper(value: Floats, full: float, zero: float) -> Floats:
    """Half a cosine wave: 1 on one side of `full`, and 0 on the other side of `zero`."""
    return np.asarray((1 + np.cos(np.pi * np.clip((value - full) / (zero - full), 0, 1))) / 2)


def _centres(edges: Floats) -> Floats:
    return (edges[1:] + edges[:-1]) / 2


class _Posterior:
    """Over threshold, width and lapse rate, on a grid that closes in on where the mass is."""

    def __init__(self, data: _Data, falling: bool) -> None:
        self.data, self.falling = data, falling
        self.min_width = min(0.25, float(np.diff(data.places).min()))
        self.limits = np.array(
            [
                _THRESHOLD_LIMITS,
                (self.min_width, _MAX_WIDTH),
                (0, min(_MAX_LAPSE_RATE, 1 - data.chance)),
            ]
        )
        self._evaluate(self.limits, _COARSE_GRID)
        self._whole_grid = self.edges, self.mass

    def refine(self) -> None:
        """Close in until the mass fills the grid, however narrow many trials make it."""
        while True:
            box = np.array([self._occupied(axis) for axis in range(3)])
            if (np.diff(box).ravel() > [np.ptp(edges) / 2 for edges in self.edges]).all():
                break
            self._evaluate(box, _COARSE_GRID)
        self._evaluate(box, _FINE_GRID)

    def interval(self, axis: int) -> Interval:
        tail = (1 - CONFIDENCE) / 2
        below = np.concatenate([[0], np.cumsum(self._marginal(axis))])
        low, high = np.interp([tail, 1 - tail], below, self.edges[axis])
        return float(low), float(high)

    def mode(self) -> tuple[float, float, float]:
        # Slow to import, and most reports fit nothing.
        from scipy.optimize import minimize

        points = [_centres(edges) for edges in self.edges]
        scores = self._log_density(*points)
        best = np.unravel_index(scores.argmax(), scores.shape)
        start = np.array([each[at] for each, at in zip(points, best, strict=True)])
        scale = np.array([np.ptp(edges) for edges in self.edges])

        def cost(scaled: Floats) -> float:
            return float(scores.max() - self._log_density(*(scaled * scale)[:, None]).item())

        found = minimize(cost, start / scale, bounds=self.limits / scale[:, None])
        threshold, width, lapse_rate = map(float, found.x * scale)
        return threshold, width, lapse_rate

    def reaches(self, limit: float) -> bool:
        """Whether the data, without the threshold's prior, leave a threshold there plausible."""
        edges, mass = self._whole_grid
        thresholds = _centres(edges[0])
        likelihood = mass.sum(axis=(1, 2)) / self._threshold_prior(thresholds)
        nearest = np.abs(thresholds - limit).argmin()
        return bool(likelihood[nearest] >= _PLAUSIBLE * likelihood.max())

    def _evaluate(self, box: Floats, cells: tuple[int, int, int]) -> None:
        # Small widths and lapse rates matter most, so their cells are the smallest.
        self.edges = [
            np.linspace(box[0, 0], box[0, 1], cells[0] + 1),
            np.geomspace(box[1, 0], box[1, 1], cells[1] + 1),
            np.linspace(box[2, 0] ** 0.5, box[2, 1] ** 0.5, cells[2] + 1) ** 2,
        ]
        log_density = self._log_density(*map(_centres, self.edges))
        volume = np.einsum("i,j,k->ijk", *map(np.diff, self.edges))
        mass = np.exp(log_density - log_density.max()) * volume
        self.log_evidence = float(log_density.max() + np.log(mass.sum()))
        self.mass = mass / mass.sum()

    def _log_density(self, thresholds: Floats, widths: Floats, lapse_rates: Floats) -> Floats:
        data = self.data
        slopes = (-1 if self.falling else 1) / widths
        above = (data.places - thresholds[:, None, None]) * slopes[:, None]
        share = _share_correct(above[:, :, None], lapse_rates[:, None], data.chance)
        share = share.clip(1e-12, 1 - 1e-12)
        width_prior = _taper(widths, 2 * self.min_width, self.min_width) * _taper(
            widths, 1, _MAX_WIDTH
        )
        priors = (
            self._threshold_prior(thresholds),
            width_prior,
            (1 - lapse_rates) ** (_LAPSE_BETA - 1),
        )
        log_prior = np.log(np.einsum("i,j,k->ijk", *priors) + 1e-300)
        return np.asarray(log_prior + np.log(share) @ data.right + np.log(1 - share) @ data.wrong)

    @staticmethod
    def _threshold_prior(thresholds: Floats) -> Floats:
        lowest, highest = _THRESHOLD_LIMITS
        return _taper(thresholds, 0, lowest) * _taper(thresholds, 1, highest)

    def _marginal(self, axis: int) -> Floats:
        return np.asarray(self.mass.sum(axis=tuple({0, 1, 2} - {axis})))

    def _occupied(self, axis: int) -> Interval:
        """The cells that hold mass, and one more on each side."""
        cells, edges = np.flatnonzero(self._marginal(axis) > _NEGLIGIBLE), self.edges[axis]
        return edges[max(int(cells[0]) - 1, 0)], edges[min(int(cells[-1]) + 2, len(edges) - 1)]
