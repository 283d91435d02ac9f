"""A paired rig, with all three services on loopback."""

import json
import stat
from types import SimpleNamespace

import grpc
import pytest

from natstim.errors import ForbiddenError, UnauthenticatedError, UnavailableError
from natstim.launch.supervisor import free_ports
from natstim.rpc.certificate import CERTIFICATE_NAME
from natstim.rpc.display import DisplayClient
from natstim.rpc.keys import Pairing
from natstim.rpc.logger import LoggerClient
from natstim.rpc.stimgen import StimgenClient
from natstim.stimuli.request import Request
from natstim.v1 import display_pb2, logger_pb2, stimgen_pb2
from tests.support.processes import at_home, natstim, service

CONTRACTS = {"stimgen": stimgen_pb2, "display": display_pb2, "logger": logger_pb2}
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    home = tmp_path_factory.mktemp("paired")
    files = {name: home / f"{name}.json" for name in ("control", "lab")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NATSTIM_HOME", str(home))
        natstim("pair", "--out", files["control"])
        natstim("pair", "--name", "lab", "--stimgen-only", "--out", files["lab"])
        with (
            service("stimgen", home / "stimgen") as (stimgen, _),
            service("logger", home / "logger") as (logger, _),
            service("display", home / "display", "--simulate", f"--logger={logger}") as (
                display,
                _,
            ),
        ):
            patch.undo()
            yield SimpleNamespace(
                home=home, stimgen=stimgen, display=display, logger=logger, **files
            )


@pytest.fixture
def elsewhere(rig, tmp_path, monkeypatch):
    """This test runs as another machine, with no keys yet."""
    monkeypatch.setenv("NATSTIM_HOME", str(tmp_path / "elsewhere"))


def code_of(rig, name, method, token):
    credentials = grpc.ssl_channel_credentials(Pairing.read(rig.control).certificate.encode())
    options = [("grpc.ssl_target_name_override", CERTIFICATE_NAME), ("grpc.enable_http_proxy", 0)]
    metadata = [("authorization", f"Bearer {token}")] if token is not None else []
    with grpc.secure_channel(getattr(rig, name), credentials, options) as channel:
        try:
            next(channel.stream_stream(method)(iter([b""]), timeout=30, metadata=metadata))
        except grpc.RpcError as error:
            return error.code()
    return grpc.StatusCode.OK


@pytest.mark.parametrize("name", CONTRACTS)
def test_every_rpc_refuses_a_missing_wrong_or_lesser_token(rig, name):
    (contract,) = CONTRACTS[name].DESCRIPTOR.services_by_name.values()
    methods = [f"/{contract.full_name}/{method.name}" for method in contract.methods]
    assert len(methods) >= 6
    lab = Pairing.read(rig.lab).token
    for method in (*methods, REFLECTION):
        for token in (None, "", "0" * 64, "../own"):
            assert code_of(rig, name, method, token) == grpc.StatusCode.UNAUTHENTICATED, method
        if name != "stimgen":
            assert code_of(rig, name, method, lab) == grpc.StatusCode.PERMISSION_DENIED, method
    assert code_of(rig, name, REFLECTION, Pairing.read(rig.control).token) == grpc.StatusCode.OK
    assert code_of(rig, name, "/grpc.health.v1.Health/Check", None) == grpc.StatusCode.OK


def test_a_control_pc_gets_in_only_once_it_has_the_file(rig, elsewhere):
    with pytest.raises(UnavailableError, match="natstim pair"):
        LoggerClient(rig.logger).sessions()
    natstim("pair", rig.control)
    assert LoggerClient(rig.logger).sessions() == []
    assert DisplayClient(rig.display).status().simulated


def test_another_lab_gets_stimgen_only_until_it_is_revoked(rig, elsewhere, tmp_path):
    on_rig = at_home(rig.home)
    natstim("pair", "--name", "guest", "--stimgen-only", cwd=tmp_path, env=on_rig)
    natstim("pair", tmp_path / "guest.pairing.json")
    stimgen = StimgenClient(rig.stimgen)
    assert stimgen.corpora()[0].builtin
    with pytest.raises(ForbiddenError, match="stimgen only"):
        LoggerClient(rig.logger).sessions()
    assert "guest" in natstim("tokens", env=on_rig).stdout
    natstim("tokens", "--revoke", "guest", env=on_rig)
    with pytest.raises(UnauthenticatedError, match="revoked"):
        stimgen.corpora()


def test_revoking_ends_a_stream_that_is_open(rig, elsewhere, tmp_path):
    natstim("pair", "--name", "streamer", cwd=tmp_path, env=at_home(rig.home))
    Pairing.read(tmp_path / "streamer.pairing.json").install()
    stream = StimgenClient(rig.stimgen).generate_many(Request("gps", 8, n) for n in range(9000))
    next(stream)
    natstim("tokens", "--revoke", "streamer", env=at_home(rig.home))
    with pytest.raises(UnauthenticatedError):
        sum(1 for _ in stream)


def test_a_rig_with_another_certificate_is_not_trusted_and_the_right_one_is_found(
    rig, elsewhere, tmp_path
):
    natstim("pair", "--out", tmp_path / "other.json", env=at_home(tmp_path / "other rig"))
    Pairing.read(tmp_path / "other.json").install()
    with pytest.raises(UnavailableError, match="does not match this machine's keys"):
        LoggerClient(rig.logger).sessions()
    Pairing.read(rig.control).install()
    assert LoggerClient(rig.logger).sessions() == []


def test_secrets_are_private_and_the_rig_keeps_no_token_of_others(rig):
    kept = [path for path in (rig.home / "config").rglob("*") if path.is_file()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in (*kept, rig.control)} == {0o600}
    token = json.loads(rig.control.read_text())["token"]
    assert not any(token in path.read_text() + path.name for path in kept)


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', "hello"])
def test_a_file_that_is_no_pairing_is_refused(tmp_path, text):
    (path := tmp_path / "x.json").write_text(text)
    assert "not a pairing file" in natstim("pair", path, expect=2).stderr


def test_with_no_keys_a_service_refuses_to_leave_loopback(tmp_path):
    listen = f"0.0.0.0:{free_ports()}"
    done = natstim("serve", "logger", "--listen", listen, "--data", tmp_path, expect=2)
    assert "loopback only" in done.stderr
    assert "natstim pair" in done.stderr
