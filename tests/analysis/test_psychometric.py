import numpy as np
import psignifit
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from natstim.analysis import fit_psychometric
from natstim.errors import InputError
from tests.analysis.observers import adaptive_track, fixed_levels, random_observer, share_correct

LEVELS = np.linspace(0, 1, 7)


@pytest.mark.parametrize("chance", [0, 0.25, 1 / 3, 0.5])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("axis", ["linear", "log"])
def test_many_trials_give_back_the_planted_function(chance, sign, axis):
    x = np.linspace(1, 3, 9)
    shares = share_correct(x, 1.8, sign * 0.9, 0.03, chance)
    levels, threshold = (10**x, 10**1.8) if axis == "log" else (x, 1.8)
    fit = fit_psychometric(levels, np.round(shares * 1e6), 1e6, chance, axis=axis)
    planted = (threshold, 0.9, 0.03)
    assert (fit.threshold, fit.width, fit.lapse_rate) == pytest.approx(planted, rel=2e-3)
    intervals = (fit.threshold_interval, fit.width_interval, fit.lapse_rate_interval)
    for value, (low, high) in zip(planted, intervals, strict=True):
        assert 0.98 * value < low < value < high < 1.02 * value
    assert fit.falling == (sign < 0)
    assert fit.predict(levels) == pytest.approx(shares, abs=1e-3)


@pytest.mark.acceptance
def test_fits_agree_with_psignifit():
    rng = np.random.default_rng(0)
    for _ in range(3):
        data = fixed_levels(rng, random_observer(rng), 60)
        fit = fit_psychometric(*data)
        usual = psignifit.psignifit(np.column_stack(data), experiment_type="2AFC")
        assert fit.threshold == pytest.approx(usual.parameter_estimate["threshold"], abs=0.015)
        # With our prior on lapses, and binomial scatter alone, everything should agree.
        peer = psignifit.psignifit(
            np.column_stack(data),
            experiment_type="2AFC",
            fixed_parameters={"eta": 0},
            grid_steps={"threshold": 100, "width": 200},
            priors={"lambda": stats.beta(1, 25).pdf},
        )
        expected = [peer.parameter_estimate[name] for name in ("threshold", "width", "lambda")]
        assert [fit.threshold, fit.width, fit.lapse_rate] == pytest.approx(expected, abs=0.003)
        intervals = {"threshold": fit.threshold_interval, "width": fit.width_interval}
        for name, interval in intervals.items():
            assert interval == pytest.approx(peer.confidence_intervals[name]["0.95"], abs=0.02)


@pytest.mark.parametrize("method", ["fixed", "quest+", "staircase"])
@pytest.mark.acceptance
def test_intervals_cover_the_planted_threshold(method):
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(1000):
        observer = random_observer(rng)
        if method == "fixed":
            fit = fit_psychometric(*fixed_levels(rng, observer))
        else:
            fit = fit_psychometric(*adaptive_track(rng, observer, method))
        low, high = fit.threshold_interval
        outcomes.append((low <= observer[0] <= high, fit.bounded))
    covered, bounded = np.transpose(outcomes)
    print(
        f"{method}: {covered.sum()} covered; {(covered & bounded).sum()} of {bounded.sum()} bounded"
    )
    assert 0.93 <= covered.mean() <= 0.98
    # Open intervals cover easily, so they must not be what gives that figure.
    assert 0.93 <= covered[bounded].mean() <= 0.98
    # About one short staircase in twenty never gets down to its threshold.
    assert bounded.mean() >= (0.9 if method == "staircase" else 0.98)


@pytest.mark.parametrize(
    ("correct", "falling", "open_ends"),
    [
        ([40] * 7, False, [True, False]),
        ([40] * 7, True, [False, True]),
        ([40] * 7, None, [True, True]),
        ([20, 19, 21, 20, 22, 18, 20], False, [False, True]),
        ([20, 20, 20, 20, 21, 23, 27], False, [False, True]),
        ([34, 37, 39, 40, 40, 40, 40], False, [True, False]),
        ([30] * 7, None, [True, True]),
        ([0] * 7, None, [True, True]),
    ],
)
def test_a_threshold_that_the_data_do_not_bound_is_no_number(correct, falling, open_ends):
    fit = fit_psychometric(LEVELS, correct, 40, falling=falling)
    assert not fit.bounded
    assert np.isnan([fit.threshold, fit.width, fit.lapse_rate, *fit.predict(LEVELS)]).all()
    assert list(np.isinf(fit.threshold_interval)) == open_ends


def test_one_level_or_two_trials_bound_nothing():
    assert not fit_psychometric([3, 3], [30, 31], 40).bounded
    assert not fit_psychometric([1, 2], [0, 1], falling=False).bounded


def test_single_answers_in_any_order_and_unit_give_the_same_fit():
    rng = np.random.default_rng(1)
    levels, correct, trials = fixed_levels(rng, (0.5, 0.4, 0.02))
    answers = (np.arange(40) < correct[:, None]).ravel()
    order = rng.permutation(280)
    single = fit_psychometric(1e4 * np.repeat(levels, 40)[order] - 7, answers[order])
    counted = fit_psychometric(levels, correct, trials)
    assert (single.threshold + 7) / 1e4 == pytest.approx(counted.threshold, abs=1e-4)


def test_a_level_of_its_own_for_each_trial():
    rng = np.random.default_rng(0)
    levels = rng.uniform(size=20_000)
    fit = fit_psychometric(levels, rng.random(20_000) < share_correct(levels, 0.4, 0.3))
    assert fit.threshold == pytest.approx(0.4, abs=0.01)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(1, 999), st.integers(0, 50), st.integers(1, 50)), min_size=1))
def test_any_counts_give_an_ordered_interval_and_no_extrapolation(rows):
    levels, wrong, right = np.transpose(rows)
    fit = fit_psychometric(levels, right, right + wrong)
    assert fit.threshold_interval[0] < fit.threshold_interval[1]
    assert fit.bounded == np.isfinite(fit.threshold_interval).all()
    assert not fit.bounded or levels.min() <= fit.threshold <= levels.max()


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1, 2], [1], 5), {}, "equally long"),
        ((["a", "b"], [1, 1], 5), {}, "lists of numbers"),
        (([1, 2], [0.6, 0.9], 5), {}, "not shares"),
        (([1, 2], [6, 9], 5), {}, "from 0 to trials"),
        (([1, np.nan], [1, 1], 5), {}, "no missing"),
        (([], [], []), {}, "no trials"),
        (([1, 2], [1, 1], 5, 50), {}, "such as 0.5"),
        (([0, 2], [1, 1], 5), {"axis": "log"}, "above 0"),
        (([1, 2], [1, 1], 5), {"axis": "ln"}, "linear"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(InputError, match=message):
        fit_psychometric(*arguments, **options)
