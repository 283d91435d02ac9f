"""Files are private, whole, and leave no scratch behind."""

import os
import resource
import signal
import stat
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from natstim.common.files import writing
from natstim.common.scratch import clear_abandoned
from natstim.control.export.output import writing_folder
from natstim.errors import StorageError

WRITER = """
import sys
from pathlib import Path
from natstim.common.files import writing
from natstim.common.signals import install_signal_handlers

install_signal_handlers()
with writing(Path(sys.argv[1])) as scratch:
    scratch.write_text("answers")
    print(flush=True)
    sys.stdin.read()
"""


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def write(path, **options):
    with writing(path, **options) as scratch:
        scratch.write_text("new")
        scratch.chmod(0o644)


@contextmanager
def half_written(path):
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline()
        assert [mode(folder) for folder in path.parent.iterdir()] == [0o700]
        yield process


@pytest.mark.parametrize(
    ("private", "before", "after"),
    [(True, None, 0o600), (True, 0o644, 0o600), (False, None, 0o644), (False, 0o600, 0o600)],
)
def test_files_are_private_and_replacing_one_never_widens_its_mode(
    tmp_path, private, before, after
):
    if before:
        (tmp_path / "file").touch(before)
    write(tmp_path / "file", private=private)
    assert [mode(path) for path in tmp_path.iterdir()] == [after]


def test_an_exported_folder_is_private_throughout(tmp_path):
    for _ in range(2):
        with writing_folder(tmp_path / "bids", overwrite=True) as root:
            (root / "sub-1").mkdir()
            (root / "sub-1/events.tsv").touch()
    modes = {(path.is_dir(), mode(path)) for path in tmp_path.rglob("*")}
    assert modes == {(True, 0o700), (False, 0o600)}
    assert [path.name for path in tmp_path.iterdir()] == ["bids"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_nothing_behind(tmp_path, number):
    with half_written(tmp_path / "trials.csv") as process:
        process.send_signal(number)
        assert process.wait() == -number
    assert list(tmp_path.iterdir()) == []


def test_what_a_kill_left_is_cleared_by_the_next_write_and_not_before(tmp_path):
    with half_written(tmp_path / "trials.csv") as process:
        clear_abandoned(tmp_path)
        process.kill()
    assert len(list(tmp_path.rglob("trials.csv"))) == 1
    write(tmp_path / "report.html")
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_a_read_only_folder_is_reported_under_the_users_name():
    with tempfile.TemporaryDirectory() as name:
        write(Path(name, "first"))
        Path(name).chmod(0o555)
        user = os.geteuid()
        # Root may write anywhere.
        os.seteuid(user or 65534)
        try:
            with pytest.raises(StorageError) as raised:
                write(Path(name, "trials.csv"))
        finally:
            os.seteuid(user)
    assert str(raised.value) == f"Cannot write {name}/trials.csv: Permission denied."


def test_an_array_that_is_cut_short_is_reported_with_a_cause(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    cause = pytest.raises(StorageError, match=r"a\.npy: (No space|File too large)")
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with cause, writing(tmp_path / "a.npy") as scratch:
            np.save(scratch, np.zeros(100_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == []
