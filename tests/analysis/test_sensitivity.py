"""Each d′ against an observer who draws Gaussian values and decides by the task's rule."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from natstim.analysis.sensitivity import d_prime, yes_no

TRIALS = 200_000


def values(d, count):
    """The first of `count` textures is the one that differs."""
    return np.random.default_rng(0).normal(size=(TRIALS, count)) + d * (np.arange(count) == 0)


@given(st.integers(2, 2000).flatmap(lambda n: st.tuples(st.integers(1, n - 1), st.just(n))))
def test_two_alternatives_have_a_closed_form(count):
    expected = np.sqrt(2) * stats.norm.ppf(count[0] / count[1])
    assert d_prime(*count, 2) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("count", [2, 3, 4, 8])
@pytest.mark.parametrize("d", [-0.5, 1.5, 3])
def test_choice(d, count):
    correct = (values(d, count).argmax(axis=1) == 0).sum()
    assert d_prime(correct, TRIALS, count) == pytest.approx(d, abs=0.03)


@pytest.mark.parametrize("count", [3, 4, 8])
@pytest.mark.parametrize("d", [1, 2, 4])
def test_oddity(d, count):
    seen = values(d, count)
    correct = (np.abs(seen - seen.mean(axis=1, keepdims=True)).argmax(axis=1) == 0).sum()
    assert d_prime(correct, TRIALS, count, "odd") == pytest.approx(d, abs=0.03)
    assert d_prime(correct, TRIALS, count) < d - 0.3


def test_oddity_of_three_gives_the_published_table_of_the_triangle_test():
    # Frijters, Kooistra and Vereijken (1980).
    assert d_prime([418, 605, 781], 1000, 3, "odd") == pytest.approx([1, 2, 3], abs=0.005)


@pytest.mark.parametrize("d", [1, 2, 4])
def test_abx(d):
    b, a, x = values(d, 3).T
    correct = (np.abs(x - a) < np.abs(x - b)).sum()
    assert d_prime(correct, TRIALS, 2, "match") == pytest.approx(d, abs=0.03)


@pytest.mark.parametrize(("d", "criterion"), [(1.5, 0), (1, 0.6), (2, -0.4)])
def test_yes_no(d, criterion):
    hits, false_alarms = (values(d, 2) > d / 2 + criterion).sum(axis=0)
    assert yes_no(hits, TRIALS, false_alarms, TRIALS) == pytest.approx((d, criterion), abs=0.02)


def test_extreme_scores_are_finite_and_what_has_no_model_is_missing():
    for judgement, count in (("natural", 4), ("odd", 3), ("odd", 8), ("match", 2)):
        assert np.isfinite(d_prime([0, 36], 36, count, judgement)).all()
    assert d_prime(10, 60, 3, "odd") == d_prime(20, 60, 2, "match") == 0
    assert np.isnan(d_prime(5, 10, 2, "rating"))
    assert np.isnan(yes_no(5, 10, 0, 0)).all()
