import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from natstim.launch.supervisor import Supervisor, free_ports

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keeps tests, and the processes they start, away from the user's data and keys."""
    os.environ["NATSTIM_HOME"] = str(tmp_path_factory.mktemp("home"))
    os.environ.pop("NATSTIM_RIG", None)


@pytest.fixture(scope="session")
def datasets():
    """The image sets that may not be redistributed; only acceptance tests use them."""
    folder = os.environ.get("NATSTIM_DATASETS")
    if not folder:
        pytest.skip("set NATSTIM_DATASETS to the folder described in docs/benchmarks.md")
    return Path(folder)


@pytest.fixture(scope="session")
def simulated_rig(private_home, tmp_path_factory):
    """The address of a simulated rig that tests share, so each uses subjects of its own."""
    with Supervisor(tmp_path_factory.mktemp("rig"), free_ports(), simulate=True) as supervisor:
        yield str(supervisor.address)
