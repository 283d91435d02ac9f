import pytest
from scipy import stats

from natstim.observer.power import observers_needed


@pytest.mark.parametrize(("share", "chance"), [(0.53, 0.5), (0.56, 0.5), (0.29, 0.25)])
def test_the_exact_binomial_test_has_the_stated_power(share, chance):
    trials = 30 * observers_needed(share, chance, 30)
    critical = stats.binom.isf(0.025, trials, chance)
    assert stats.binom.sf(critical, trials, share) == pytest.approx(0.8, abs=0.03)


def test_the_ends():
    assert observers_needed(1.0, 0.5, 30) == 1
    assert observers_needed(0.5, 0.5, 30) is None
