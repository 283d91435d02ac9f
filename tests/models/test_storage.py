import json
from pathlib import Path

import numpy as np
import pytest

import natstim
from natstim.errors import InputError, StateError

# Models of the built-in corpus in format 1, with what they gave when they were saved.
STORED = Path(__file__).with_name("data")
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture
def saved(fitted, tmp_path):
    fitted("lp", 3).save(tmp_path / "lp.npz")
    return tmp_path / "lp.npz"


def rewrite(path, **changes):
    with np.load(path) as arrays:
        entries = dict(arrays) | changes
    np.savez(path, **entries)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_gives_the_same_pixels_under_any_numpy(name):
    model = natstim.load(STORED / f"{name}.npz")
    samples = model.sample(3, seed=1)
    np.testing.assert_allclose(samples.ravel(), EXPECTED[name]["sample"], atol=1e-9)
    np.testing.assert_allclose(
        model.shuffle(samples, 1).ravel(), EXPECTED[name]["shuffle"], atol=1e-9
    )
    np.testing.assert_allclose(model.log_density(samples), EXPECTED[name]["log_density"], atol=1e-4)


def test_a_file_is_replaced_only_when_asked(fitted, saved):
    with pytest.raises(StateError, match="overwrite=True"):
        fitted("l2", 3).save(saved)
    assert natstim.load(saved).name == "lp"
    fitted("l2", 3).save(saved, overwrite=True)
    assert natstim.load(str(saved)).name == "l2"


def test_the_file_gets_exactly_the_name_given(fitted, tmp_path):
    fitted("l2", 3).save(tmp_path / "model.v2")
    assert [path.name for path in tmp_path.iterdir()] == ["model.v2"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"natstim.format": 3}, "format 3.*Upgrade"),
        ({"p": 1.0}, "digest does not match"),
        ({"p": np.array([{}], dtype=object)}, "not a natstim model file"),
        ({"name": "ica"}, "fields of the ica model"),
        ({"name": "absent"}, "Unknown model 'absent'"),
    ],
)
def test_a_newer_altered_or_pickled_file_is_refused(saved, changes, message):
    rewrite(saved, **changes)
    with pytest.raises(InputError, match=message):
        natstim.load(saved)


def test_other_files_are_named(saved, tmp_path):
    (tmp_path / "cut.npz").write_bytes(saved.read_bytes()[:700])
    (tmp_path / "empty.npz").touch()
    np.savez(tmp_path / "other.npz", x=np.ones(3))
    np.save(tmp_path / "array.npy", np.ones(3))
    for name in "cut.npz", "empty.npz", "other.npz", "array.npy", "missing.npz":
        with pytest.raises(InputError, match=name):
            natstim.load(tmp_path / name)
