import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LassoLars

from natstim.models.neural.lasso import lasso
from natstim.models.neural.reduction import unit_rows
from natstim.models.neural.sparse import coding_cost
from natstim.models.orthogonal import random_rotation


@given(seed=st.integers(0, 2**32), penalty=st.floats(0.05, 2))
def test_in_an_orthogonal_basis_it_is_soft_thresholding(seed, penalty):
    rng = np.random.default_rng(seed)
    basis, codes = random_rotation(6, rng), rng.normal(0, 2, (10, 6))
    expected = np.sign(codes) * np.maximum(np.abs(codes) - penalty, 0)
    np.testing.assert_allclose(lasso(basis, penalty, 1e-6)(codes @ basis), expected, atol=1e-4)


def test_overcomplete_codes_cost_what_an_exact_method_finds():
    rng = np.random.default_rng(0)
    atoms, data = unit_rows(rng.normal(size=(40, 20))), rng.laplace(size=(30, 20))
    exact = LassoLars(0.8 / 20, fit_intercept=False).fit(atoms.T, data.T).coef_
    codes = lasso(atoms, 0.8)(data)
    ours, theirs = (coding_cost(atoms, data, each, 0.8)[0] for each in (codes, exact))
    assert theirs <= ours < theirs * (1 + 1e-4)
    np.testing.assert_allclose(lasso(atoms, 0.8)(data[:1]), codes[:1], atol=1e-5)
    assert lasso(atoms, 0.8)(data[:0]).shape == (0, 40)
