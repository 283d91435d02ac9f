import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from natstim.analysis import statistics

counts = st.integers(1, 2000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@given(counts)
def test_intervals_agree_with_scipy(count):
    expected = stats.binomtest(*count).proportion_ci(0.95, "exact")
    assert statistics.binomial_interval(*count) == pytest.approx(tuple(expected), abs=1e-9)


def test_known_counts():
    assert statistics.binomial_interval(30, 30) == pytest.approx((0.025 ** (1 / 30), 1))
    assert statistics.binomial_interval(0, 30) == pytest.approx((0, 1 - 0.025 ** (1 / 30)))
    assert statistics.p_against_chance(9, 10, 0.5) == pytest.approx(22 / 1024)
    assert statistics.p_against_chance(5, 5, 0.25) == pytest.approx(0.25**5)
    assert list(map(statistics.stars, (0.05, 0.049, 0.009, 0.0009))) == ["", "*", "**", "***"]


@given(counts, st.sampled_from([0.5, 0.25, 1 / 3, 0.98, 1.0]))
def test_p_values_agree_with_scipy(count, chance):
    expected = stats.binomtest(*count, chance).pvalue
    assert statistics.p_against_chance(*count, chance) == pytest.approx(expected, abs=1e-12)


def test_with_equal_trials_the_test_over_observers_is_students():
    correct = np.array([[20.0], [25], [17], [22], [28]])
    influence = statistics.influences(correct, np.full((5, 1), 30.0))
    margin, p = statistics.observer_test(correct.mean() / 30 - 0.5, influence, 5)
    peer = stats.ttest_1samp(correct[:, 0] / 30, 0.5)
    assert margin == pytest.approx(np.ptp(peer.confidence_interval()) / 2)
    assert p == pytest.approx(peer.pvalue)


def test_intervals_over_three_observers_hold_their_level():
    rng = np.random.default_rng(0)
    studies = rng.binomial(90, rng.beta(14, 6, size=(3, 1000))).astype(float)
    influence = statistics.influences(studies, np.full_like(studies, 90))
    errors = studies.mean(axis=0) / 90 - 0.7
    margins = [statistics.observer_test(0, column, 3)[0] for column in influence.T]
    assert np.mean(np.abs(errors) <= margins) == pytest.approx(0.95, abs=0.025)


def test_holm():
    adjusted = statistics.holm([0.04, np.nan, 0.01, 0.03, 0.9])
    assert adjusted == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.9], nan_ok=True)
