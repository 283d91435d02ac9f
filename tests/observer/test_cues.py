import numpy as np
import pytest

from natstim.observer.cues import CUES, measure_cues
from natstim.stimuli.recipe import tile

rng = np.random.default_rng(0)
NOISE = rng.normal(size=(64, 5, 5))
Y, X = np.mgrid[-2:3, -2:3]
ANGLES = rng.uniform(0, 2 * np.pi, (64, 1, 1))
RAMPS = np.cos(ANGLES) * X + np.sin(ANGLES) * Y


def standard(patches):
    patches = patches - patches.mean(axis=(1, 2), keepdims=True)
    return patches / patches.std(axis=(1, 2), keepdims=True)


MORE_AND_LESS = {
    "contrast": (2 * standard(NOISE), standard(NOISE)),
    "contrast fluctuation": (standard(NOISE) * np.resize([0.5, 2], (64, 1, 1)), standard(NOISE)),
    "peaked histogram": (standard(NOISE**3), standard(NOISE)),
    "smoothness": (standard(RAMPS), standard(NOISE)),
    "smoothness fluctuation": (standard(np.vstack([RAMPS[:32], NOISE[:32]])), standard(RAMPS)),
    "oriented edges": (standard(NOISE[:, :1].repeat(5, axis=1)), standard(NOISE)),
}


@pytest.mark.parametrize("cue", CUES)
def test_a_cue_is_what_its_name_says(cue):
    more, less = measure_cues(tile(0.5 + 0.05 * np.array(MORE_AND_LESS[cue])))[:, CUES.index(cue)]
    assert more - less > 0.5


def test_cues_ignore_mirroring_and_polarity():
    textures = rng.random((2, 40, 40))
    assert measure_cues(1 - textures[:, ::-1]) == pytest.approx(measure_cues(textures))


def test_a_batch_gives_what_its_trials_give_alone():
    trials = rng.random((3, 4, 24, 24))
    assert measure_cues(trials) == pytest.approx(np.array([measure_cues(one) for one in trials]))
