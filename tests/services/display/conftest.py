import pytest

from natstim.rpc.logger import LoggerClient
from natstim_display.apparatus import Apparatus
from natstim_display.settings import RigSettings
from tests.support.processes import service


@pytest.fixture(scope="session")
def logger(private_home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("logger")
    with service("logger", folder) as (address, _), LoggerClient(address) as client:
        yield client


@pytest.fixture
def off_screen(tmp_path):
    """Makes a simulated apparatus in this process, with its screen open. One at a time."""
    made = []

    def make(**settings):
        if made:
            made.pop().close()
        made.append(Apparatus(RigSettings(**settings), tmp_path, simulated=True))
        made[0].start()
        return made[0]

    yield make
    for apparatus in made:
        apparatus.close()
