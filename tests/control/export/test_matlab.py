import struct
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from natstim.common.mat_files import write_mat_file
from natstim.control.export import export
from natstim.control.preparation import blank_session
from tests.services.logger.support import answer_next, logger_on
from tests.support.sessions import noise_trials

SUBJECTS = ["Jürgen-Ö1", "Jürgen-Ö2", "山田", "𠮷田", "plain"]
FACTORS = {"größe": "groß", "grüße": "süß", "大小": "大"}
FIELDS = {"x_grosse": "größe", "x_grusse": "grüße", "x_u5927u5c0f": "大小"}


@pytest.fixture(scope="module")
def mat_file(tmp_path_factory):
    directory = tmp_path_factory.mktemp("mat")
    with logger_on(directory / "logger") as logger:
        for subject in SUBJECTS:
            session = blank_session(subject, "noise", simulated=True, seed=0)
            logger.store_session(session, [replace(noise_trials(1)[0], factors=FACTORS).stored(1)])
            answer_next(logger, session.id, response=0, rt_ms=450)
        export(logger, "mat", directory / "trials.mat")
    return directory / "trials.mat"


def test_scipy_reads_text_and_column_names_as_typed(mat_file):
    variables = loadmat(mat_file, simplify_cells=True)
    assert list(variables["trials"]["subject"]) == SUBJECTS
    assert {field: variables["column_names"][field] for field in FIELDS} == FIELDS
    assert [variables["trials"][field][0] for field in FIELDS] == list(FACTORS.values())


def test_text_beyond_ascii_is_utf16_with_one_unit_per_character(tmp_path):
    write_mat_file(path := tmp_path / "text.mat", {"text": "Jürgen"})
    assert path.read_bytes().endswith(struct.pack("<II", 17, 12) + "Jürgen\0\0".encode("utf-16-le"))


def test_arrays_load_as_those_from_scipys_writer(tmp_path):
    variables = {
        "textures": np.random.default_rng(0).random((2, 3, 4), np.float32),
        "vector": [1.5, np.nan],
        "seed": 2**53 - 1,
        "flag": True,
        "empty": "",
        "no_densities": [(), ()],
        "names": ["natural", "shuffle:ica"],
        "name_grid": [("a", "bb"), ("ccc", "d")],
    }
    write_mat_file(tmp_path / "ours.mat", variables)
    savemat(tmp_path / "scipy.mat", variables, oned_as="column")
    ours, expected = (loadmat(tmp_path / name) for name in ("ours.mat", "scipy.mat"))
    for name in variables:
        np.testing.assert_array_equal(ours[name], expected[name], err_msg=name, strict=True)


@pytest.mark.acceptance
def test_octave_reads_text_and_column_names_as_typed(mat_file):
    script = (
        f"load('{mat_file}'); first = jsondecode(sessions{{1}});"
        "printf('%s\\n', trials.subject{:}, column_names.x_grosse);"
        "printf('%s\\n', trials.x_grusse{1}, first.subject);"
        "printf('%d\\n', numel(unique(trials.subject)), trials.rt_ms(1));"
    )
    result = subprocess.run(
        ["octave-cli", "--norc", "--eval", script], capture_output=True, check=True
    )
    assert result.stdout.decode().split() == [*SUBJECTS, "größe", "süß", SUBJECTS[0], "5", "450"]
