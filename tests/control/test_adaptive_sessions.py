"""Adaptive sessions on a rig: across kills, and on its disk."""

import json
import random
import signal
import threading
import time
import uuid
from contextlib import closing, suppress

import pytest

from natstim.errors import UnavailableError
from natstim.v1.session_pb2 import Answer
from tests.control.forked_rig import ForkedRig
from tests.released import DATABASE
from tests.support.processes import eventually
from tests.support.sessions import SETUP

ADAPTIVE = """
models = ["l2", "rnd"]
patch_sizes = [3]
[training]
trials_per_model = 0
[adaptive]
vary = "morph"
method = "{method}"
levels = [0.0625, 0.125, 0.25, 0.375, 0.5, 0.75, 1.0]
trials = 40
"""


def answer_all(logger, session_id):
    """As an observer who errs more at low morphs, and always alike. Yields after each try."""
    while upcoming := eventually(lambda: [logger.next_trial(session_id)])[0]:
        trial = upcoming[0]
        morph = json.loads(trial.factors_json)["morph"]
        is_wrong = random.Random(trial.number).random() > 0.5 + morph
        with suppress(UnavailableError):
            logger.start_attempt(attempt := uuid.uuid4().hex, session_id, trial.number, SETUP)
            logger.record_answer(attempt, Answer(response=trial.natural ^ is_wrong))
        yield


def shown(logger, session_id):
    records = eventually(lambda: list(logger.trials(session_id)))
    return [(each.trial.factors_json, list(each.trial.texture_digests)) for each in records]


@pytest.fixture(scope="module")
def quiet_rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quiet")
    with closing(ForkedRig(folder, folder / "logger", None)) as rig:
        rig.revive("stimgen", "display", "logger")
        yield rig


@pytest.mark.parametrize("method", ["quest+", "staircase"])
def test_an_adaptive_session_killed_at_random_shows_the_same_levels(quiet_rig, tmp_path, method):
    rig, logger, rng = quiet_rig, quiet_rig.clients.logger, random.Random(1)
    (protocol := tmp_path / "tracks.toml").write_text(ADAPTIVE.format(method=method))
    calm, killed = (rig.clients.prepare(protocol, who, seed=1).session.id for who in "ab")
    list(answer_all(logger, calm))

    def kill_soon():
        time.sleep(rng.uniform(0, 0.01))
        rig.end("logger")
        rig.revive("logger")

    killer, kills = threading.Thread(), 0
    for _ in answer_all(logger, killed):
        if rng.random() < 0.15:
            if killer.is_alive():
                killer.join()
            (killer := threading.Thread(target=kill_soon)).start()
            kills += 1
    killer.join()
    assert kills >= 5
    assert shown(logger, killed) == shown(logger, calm)
    assert len({factors for factors, _ in shown(logger, calm)}) > 4
    assert logger.session(killed).tracks == logger.session(calm).tracks


@pytest.mark.acceptance
def test_an_adaptive_session_takes_at_most_three_times_the_room_of_a_fixed_one(quiet_rig, tmp_path):
    rig, adaptive = quiet_rig, ADAPTIVE.format(method="quest+").replace("[3]", "[5]")
    fixed = f"trials_per_cell = 40\n{adaptive[: adaptive.index('[adaptive]')]}[vary]\nmorph = [0.5]"

    def size():
        # A logger that stops moves its write-ahead log into the file.
        rig.end("logger", signal.SIGTERM)
        rig.revive("logger")
        eventually(rig.clients.logger.storage)
        return (rig.logger_folder / DATABASE.name).stat().st_size

    sizes = [size()]
    for seed, text in enumerate((fixed, adaptive), 2):
        (protocol := tmp_path / f"{seed}.toml").write_text(text)
        session = rig.clients.prepare(protocol, "c", seed=seed).session
        assert len(list(answer_all(rig.clients.logger, session.id))) == 80
        sizes.append(size())
    ratio = (sizes[2] - sizes[1]) / (sizes[1] - sizes[0])
    print(f"adaptive to fixed: {ratio:.2f}")
    assert ratio <= 3
