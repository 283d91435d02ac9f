"""The intervals, against SciPy's and against how often they hold a known value."""

import numpy as np
import pytest
from scipy import stats

from natstim.cortex.findings.estimate import (
    Estimate,
    independent_cells,
    mean_of,
    mean_over_images_and_cells,
    mean_over_pairs,
    share_of,
)
from natstim.cortex.findings.finding import Claim, Finding, Measure, csv_rows, page_rows
from natstim.cortex.receptive_fields import angle_between
from natstim.models.neural.isa import groups
from natstim.models.neural.tica import torus

SHEET = torus(100, 3)
GROUPS = groups(64, 4)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_intervals_are_students_and_wilsons(rng):
    values = rng.normal(size=9)
    assert mean_of(values)[1:] == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(0.99)
    )
    for count in 0, 3, 20:
        expected = stats.binomtest(count, 20).proportion_ci(0.99, "wilson")
        assert share_of(np.arange(20) < count)[1:] == pytest.approx(expected)


def overlapping_cells(rng):
    return mean_of(SHEET @ rng.normal(size=100), independent_cells(SHEET @ SHEET.T))


def images_and_cells(rng):
    effects = rng.normal(size=(8, 1)) + 2 * rng.normal(size=30)
    return mean_over_images_and_cells(effects + rng.normal(size=(8, 30)))


def unrelated_pairs(rng):
    angles = rng.uniform(0, np.pi, 64)
    return mean_over_pairs(angle_between(angles, angles[:, None]), GROUPS.T @ GROUPS)


@pytest.mark.parametrize("of_zero", [overlapping_cells, images_and_cells, unrelated_pairs])
def test_intervals_hold_the_true_value_and_are_not_much_wider_than_that_takes(of_zero, rng):
    values, lows, highs = np.transpose([of_zero(rng) for _ in range(600)])
    assert np.mean((lows > 0) | (highs < 0)) < 0.025
    assert np.mean(highs - values) < 4.5 * values.std()


def test_pairs_that_are_alike_are_found(rng):
    angles = rng.uniform(0, np.pi, 16) @ GROUPS + rng.normal(0, 0.2, 64)
    assert mean_over_pairs(angle_between(angles, angles[:, None]), GROUPS.T @ GROUPS).high < -0.3


def finding(estimate, control, expected="above", threshold=None):
    claim = Claim("claim", Measure("measure", None), expected, threshold)
    return Finding(claim, Estimate(*estimate), Estimate(*control))


@pytest.mark.parametrize(
    ("estimate", "control", "threshold", "shown"),
    [
        ((5, 4, 6), (2, 1, 3), None, True),
        ((5, 4, 6), (2, 1, 3), 3.5, True),
        ((5, 4, 6), (2, 1, 3), 4.5, False),
        ((5, 4, 6), (3, 1.5, 4.5), None, False),
        ((5, 4, 6), (8, 7, 9), None, False),
        ((5, -np.inf, np.inf), (2, 1, 3), None, False),
        ((5, 4, 6), (2, -np.inf, np.inf), None, False),
        ((5, 4, 6), (np.nan,) * 3, None, False),
    ],
)
def test_a_claim_must_clear_the_control_and_its_threshold(estimate, control, threshold, shown):
    assert finding(estimate, control, "above", threshold).shown is shown
    mirrored = [(-value, -high, -low) for value, low, high in (estimate, control)]
    assert finding(*mirrored, "below", threshold and -threshold).shown is shown


def test_one_image_gives_no_interval(rng):
    alone = finding(mean_over_images_and_cells(np.full((1, 30), 5.0)), (0, 0, 0))
    assert page_rows([alone])[0][3:] == ("5 (no interval)", "0 (0 to 0)", "no")
    assert csv_rows([alone])[0][5:8] == (5, None, None)
