from typing import TYPE_CHECKING

import numpy as np
import pytest

import natstim
from natstim.errors import InputError
from natstim.models import MODELS, Model

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from natstim.models import Job


class Annotated(Model):
    scale: NDArray

    @classmethod
    def learn(cls, data: NDArray, job: Job, *, gain: float = 1.0) -> Annotated:
        return cls(scale=np.array([gain]))


def test_plugin_annotations_may_name_type_checking_imports(monkeypatch, tmp_path):
    monkeypatch.setitem(MODELS._discover(), "annotated", Annotated)
    patches = natstim.Corpus.builtin().patches(3, 1000)
    natstim.fit("annotated", patches, gain=3).save(tmp_path / "model.npz")
    assert natstim.load(tmp_path / "model.npz").scale.tolist() == [3]
    with pytest.raises(InputError, match="gain"):
        natstim.fit("annotated", patches, gian=3)
