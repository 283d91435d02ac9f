from contextlib import closing

import pytest

from natstim_logger.database import Database
from tests.services.logger.support import client_of


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "logger")) as database:
        yield database


@pytest.fixture
def logger(database):
    with client_of(database) as client:
        yield client
