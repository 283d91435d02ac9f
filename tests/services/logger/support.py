"""Sessions with spares and tracks, and a logger on a folder of the test's choice."""

import uuid
from contextlib import closing, contextmanager

import numpy as np

from natstim.adaptive import Adaptive
from natstim.control.preparation import blank_session
from natstim.experiment.design import Design
from natstim.experiment.tasks import make_task
from natstim.launch.supervisor import free_ports
from natstim.rpc.address import Address
from natstim.rpc.logger import LoggerClient
from natstim.rpc.server import serving
from natstim.sessions.building import blank_trial
from natstim.sessions.sequencing import pack_level_changes
from natstim.sessions.textures import pack_texture
from natstim.v1.logger_pb2_grpc import add_LoggerServiceServicer_to_server
from natstim.v1.session_pb2 import Answer, Level, Track, Trial
from natstim_logger.database import Database
from natstim_logger.servicer import LoggerServicer
from tests.support.sessions import SETUP

MORPHS = (0.0625, 0.125, 0.25, 0.375, 0.5, 0.75, 1.0)
PLAIN = blank_trial(make_task(Design()), "test", {"model": "noise"})


@contextmanager
def client_of(database):
    address, servicer = Address("127.0.0.1", free_ports()), LoggerServicer(database)
    with (
        serving("logger", address, add_LoggerServiceServicer_to_server, servicer),
        LoggerClient(address) as client,
    ):
        yield client


@contextmanager
def logger_on(folder):
    with closing(Database(folder)) as database, client_of(database) as client:
        yield client


def plain_trials(count, side=8, seed=0):
    rng = np.random.default_rng(seed)
    for number in range(1, count + 1):
        trial = Trial(number=number, natural=int(rng.integers(2)))
        trial.MergeFrom(PLAIN)
        yield trial, [pack_texture(pixels) for pixels in rng.random((2, side, side))]


def morph_tracks(count, method):
    rule = Adaptive(vary="morph", method=method, levels=MORPHS).model_dump_json()
    levels = [Level(value=morph, presentation=PLAIN.presentation) for morph in MORPHS]
    return [
        Track(number=number, factors_json="{}", rule_json=rule, chance=0.5, levels=levels)
        for number in range(1, count + 1)
    ]


def morph_trials(count, tracks, side=8):
    """At each level, that share of the rows of the wrong texture is white."""
    for trial, textures in plain_trials(count, side):
        trial.ClearField("presentation")
        trial.track = 1 + trial.number % tracks
        levels = []
        for morph in MORPHS:
            pixels = np.frombuffer(textures[1 - trial.natural].pixels, "<f4").copy()
            pixels[: int(morph * pixels.size)] = 1
            levels.append(list(textures))
            levels[-1][1 - trial.natural] = pack_texture(pixels.reshape(side, side))
        trial.level_changes = pack_level_changes(levels)
        yield trial, levels[0]


def store_trials(logger, trials, tracks=(), subject="p01"):
    return logger.store_session(blank_session(subject, "noise", True, 0), trials, tracks)


def answer_next(logger, session_id, **fields):
    """Returns the trial, its textures and the new summary."""
    trial, textures = logger.next_trial(session_id)
    logger.start_attempt(attempt := uuid.uuid4().hex, session_id, trial.number, SETUP)
    return trial, textures, logger.record_answer(attempt, Answer(**fields))


def traces(folder, *words):
    """Those of `words` that any file in the folder holds."""
    contents = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    return [word for word in words if any(word in content for content in contents)]
