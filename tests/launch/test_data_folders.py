import os
import stat

import pytest

from natstim.launch.data_folders import prepare_folder, service_folder


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("second", [True, False])
@pytest.mark.parametrize(
    ("service", "stored"),
    [("logger", "natstim.sqlite"), ("display", "calibrations"), ("stimgen", "0a" * 16)],
)
def test_rig_and_serve_find_each_others_data(tmp_path, service, stored, first, second):
    folder = service_folder(service, tmp_path, whole_rig=first)
    assert folder == (tmp_path / service if first else tmp_path)
    (folder / stored).mkdir(parents=True)
    assert service_folder(service, tmp_path, whole_rig=second) == folder


def test_two_databases_are_both_named(tmp_path, caplog):
    (tmp_path / "logger").mkdir()
    for folder in (tmp_path, tmp_path / "logger"):
        (folder / "natstim.sqlite").touch()
    assert service_folder("logger", tmp_path, whole_rig=False) == tmp_path
    assert f"others in {tmp_path / 'logger'}" in caplog.text


def test_an_open_data_folder_is_closed_at_the_next_start(tmp_path):
    umask = os.umask(0o022)
    try:
        (folder := tmp_path / "data/logger").mkdir(parents=True)
        for name in ("natstim.sqlite", "natstim.sqlite-wal", "not ours"):
            (folder / name).touch()
        prepare_folder("logger", folder)
        (folder / "new").touch()
    finally:
        os.umask(umask)
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == {
        "data": 0o700,
        "logger": 0o700,
        "natstim.sqlite": 0o600,
        "natstim.sqlite-wal": 0o600,
        "new": 0o600,
        "not ours": 0o644,
    }
