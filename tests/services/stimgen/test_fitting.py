"""Fits as callers see them: once, in a child, cancellable, and in nobody's way."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import grpc
import psutil
import pytest

from natstim import StimgenClient
from natstim.errors import StateError, UnavailableError
from natstim.rpc.interceptor import CALLS_PER_TOKEN
from natstim.rpc.wire import error_kind
from natstim.v1 import stimgen_pb2 as pb
from natstim.v1.stimgen_pb2_grpc import StimgenServiceStub
from natstim_stimgen.workers import MAX_WAITING, SMALL_AT_ONCE
from tests.stimuli.plugins import install
from tests.support.processes import eventually, service


class Lab:
    def __init__(self, folder):
        self.folder = folder
        module = Path(__file__).with_name("gated.py")
        self.environment = install(module, {"natstim.models": {"gated": "gated"}}, folder)

    @contextmanager
    def server(self):
        with (
            service("stimgen", self.folder / "cache", env=self.environment) as (address, process),
            StimgenClient(address) as client,
        ):
            yield client, process

    def runs(self, model):
        return [int(path.name.split(".")[0]) for path in self.folder.glob(f"{model}/*.run")]

    def fitter(self, model):
        return psutil.Process(eventually(lambda: self.runs(model))[0])

    def open(self, model):
        (self.folder / model / "open").touch()


def is_over(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def start_fit(client, model):
    """The call, once the server has taken it on."""
    return with_first_reply(client.stub.Fit(pb.FitRequest(model=model, patch_size=2)))


def with_first_reply(call):
    try:
        next(call)
    except grpc.RpcError as error:
        raise error_kind(error.code())(error.details()) from None
    return call


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("lab"))


@pytest.fixture(scope="module")
def shared(lab):
    with lab.server() as client_and_process:
        yield client_and_process


@pytest.fixture
def client(shared):
    return shared[0]


def test_twenty_callers_cause_one_fit_in_a_low_priority_child(lab, shared):
    client, server = shared
    calls = [start_fit(client, "gated1") for _ in range(19)]
    generating = client.stub.Generate.future(pb.GenerateRequest(model="gated1", patch_size=2))
    fitter = lab.fitter("gated1")
    assert fitter.ppid() == server.pid
    assert fitter.nice() == min(psutil.Process(server.pid).nice() + 10, 19)
    assert any((reply.stage, reply.fraction) == ("At the gate", 0.5) for reply in calls[0])
    lab.open("gated1")
    digests = {list(call)[-1].fit.digest for call in calls}
    assert digests == {generating.result().stimulus.model_digest}
    assert len(lab.runs("gated1")) == 1


def test_a_long_fit_blocks_neither_stimuli_nor_other_fits(lab, client):
    call = start_fit(client, "gated2")
    lab.fitter("gated2")
    assert client.generate("gps", 2, 0).textures.shape == (2, 16, 16)
    assert not call.done()
    call.cancel()


def test_a_fit_is_cancelled_when_its_last_caller_leaves_and_can_be_asked_for_again(lab, client):
    call = start_fit(client, "gated3")
    fitter = lab.fitter("gated3")
    call.cancel()
    eventually(lambda: is_over(fitter))
    assert "gated3" not in [model.name for model in client.models()]
    lab.open("gated3")
    assert client.fit("gated3", 2).digest
    assert len(lab.runs("gated3")) == 2


def test_a_fit_goes_on_while_one_of_its_callers_stays(lab, client):
    calls = [eventually(lambda: [start_fit(client, "gated10")])[0] for _ in range(MAX_WAITING)]
    lab.fitter("gated10")
    calls.pop().cancel()
    # Its place is free only once the server has seen it leave.
    calls.append(eventually(lambda: [start_fit(client, "gated10")])[0])
    lab.open("gated10")
    assert all(list(call)[-1].fit.digest for call in calls)
    assert len(lab.runs("gated10")) == 1


def test_a_guests_load_neither_fails_nor_blocks_the_owner(lab, client):
    with grpc.insecure_channel(str(client.address), [("grpc.enable_http_proxy", 0)]) as channel:
        guest = SimpleNamespace(stub=StimgenServiceStub(channel))
        models = [f"gated{20 + number}" for number in range(SMALL_AT_ONCE + 1)]
        calls = [start_fit(guest, model) for model in models[:-1]]
        for model in models[:-1]:
            lab.fitter(model)
        calls += [start_fit(guest, models[-1]) for _ in range(MAX_WAITING - len(calls))]
        with pytest.raises(UnavailableError, match="places to wait"):
            start_fit(guest, "gated30")

        (lab.folder / models[-1]).mkdir()
        lab.open(models[-1])
        # The guest's call for this fit is queued behind three that never end.
        assert client.fit(models[-1], 2).digest
        for call in calls:
            call.cancel()


def test_a_guests_unread_streams_leave_the_owner_its_calls(client):
    def unread_stream():
        request = pb.GenerateRequest(model="natural", patch_size=8)
        call = guest.GenerateMany(pb.GenerateManyRequest(requests=[request], count=1400))
        return [with_first_reply(call)]

    client.generate("natural", 8, 0)
    options = [("grpc.enable_http_proxy", 0), ("grpc.http2.bdp_probe", 0)]
    with grpc.insecure_channel(str(client.address), options) as channel:
        guest = StimgenServiceStub(channel)
        calls = [eventually(unread_stream) for _ in range(CALLS_PER_TOKEN)]
        with pytest.raises(UnavailableError, match=f"{len(calls)} of {len(calls)} calls"):
            unread_stream()
        with StimgenClient(client.address) as owner:
            assert owner.generate("gps", 2, 3).seed == 3


def test_cancelling_generate_cancels_its_fit(lab, client):
    call = client.stub.Generate.future(pb.GenerateRequest(model="gated4", patch_size=2))
    fitter = lab.fitter("gated4")
    call.cancel()
    eventually(lambda: is_over(fitter))


def test_a_killed_fit_is_reported_and_the_service_goes_on(lab, client):
    with ThreadPoolExecutor() as threads:
        fitting = threads.submit(client.fit, "gated5", 2)
        lab.fitter("gated5").kill()
        with pytest.raises(StateError, match="fit of gated5 at 2×2 died"):
            fitting.result()
    lab.open("gated5")
    assert client.fit("gated5", 2).digest


def test_too_many_waiting_callers_are_refused_and_others_still_served(client):
    client.generate("gps", 2, 0)
    calls = [eventually(lambda: [start_fit(client, "gated6")])[0] for _ in range(MAX_WAITING)]
    with pytest.raises(UnavailableError, match=f"{MAX_WAITING} of {MAX_WAITING} places"):
        client.fit("gated7", 2)
    assert client.generate("gps", 2, 1).seed == 1
    for call in calls:
        call.cancel()
    eventually(lambda: client.fit("ips", 2))


def test_copies_share_a_cache_and_a_fit_ends_with_its_server(lab, client):
    with lab.server() as (other, server):
        calls = [start_fit(each, "gated8") for each in (client, other)]
        lab.fitter("gated8")
        for call in calls:
            assert any("gate" in r.stage.split() or "elsewhere" in r.stage for r in call)
        lab.open("gated8")
        assert len({list(call)[-1].fit.digest for call in calls}) == 1
        assert len(lab.runs("gated8")) == 1

        orphaned = start_fit(other, "gated9")
        fitter = lab.fitter("gated9")
        server.kill()
        eventually(lambda: is_over(fitter))
        orphaned.cancel()


@pytest.mark.acceptance
def test_a_frozen_server_fails_a_call_that_has_a_long_deadline(lab):
    with lab.server() as (client, server):
        client.generate("gps", 2, 0)
        os.kill(server.pid, signal.SIGSTOP)
        started = time.monotonic()
        try:
            with pytest.raises(UnavailableError, match=f"stimgen service at {client.address}"):
                client.generate("gps", 2, 1)
        finally:
            os.kill(server.pid, signal.SIGCONT)
        assert time.monotonic() - started < 30
