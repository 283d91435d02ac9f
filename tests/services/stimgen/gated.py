"""A plug-in whose fit lasts until the test lets it end, and leaves a trace of each run."""

import os
import time
from pathlib import Path

from natstim.models import MODELS, Shuffle


@MODELS.register("gatedK")
class Gated(Shuffle):
    numbers = range(1, 100)

    @classmethod
    def learn(cls, coordinates, job):
        gate = Path(__file__).with_name(f"gated{job.number}")
        gate.mkdir(exist_ok=True)
        (gate / f"{os.getpid()}.{time.time_ns()}.run").touch()
        while not (gate / "open").exists():
            job.progress("At the gate", 0.5)
            time.sleep(0.05)
        return cls()

    def _shuffle(self, coordinates, rng):
        return rng.permuted(coordinates, axis=0)
