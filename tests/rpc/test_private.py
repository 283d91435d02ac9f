"""An unpaired rig is its account's own, and keys may be lost, damaged or changed."""

import shutil
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health, health_pb2_grpc

from natstim.common.folders import local_keys_folder
from natstim.control.rig import Rig
from natstim.errors import NatstimError, StorageError, UnauthenticatedError, UnavailableError
from natstim.launch.supervisor import Supervisor, free_ports
from natstim.rpc.address import SERVICES, Address
from natstim.rpc.callers import caller
from natstim.rpc.certificate import self_signed
from natstim.rpc.client import Client
from natstim.rpc.keys import Pairing, RigKeys
from natstim.rpc.local_keys import LocalKeys
from natstim.rpc.server import serving
from tests.rpc.stranger import as_stranger
from tests.support.processes import eventually


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("NATSTIM_HOME", str(tmp_path))


@pytest.fixture
def address():
    return Address("127.0.0.1", free_ports())


def add_who(answer, server):
    handlers = {"Who": grpc.unary_unary_rpc_method_handler(answer)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Test", handlers)])


def naming_callers(service, address):
    return serving(service, address, add_who, lambda *_: caller().name.encode())


class WhoClient(Client):
    stub_type = staticmethod(lambda channel: channel.unary_unary("/Test/Who"))

    def __init__(self, service, address):
        self.service = service
        super().__init__(address)

    def who(self):
        return self.call(self.stub, b"").decode()


@contextmanager
def squatter(address, tls):
    """Another program on the port. Gives the headers that it has been sent."""
    heard = []

    class Listener(grpc.ServerInterceptor):
        def intercept_service(self, continuation, details):
            heard.extend(value for _, value in details.invocation_metadata)
            return continuation(details)

    server = grpc.server(ThreadPoolExecutor(2), interceptors=[Listener()])
    health_pb2_grpc.add_HealthServicer_to_server(health.HealthServicer(), server)
    add_who(lambda *_: b"squatter", server)
    if tls:
        identity = tuple(part.encode() for part in self_signed())
        server.add_secure_port(str(address), grpc.ssl_server_credentials([identity]))
    else:
        server.add_insecure_port(str(address))
    server.start()
    try:
        yield heard
    finally:
        server.stop(0).wait()


@pytest.mark.acceptance
def test_another_account_reaches_stimgen_and_nothing_else(monkeypatch):
    # pytest's own folders are closed to others, which would hide any fault.
    with tempfile.TemporaryDirectory() as name:
        (home := Path(name)).chmod(0o755)
        monkeypatch.setenv("NATSTIM_HOME", name)
        (home / "elsewhere/logger").mkdir(parents=True)
        with Supervisor(home / "elsewhere", free_ports(), simulate=True) as rig:
            assert not any(Rig(str(rig.address)).health().values())
            assert Rig(str(rig.address)).logger.sessions() == []
            outcomes = as_stranger(str(rig.address), home / "elsewhere/logger")
        assert outcomes.pop("stimgen") == "allowed"
        assert "allowed" not in outcomes.values()
        assert "only the account that runs it" in outcomes["logger"]
        kept = [path for path in home.rglob("*") if "stimgen" not in path.parts]
        assert [path for path in kept if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_the_certificate_alone_opens_nothing(address, tmp_path, monkeypatch):
    with naming_callers("logger", address):
        assert WhoClient("logger", address).who() == "this-rig"
        certificate = LocalKeys().pairing().certificate
        monkeypatch.setenv("NATSTIM_HOME", str(tmp_path / "stranger"))
        with pytest.raises(UnavailableError, match="only the account that runs it"):
            WhoClient("logger", address).who()
        Pairing(certificate, "0" * 64).install()
        with pytest.raises(UnauthenticatedError):
            WhoClient("logger", address).who()


@pytest.mark.parametrize("tls", [False, True])
def test_a_program_that_takes_over_the_loggers_port_is_sent_nothing(address, tls):
    connected = WhoClient("logger", address)
    with naming_callers("logger", address):
        connected.who()
    with squatter(address, tls) as heard:
        for client in (connected, connected, WhoClient("logger", address)):
            with pytest.raises(UnavailableError):
                client.who()
    assert heard == []


def test_open_stimgen_knows_its_owner_by_a_word_that_dies_with_it(address, tmp_path, monkeypatch):
    token = LocalKeys().identity()[1].token
    owner = WhoClient("stimgen", address)
    with naming_callers("stimgen", address):
        assert owner.who() == "this-rig"
        mark = LocalKeys().owner_mark(address.port)
    with squatter(address, tls=False) as heard:
        assert eventually(owner.who) == "squatter"
    assert not any(token in value or mark in value for value in heard)
    with naming_callers("stimgen", address):
        assert eventually(owner.who) == "this-rig"
        monkeypatch.setenv("NATSTIM_HOME", str(tmp_path / "stranger"))
        assert WhoClient("stimgen", address).who() == "callers with no token"


def test_a_service_knows_a_tokens_name(address, tmp_path, monkeypatch):
    RigKeys().issue("laptop", SERVICES, tmp_path / "laptop.json", False)
    with naming_callers("logger", address):
        monkeypatch.setenv("NATSTIM_HOME", str(tmp_path / "laptop"))
        Pairing.read(tmp_path / "laptop.json").install()
        assert WhoClient("logger", address).who() == "laptop"


def test_the_owner_stays_in_while_keys_are_made_and_deleted(address, tmp_path):
    changes = [
        lambda: RigKeys().issue("laptop", SERVICES, tmp_path / "laptop.json", False),
        lambda: shutil.rmtree(RigKeys().folder),
        lambda: shutil.rmtree(local_keys_folder()),
        lambda: (local_keys_folder() / "keys.json").write_text("{"),
    ]
    clients = []
    with naming_callers("logger", address):
        for change in changes:
            clients.append(WhoClient("logger", address))
            eventually(clients[-1].who)
            change()
            assert {client.who() for client in clients} == {"this-rig"}
    with naming_callers("logger", address):
        assert {eventually(client.who) for client in clients} == {"this-rig"}


def test_an_empty_token_record_opens_nothing_and_blocks_no_revoking(tmp_path):
    keys = RigKeys()
    for name in ("first", "second"):
        keys.issue(name, SERVICES, tmp_path / name, False)
    (record,) = (path for path in keys.folder.glob("tokens/*") if "first" in path.read_text())
    record.write_text("")
    assert keys.grant_for(Pairing.read(tmp_path / "first").token) is None
    keys.revoke("second")
    (damaged,) = keys.holders().keys() - {"this-rig"}
    keys.revoke(damaged)
    assert list(keys.holders()) == ["this-rig"]


@pytest.mark.parametrize("name", ["private.pem", "own.json"])
def test_a_truncated_key_is_named(address, tmp_path, name):
    RigKeys().issue("laptop", SERVICES, tmp_path / "laptop.json", False)
    path = RigKeys().folder / name
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(StorageError, match=f"{name} is damaged"), naming_callers("logger", address):
        pass
    with pytest.raises(NatstimError, match=f"{name} is damaged"):
        RigKeys().issue("another", SERVICES, tmp_path / "another.json", False)
