"""Sessions put straight into a logger, with answers known beforehand."""

import json
import uuid

import numpy as np

from natstim.control.preparation import blank_session
from natstim.control.trials import OwnTrial
from natstim.v1.session_pb2 import Answer, Origin, Setup

SUBJECTS = ["007", "7", "a-b", "ab", "AB", "=1+1", "<b>", '../Zoë "李", ;']
REASON = "=pilot <i>"
BIG_SEED = 2**53 - 1
SETUP = Setup(
    rig_json=json.dumps({"refresh_hz": 59.951, "encoding": "8-bit", "vsync": True}),
    calibration_json=json.dumps({"id": "c1", "date": "2026-01-01"}),
)


def texture(trial, place):
    return np.random.default_rng([trial, place]).random((24, 24), np.float32)


def store(logger, subject, protocol="exp1-4afc", answered=4):
    """Four trials. The second is an error and has a box time; the third is shown twice."""
    session = blank_session(subject, protocol, simulated=False, seed=1)
    session.corpus = "photos"
    trials, textures = [], []
    for number in range(1, 5):
        pixels = [texture(number, at) for at in (0, 1)]
        trial, its = OwnTrial(pixels, number % 2, "ica", 3).stored(number)
        trial.sources[:] = ["natural" if at == trial.natural else "shuffle:ica" for at in (0, 1)]
        trial.origin.CopyFrom(Origin(seed=BIG_SEED, model_digest="fit", log_densities=[-1.5, -2.5]))
        trials.append(trial)
        textures.append(its)
    summary = logger.store_session(session, zip(trials, textures, strict=True))
    for trial in trials[:answered]:
        for _ in range(1 + (trial.number == 3)):
            logger.start_attempt(attempt := uuid.uuid4().hex, session.id, trial.number, SETUP)
        answer = Answer(
            response=trial.natural ^ (trial.number == 2),
            rt_ms=3850.25 + trial.number,
            box_rt_ms=3852.25 if trial.number == 2 else None,
            onset=1.8e9 + 5.5 * trial.number,
            measured_ms=3400,
        )
        logger.record_answer(attempt, answer)
    return summary


def fill(logger):
    """A session of each subject; then two more of 007, one unfinished and one set aside."""
    for subject in SUBJECTS:
        store(logger, subject)
    store(logger, "007", "exp3", answered=3)
    logger.set_aside(store(logger, "007").session.id, REASON)
