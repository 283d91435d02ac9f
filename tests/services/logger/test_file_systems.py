import sqlite3
from pathlib import PureWindowsPath
from types import SimpleNamespace

import psutil
import pytest

from natstim.errors import StorageError
from natstim_logger import formats, open_files
from natstim_logger.database import Database
from natstim_logger.file_systems import find_network_file_system


@pytest.fixture
def set_mounts(monkeypatch):
    def set_mounts(*mounts):
        table = [SimpleNamespace(mountpoint=str(m), fstype=t, opts=o) for m, t, o in mounts]
        monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)

    return set_mounts


@pytest.mark.parametrize("file_system", ["nfs", "nfs4", "cifs", "smbfs", "fuse.sshfs"])
def test_network_directory_is_rejected_before_anything_is_written(
    tmp_path, set_mounts, file_system
):
    (share := tmp_path / "share").mkdir()
    (link := tmp_path / "link").symlink_to(share)
    set_mounts(("/", "ext4", "rw"), (share, "autofs", "rw"), (share, file_system, "rw"))
    for directory in (share / "logger", link / "logger"):
        with pytest.raises(StorageError, match=rf"network file system \({file_system}\)"):
            Database(directory)
    assert list(share.iterdir()) == []
    Database(tmp_path / "share-local").close()


def test_local_disk_mounted_below_a_network_one_is_accepted(tmp_path, set_mounts):
    set_mounts(("/", "nfs", "rw"), (tmp_path, "xfs", "rw"))
    assert find_network_file_system(tmp_path / "logger") == ""


def test_windows_shares_are_network_file_systems(set_mounts):
    set_mounts(("C:\\", "NTFS", "rw,fixed"), ("Z:\\", "NTFS", "rw,remote"))
    paths = (r"C:\data", r"Z:\data", r"\\server\lab\data")
    assert [find_network_file_system(PureWindowsPath(path)) for path in paths] == [
        "", "a mapped drive", "a UNC path",
    ]  # fmt: skip


def test_file_system_without_write_ahead_logging_is_rejected(tmp_path, monkeypatch):
    def connect_without_shared_memory(path, mode="rw"):
        return sqlite3.connect(f"{path.as_uri()}?mode={mode}&vfs=unix-dotfile", uri=True)

    with monkeypatch.context() as patch:
        patch.setattr(open_files, "connect", connect_without_shared_memory)
        with pytest.raises(StorageError, match="journal_mode stays 'delete'"):
            Database(tmp_path)
    assert not formats.uses_log((tmp_path / "natstim.sqlite").read_bytes())
