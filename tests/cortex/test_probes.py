"""The probes, on cells and images whose answers are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from natstim import cortex
from natstim.cortex import Gabors
from natstim.cortex.gain_control import GainControl
from natstim.cortex.receptive_fields import angle_between, area, bandwidths
from natstim.cortex.statistics import GAUSSIAN_LOG_COSH


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_gabors_lie_as_their_fields_say():
    flat = Gabors(2, 3, 0, 0.25, 1.5, 3).patches(15)
    assert np.unravel_index(flat.argmax(), flat.shape) == (7 - 3, 7 + 2)
    assert (flat[4, 7:12] > 0).all()
    assert flat[2, 9] < 0
    rising = Gabors(0, 0, np.pi / 4, 0.3, 1, 4).patches(15)
    assert rising[5, 9] / rising[7, 7] == pytest.approx(np.exp(-8 / (2 * 4**2)))
    assert np.degrees(cortex.orientations(np.array([flat, rising]))[0][1]) == pytest.approx(
        45, abs=1
    )


@settings(max_examples=4)
@given(
    x=st.floats(-2, 2),
    angle=st.floats(0.1, 3),
    frequency=st.floats(0.15, 0.35),
    phase=st.floats(-3, 3),
)
def test_a_gabor_fit_recovers_its_parameters(x, angle, frequency, phase):
    planted = Gabors(x, 1, angle, frequency, 1.6, 2)
    fits = cortex.fit_gabors(7 * planted.patches(9, phase)[None])
    np.testing.assert_allclose(np.ravel(fits.gabors), planted, atol=0.02)
    assert np.cos(fits.phase[0] - phase) > 0.999
    assert fits.explained[0] > 0.999


def test_noise_is_no_gabor_and_has_no_orientation(rng):
    noise = rng.normal(size=(4, 12, 12))
    assert cortex.fit_gabors(noise).explained.max() < 0.3
    assert cortex.orientations(noise)[1].max() < 0.3


def test_a_quadrature_pair_ignores_phase_and_its_halves_follow_a_cosine():
    pair = Gabors(0, 0, np.pi / 4, 0.23, 2, 2.5).pairs(13)
    filters = np.array([pair.real, pair.imag])
    simple, pooled = cortex.tuning(filters), cortex.tuning(filters, np.ones((1, 2)))
    assert np.abs(simple.phase.responses - np.cos(simple.phase.steps)).max() < 0.06
    assert pooled.phase.responses.min() > 0.95
    assert pooled.orientation.responses[0, [0, -1]].max() < 0.01
    assert pooled.place.responses[0, [0, -1]].max() < 0.1


def test_sparseness_of_known_distributions(rng):
    draws = np.transpose([rng.normal(5, 3, 400_000), rng.laplace(size=400_000)])
    np.testing.assert_allclose(cortex.kurtosis(draws), [0, 3], atol=0.15)
    exact = stats.norm.expect(lambda s: np.log(np.cosh(s)), lb=-9, ub=9)
    assert cortex.log_cosh(draws)[0] == pytest.approx(exact, abs=1e-3)
    assert abs(GAUSSIAN_LOG_COSH - exact) < 1e-6


def test_gain_control_recovers_a_planted_dependence(rng):
    first, third = rng.normal(size=(2, 30_000))
    second = np.sqrt(0.3 + 0.7 * first**2) * rng.normal(size=first.size)
    responses = 5 * np.transpose([first, second, third])
    control = cortex.fit_gain_control(responses)
    assert control.converged
    np.testing.assert_allclose(control.weights[1], [0.7, 0, 0], atol=0.05)
    assert control.floor[1] == pytest.approx(0.3 * 25, rel=0.1)
    assert cortex.energy_correlations(responses)[0, 1] > 0.3
    assert abs(np.corrcoef(first**2, control(responses)[:, 1] ** 2)[0, 1]) < 0.03


def test_a_surround_suppresses_only_through_cells_that_it_drives():
    filters = Gabors(np.array([-3.5, 3.5]), 0, 0, 0.3, 1.2, 1.2).patches(12)
    control = GainControl(np.full(2, 0.1), 1 - np.eye(2), converged=True)
    assert cortex.surround_suppression(filters, None, 1).min() > 0.95
    assert cortex.surround_suppression(filters, control, 1).max() < 0.5
    assert cortex.surround_suppression(filters, control, 1, np.pi / 2).min() > 0.9


def test_contours_show_in_long_lines_and_not_in_noise(rng):
    x, y, angle = rng.uniform(-9, 9, (3, 3000))
    lines = cortex.contours(Gabors(x, y, angle, 0.25, 1, 100).patches(19))
    noise = cortex.contours(rng.normal(size=(3000, 19, 19)))
    assert lines.distances.tolist() == [6, 9]
    assert lines.collinear[1] > 0.1 + max(lines.parallel[1], lines.orthogonal[1])
    assert np.abs(noise.correlations[1]).max() < 0.04


def test_orientations_wrap():
    assert angle_between(np.radians([5.0]), np.radians(175)) == pytest.approx(np.radians(10))


def test_a_gabor_that_leaves_the_patch_fades():
    """Whitening gives fine detail a high gain, which once made such a Gabor the better stimulus."""
    coarse = Gabors(0, 0, 0, 0.1, 3, 3).patches(12)
    border = Gabors(0, 5.5, 0, 0.4, 0.7, 3).patches(12)
    place = cortex.tuning((coarse + 0.7 * border)[None]).place
    assert place.at_ends()[0] < 0.05


def test_area_and_bandwidth_of_known_patterns():
    spot = np.zeros((1, 10, 10))
    spot[0, 4, 4] = 1
    assert area(spot) == 1 / 100
    # A spot's power is even over the disc of frequencies, whose quartiles lie at √¼ and √¾.
    assert bandwidths(spot) == pytest.approx(np.log2(3) / 2, abs=0.03)
    assert bandwidths(Gabors(0, 0, 1, 0.25, 4, 4).patches(24)[None]) < 0.3
