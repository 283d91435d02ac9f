import subprocess
import sys

import pytest

HEAVY = {"scipy", "pandas", "matplotlib", "pyglet"}


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import natstim.cli.main", HEAVY | {"numpy", "grpc", "pydantic"}),
        ("import natstim; natstim.StimgenClient; natstim.Rig", HEAVY),
    ],
)
def test_help_and_the_clients_load_nothing_heavy(code, unwanted):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "natstim" in loaded
    assert unwanted.isdisjoint(loaded)
