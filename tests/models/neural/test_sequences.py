import numpy as np
import pytest

import natstim
from natstim.cortex import from_eye_movements, from_frames
from natstim.errors import InputError


def save(path, logs):
    path.parent.mkdir(exist_ok=True)
    np.save(path, np.exp(logs))


def slope(sequences):
    return sequences[..., 0, 1] - sequences[..., 0, 0]


def test_the_eye_moves_about_a_pixel_in_any_direction(tmp_path):
    rows, columns = np.mgrid[:40, :40]
    save(tmp_path / "bowl.npy", (rows**2 + columns**2) / 1000)
    sequences = from_eye_movements(natstim.Corpus(tmp_path, dequantise=False), 4, 500, steps=5)
    moves = [np.diff(slope(each)) * 500 for each in (sequences, sequences.swapaxes(2, 3))]
    steps = set(zip(*np.rint(moves).astype(int).reshape(2, -1).tolist(), strict=True))
    assert sequences.shape == (500, 5, 4, 4)
    assert steps == {(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)} - {(0, 0)}


@pytest.mark.parametrize("pattern", ["frame{}.npy", "{:04}.npy", "take 2 ({}).npy"])
def test_frames_follow_their_numbers_and_never_cross_clips(tmp_path, pattern):
    for clip, first in ("a", 0), ("b", 50):
        for number in range(1, 13):
            save(
                tmp_path / clip / pattern.format(number),
                np.mgrid[:9, :9][1] * (first + number) / 100,
            )
    numbers = 100 * slope(from_frames(natstim.Corpus(tmp_path, dequantise=False), 4, 300))
    np.testing.assert_allclose(np.diff(numbers), 1)
    assert set(np.rint(numbers[:, 0])) == {*range(1, 11), *range(51, 61)}


def test_unrelated_photographs_are_not_taken_for_frames(tmp_path):
    with pytest.raises(InputError, match="must have one size"):
        from_frames(natstim.Corpus.builtin(), 4, 100)
    save(tmp_path / "only.npy", np.zeros((9, 9)))
    with pytest.raises(InputError, match="holds 3 frames"):
        from_frames(natstim.Corpus(tmp_path), 4, 100)


def test_sequences_that_stand_still_are_refused():
    still = np.random.default_rng(0).normal(size=(200, 1, 3, 3))
    for sequences in still, still.repeat(2, axis=1):
        with pytest.raises(InputError, match="Nothing changes"):
            natstim.fit("coherence", sequences)
