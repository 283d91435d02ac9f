import os
import signal
import socket

import pytest

from natstim.control.rig import Rig
from natstim.errors import InputError, UnavailableError
from natstim.launch.supervisor import free_ports
from natstim.rpc.address import Address
from natstim.rpc.display import DisplayClient
from natstim.rpc.logger import LoggerClient
from natstim.v1.logger_pb2 import GetStorageRequest
from tests.support.processes import freeze, natstim, service
from tests.support.sessions import store


@pytest.fixture(scope="module")
def logger(tmp_path_factory):
    with service("logger", tmp_path_factory.mktemp("logger")) as running:
        yield running


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        ("rig.lab", "rig.lab:50051"),
        (" rig-2:6000 ", "rig-2:6000"),
        ("[::1]", "[::1]:50051"),
        ("[::1]:7", "[::1]:7"),
    ],
)
def test_addresses(text, parsed):
    assert str(Address.parse(text)) == parsed


@pytest.mark.parametrize("text", ["http://rig", "rig:port", "rig:70000", "unix:/tmp/x", "a b"])
def test_what_is_no_address_is_refused(text):
    with pytest.raises(InputError):
        Address.parse(text)


def test_a_second_server_on_a_busy_port_exits_and_the_first_serves_on(logger, tmp_path):
    address, _ = logger
    done = natstim("serve", "logger", "--listen", address, "--data", tmp_path, expect=1)
    assert f"port {Address.parse(address).port} is in use" in done.stderr
    assert LoggerClient(address).sessions() == []


def test_a_proxy_variable_captures_no_call(logger):
    port = Address.parse(logger[0]).port
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.setblocking(False)
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        names = ("http_proxy", "https_proxy", "grpc_proxy")
        environment = os.environ | dict.fromkeys(names, url) | {"no_proxy": "", "no_grpc_proxy": ""}
        natstim("sessions", "--rig", f"localhost:{port - 2}", env=environment)
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_a_frozen_service_fails_at_the_deadline_by_name_and_address(logger):
    address, process = logger
    client = LoggerClient(address)
    client.check_health()
    freeze(process)
    try:
        with pytest.raises(UnavailableError, match=f"logger service at {address} did not reply"):
            client.call(client.stub.GetStorage, GetStorageRequest(), deadline=0.2)
    finally:
        process.send_signal(signal.SIGCONT)
    assert client.sessions() == []


def test_a_client_outlives_its_service(tmp_path):
    port = free_ports()
    client = LoggerClient(f"127.0.0.1:{port}")
    for _ in range(2):
        with pytest.raises(UnavailableError, match=f"logger service at 127.0.0.1:{port}"):
            client.sessions()
        with service("logger", tmp_path, port=port):
            assert client.sessions() == []


def test_a_subject_can_be_erased_while_the_display_is_down(logger):
    store(LoggerClient(logger[0]), "withdrawn")
    assert Rig(f"127.0.0.1:{Address.parse(logger[0]).port - 2}").erase_subject("withdrawn") == 1


def test_the_wrong_service_at_an_address_is_named_as_such(logger):
    with pytest.raises(InputError, match="is not the display service"):
        DisplayClient(logger[0]).status()
