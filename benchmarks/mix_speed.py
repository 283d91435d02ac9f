"""The waits for a soft mixture, against the first release ($NATSTIM_RELEASED), from an empty cache.

    python -m benchmarks.mix_speed [--seeds N] [--protocol mix]

By default this times `natstim fit mix64 --patch-size 8` on the built-in corpus, at two seeds.
`--protocol mix` instead times that protocol's first start on a simulated rig, which takes minutes.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

from benchmarks.common import ROOT, print_table, released, running, timed
from natstim.launch.supervisor import free_ports

TREES = released(), ROOT
PYTHON = [sys.executable, "-P"]
HEALTHY = "import natstim, sys; sys.exit(any(natstim.Rig(sys.argv[1]).health().values()))"
PREPARE = (
    "import natstim, sys; natstim.Rig(sys.argv[1]).prepare(sys.argv[2], 'a', 0, corpus='builtin')"
)


@contextmanager
def installation(tree):
    """The environment in which that tree's natstim runs with an empty home."""
    with tempfile.TemporaryDirectory() as home:
        yield os.environ | running(tree) | {"NATSTIM_HOME": home, "COLUMNS": "200"}


def run(environment, *words, check=True):
    return subprocess.run(
        [*PYTHON, *map(str, words)], env=environment, check=check, capture_output=True, text=True
    )


def fitted_nats(environment, model, *options):
    """The held-out nats per patch that `natstim fit` prints."""
    table = run(environment, "-m", "natstim", "fit", model, *options).stdout
    return ", ".join(re.findall(rf"^\W*{model}\W+\d+\W+\d+\s+(-?[\d.]+)", table, re.M))


def fit(tree, seed):
    with installation(tree) as environment:
        return timed(lambda: fitted_nats(environment, "mix64", "--patch-size", 8, "--seed", seed))


def first_start(tree, protocol):
    port = free_ports()
    address = f"127.0.0.1:{port}"
    command = [*PYTHON, "-m", "natstim", "rig", "--simulate", f"--port={port}"]
    with (
        installation(tree) as environment,
        subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as rig,
    ):
        try:
            while run(environment, "-c", HEALTHY, address, check=False).returncode:
                if rig.poll() is not None:
                    sys.exit(f"The rig of {tree} did not start.")
                time.sleep(1)
            _, seconds = timed(lambda: run(environment, "-c", PREPARE, address, protocol))
        finally:
            rig.terminate()
        # The rig has left these fits in the cache.
        nats = protocol == "mix" and fitted_nats(environment, "mix256", "--patch-size", 5, 8)
        return nats or "", seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--protocol")
    options = parser.parse_args()
    jobs = [(f"`fit mix64`, 8×8, seed {seed}", fit, seed) for seed in range(options.seeds)]
    if options.protocol:
        jobs = [(f"first start of `{options.protocol}`", first_start, options.protocol)]

    def rows():
        for name, job, argument in jobs:
            (old_nats, old), (nats, new) = (job(tree, argument) for tree in TREES)
            yield name, f"{new:.1f}", f"{old:.1f}", f"{old / new:.2f}", nats, old_nats

    header = ["Wait", "Seconds", "Release's", "Times faster (target: 2)", "Nats", "Release's"]
    print_table(header, rows())


if __name__ == "__main__":
    main()
