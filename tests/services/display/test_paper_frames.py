"""The paper's protocols show the very frames that the first release showed."""

import hashlib

import numpy as np
import pytest

from natstim.control.trials import OwnTrial
from natstim.experiment.protocol import load_protocol
from natstim.v1.session_pb2 import Session
from natstim_display.rig_file import load_rig
from tests.services.display.support import run_here, watch_flips

RELEASED = {
    "exp1": (1692, "a152d48bafe930455f8c7ee2c71b79c8"),
    "exp1-4afc": (2187, "56ccdf75ccbaa63316d2ecaed91efb80"),
    "exp3": (711, "d73b50173ee0429feccff5d2e3d6e9df"),
}
"""Recorded with release 0.1.0 by these same steps: how many frames had textures, and their digest.

They take in the ramps, the observer's answers and delays, and the framed repeats.
"""


@pytest.mark.parametrize("name", RELEASED)
def test_the_same_textures_and_seed_give_the_same_frames(name, off_screen, logger):
    protocol, rng, trials = load_protocol(name), np.random.default_rng(0), []
    for number, size in enumerate([*protocol.patch_sizes] * 2, 1):
        textures = rng.random((protocol.alternatives, 8 * size, 8 * size), np.float32)
        natural = int(rng.integers(protocol.alternatives))
        settings = {"patch_size": size, "timing": protocol.timing, "layout": protocol.layout}
        trials.append(OwnTrial(list(textures), natural, **settings).stored(number))
    session = Session(id=f"frames of {name}", subject="s1", protocol=name, simulated=True, seed=1)
    logger.store_session(session, trials)

    rig = load_rig(None, simulate=True).model_dump(exclude_unset=True)
    apparatus, digests = off_screen(**rig, resolution=(640, 512)), {}

    def digest(screen):
        if not any(quad.slot == 0 for quad in screen.scene.quads):
            digests.clear()
            return None
        if screen.scene not in digests:
            pixels = screen.read(screen.geometry.whole).astype(np.uint8)
            digests[screen.scene] = hashlib.sha256(pixels.tobytes()).digest()
        return digests[screen.scene]

    frames = watch_flips(apparatus, digest)
    run_here(apparatus, logger, session.id)
    frames = list(filter(None, frames))
    assert (len(frames), hashlib.sha256(b"".join(frames)).hexdigest()[:32]) == RELEASED[name]
    pauses = {record.answer.steps[0].frames for record in logger.trials(session.id)}
    assert pauses == {round(0.06 * protocol.timing.pause_ms)}
