"""Patches made from a known basis, and how well a model found it."""

import numpy as np

from natstim.models.coordinates import to_patches


def mixed(sources, seed=0):
    """Patches from sources (..., 24 or another size²−1), and the basis that made them."""
    count = sources.shape[-1]
    mixing = np.eye(count) + np.random.default_rng(seed).normal(0, 0.4 / count**0.5, (count, count))
    return to_patches(sources @ mixing), to_patches(mixing)


def shares(model, basis):
    """(learnt, planted): the share of each learnt feature that each planted source supplies."""
    gains = np.tensordot(model.filters, basis, ((1, 2), (1, 2))) ** 2
    return gains / gains.sum(axis=1, keepdims=True)


def gaussians(rng, variances):
    return np.sqrt(variances) * rng.standard_normal(variances.shape)
