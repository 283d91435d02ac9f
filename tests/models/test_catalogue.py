import os
import subprocess
import sys

import pytest

from natstim.errors import NotFoundError
from natstim.models import model_class, model_names

PLUGIN = """
import numpy as np
from natstim.models import MODELS, Job, Shuffle

@MODELS.register("negative")
class Negative(Shuffle):
    gain: float

    @classmethod
    def learn(cls, coordinates, job, *, gain=1.0):
        return cls(gain=gain)

    def _shuffle(self, coordinates, rng):
        return -self.gain * coordinates
"""
USE = """
import natstim, numpy as np
patches = natstim.Corpus.builtin().patches(3, 10)
natstim.fit("negative", patches, gain=2.0).save("model.npz")
np.testing.assert_allclose(natstim.load("model.npz").shuffle(patches), -2 * patches)
"""


def test_the_papers_ten_are_listed_and_families_take_other_numbers():
    names = {"rnd", "ica", "l2", "lp", "mec2", "mec4", "mec8", "mec16", "ips", "gps", "mix64"}
    assert names <= set(model_names())
    assert model_class("mec5") is model_class("mec16")
    assert model_class("mix100") is model_class("mix64")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("icaa", "Did you mean 'ica'"),
        ("ICA", "Did you mean 'ica'"),
        ("mecK", "Allowed: .*mec16"),
        ("mec016", "Allowed"),
        ("l3", "Allowed"),
        ("", "Allowed"),
        ("mec0", "from mec1 to mec64"),
        ("mix99999", "from mix1 to mix1024"),
    ],
)
def test_a_wrong_name_gets_the_allowed_ones(name, message):
    with pytest.raises(NotFoundError, match=message):
        model_class(name)


def test_another_package_adds_a_model_by_entry_point(tmp_path):
    (tmp_path / "lab_models.py").write_text(PLUGIN)
    (info := tmp_path / "lab_models-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lab-models\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[natstim.models]\nnegative = lab_models\n")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", USE], cwd=tmp_path, env=environment, check=True)
    with pytest.raises(NotFoundError, match="negative"):
        model_class("negative")
