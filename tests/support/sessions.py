"""Small sessions for tests of the logger and the control side."""

import uuid

import numpy as np

from natstim.control.preparation import blank_session
from natstim.control.trials import OwnTrial
from natstim.v1.session_pb2 import Answer, Setup

SETUP = Setup(rig_json='{"refresh_hz": 100}')


def noise_trials(count, seed=0, side=8):
    rng = np.random.default_rng(seed)
    return [OwnTrial(rng.random((2, side, side)), int(rng.integers(2))) for _ in range(count)]


def store(logger, subject="p01", count=3, seed=0, side=8):
    session = blank_session(subject, "noise", simulated=True, seed=seed)
    trials = noise_trials(count, seed, side)
    logger.store_session(session, [each.stored(n) for n, each in enumerate(trials, 1)])
    return session


def start(logger, session, trial):
    attempt = uuid.uuid4().hex
    logger.start_attempt(attempt, session.id, trial, SETUP)
    return attempt


def answer(logger, session, trial, response=0):
    logger.record_answer(start(logger, session, trial), Answer(response=response, rt_ms=450))


def write_protocol(path, trials=4, extra=""):
    """One cheap model at one size, with no training."""
    path.write_text(
        f'models = ["l2"]\npatch_sizes = [3]\ntrials_per_cell = {trials}\n{extra}\n'
        "[training]\ntrials_per_model = 0\n"
    )
    return path
