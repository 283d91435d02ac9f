import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from natstim.control.preparation import subject_id
from natstim.control.rig import Rig
from natstim.errors import StateError, StorageError, UnavailableError
from natstim.launch.supervisor import Supervisor, free_ports
from natstim.v1.display_pb2 import Status
from tests.support.sessions import write_protocol


def test_builtin_corpus_serves_a_real_session_only_on_request(simulated_rig, tmp_path, monkeypatch):
    protocol = write_protocol(tmp_path / "real.toml")
    with Rig(simulated_rig) as rig:
        monkeypatch.setattr(rig.display, "status", lambda: Status(simulated=False))
        with pytest.raises(StateError, match="--corpus builtin"):
            rig.prepare(protocol, "person 1")
        assert rig.prepare(protocol, "person 1", corpus="builtin").session.corpus == "builtin"
        assert rig.prepare(protocol, "person 2", demo=True).session.corpus == "builtin"


def test_a_name_is_one_subject_however_its_accents_were_typed():
    assert subject_id("Zoe\u0308 ") == subject_id("Zo\u00eb")


@pytest.mark.parametrize(
    "pasted", ["p\u200b 01", "\ufeffp 01", "p\u00a001", "p 01\u2060", "p\xad 01"]
)
def test_an_id_with_unseen_characters_is_the_subject_that_it_looks_like(pasted):
    assert subject_id(pasted) == "p 01"


def test_a_session_too_large_for_the_disk_is_refused_before_any_fit(
    simulated_rig, tmp_path, monkeypatch
):
    (protocol := tmp_path / "large.toml").write_text(
        'models = ["mec16"]\npatch_sizes = [16]\ntrials_per_cell = 5000\n'
    )
    with Rig(simulated_rig) as rig:
        storage = rig.logger.storage()
        storage.free_bytes = 200 * 2**20
        monkeypatch.setattr(rig.logger, "storage", lambda: storage)
        stages = []
        with pytest.raises(StorageError, match=r"takes 630 MiB.*which has 200\."):
            rig.prepare(protocol, "large", progress=lambda stage, _: stages.append(stage))
        assert (stages, rig.logger.sessions("large")) == ([], [])


def test_two_callers_who_ask_at_once_get_one_session(simulated_rig, tmp_path):
    protocol = write_protocol(tmp_path / "once.toml")
    making, second_waits = threading.Event(), threading.Event()

    def hold(stage, fraction):
        making.set()
        assert second_waits.wait(60)

    with Rig(simulated_rig) as one, Rig(simulated_rig) as other, ThreadPoolExecutor() as threads:
        first = threads.submit(one.prepare, protocol, "once", progress=hold)
        assert making.wait(60)
        reserved = other.display.reserved
        other.display.reserved = lambda *names: (second_waits.set(), reserved(*names))[1]
        second = threads.submit(other.prepare, protocol, "once")
        assert first.result().session.id == second.result().session.id
        assert len(one.logger.sessions("once")) == 1


@pytest.mark.acceptance
def test_a_frozen_stimgen_is_named_and_leaves_no_half_made_session(tmp_path):
    protocol = write_protocol(tmp_path / "long.toml", trials=9000)
    with Supervisor(tmp_path, free_ports(), simulate=True) as children:
        stimgen, rig = children.children["stimgen"], Rig(str(children.address))

        def freeze_midway(stage, fraction):
            if stage == "Making the stimuli":
                stimgen.send_signal(signal.SIGSTOP)

        try:
            with pytest.raises(UnavailableError, match=f"stimgen service at {children.address}"):
                rig.prepare(protocol, "p01", progress=freeze_midway)
        finally:
            stimgen.send_signal(signal.SIGCONT)
        assert (rig.logger.sessions(), rig.logger.verify().textures) == ([], 0)
