"""A small network, trained afresh to tell single natural patches from a model's."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from natstim.common.arrays import Array, Patches
from natstim.models.coordinates import to_coordinates
from natstim.models.whitening import whitening_matrix

LAYERS = (128, 128)
EPOCHS = 6
_PARTS = 16
"""Of an epoch. The weights are averaged over those of the last, which gains a point or two."""
_TINY = 1e-6


@dataclass(frozen=True)
class CriticScore:
    percent_correct: float
    interval: tuple[float, float]
    """95%, from the differences between the test images."""


class PatchCritic:
    """A multilayer perceptron from scikit-learn, trained when it is made.

    Parameters
    ----------
    natural, model : ndarray, (count, size, size)
        As many patches of each, in log luminance.
    seed : int
    """

    def __init__(self, natural: Patches, model: Patches, seed: int = 0) -> None:
        from sklearn.neural_network import MLPClassifier

        self._whitener = whitening_matrix(to_coordinates(natural))
        inputs = np.concatenate([self._measure(natural), self._measure(model)])
        self._centre, self._spread = inputs.mean(axis=0), inputs.std(axis=0) + _TINY
        inputs -= self._centre
        inputs /= self._spread
        is_natural = np.arange(len(inputs)) < len(natural)
        self._network = network = MLPClassifier(
            LAYERS,
            batch_size=min(256, len(inputs) // _PARTS),
            learning_rate_init=3e-3,
            random_state=np.random.RandomState(seed),
        )
        rng = np.random.default_rng(seed)
        recent: deque[list[Array]] = deque(maxlen=_PARTS)
        for _ in range(EPOCHS):
            for part in np.array_split(rng.permutation(len(inputs)), _PARTS):
                network.partial_fit(inputs[part], is_natural[part], classes=[False, True])
                recent.append([each.copy() for each in network.coefs_ + network.intercepts_])
        for at, weights in enumerate(network.coefs_ + network.intercepts_):
            weights[...] = np.mean([each[at] for each in recent], axis=0)

    def says_natural(self, patches: Patches) -> Array:
        inputs = (self._measure(patches) - self._centre) / self._spread
        return np.asarray(self._network.predict(inputs))

    def score(self, natural: Patches, model: Patches, images: Array) -> CriticScore:
        """Test on pairs of patches. `images` numbers the image of each natural one."""
        from scipy.special import stdtrit

        right = (self.says_natural(natural).astype(float) + ~self.says_natural(model)) / 2
        _, image, counts = np.unique(images, return_inverse=True, return_counts=True)
        by_image = np.bincount(image, right) / counts
        # Patches of one image are alike, so it is the images that count.
        error = max(by_image.std(ddof=1) / np.sqrt(len(counts)), right.std() / np.sqrt(len(right)))
        mean, reach = float(right.mean()), float(stdtrit(len(counts) - 1, 0.975) * error)
        return CriticScore(100 * mean, (100 * max(mean - reach, 0), 100 * min(mean + reach, 1)))

    def _measure(self, patches: Patches) -> Array:
        """Contrast spans decades, so the network gets its log, and the pattern apart from it."""
        whitened = to_coordinates(patches) @ self._whitener.T
        radii = np.linalg.norm(whitened, axis=1, keepdims=True) + _TINY
        pixels = patches.reshape(len(patches), -1)
        norms = np.linalg.norm(pixels, axis=1, keepdims=True) + _TINY
        steps = np.hstack([np.diff(patches, axis=at).reshape(len(patches), -1) for at in (1, 2)])
        sizes = np.abs(steps)
        sizes /= sizes.mean(axis=1, keepdims=True) + _TINY
        parts = [whitened / radii, np.log(radii), np.log(norms), np.log(sizes + 0.2)]
        return np.hstack(parts, dtype=np.float32)
