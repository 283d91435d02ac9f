"""Many MEC stimuli against the first release ($NATSTIM_RELEASED), and the time of `evaluate`.

python -m benchmarks.stimuli_speed [streams | evaluate] [--count N]
"""

import argparse
import subprocess

from benchmarks.common import datasets, print_table, timed
from benchmarks.mix_speed import PYTHON, TREES, installation
from benchmarks.stimgen import MODELS
from natstim.launch.supervisor import free_ports
from tests.support.processes import eventually

# Run by each tree's own client. The first stream also starts the server's processes.
STREAM = """
import hashlib, sys, time
from natstim import StimgenClient
from natstim.stimuli.request import Request

address, (size, count) = sys.argv[1], map(int, sys.argv[2:])
with StimgenClient(address) as client:
    client.fit("mec16", size)
    for first in (count, 0):
        requests = [Request("mec16", size, first + seed) for seed in range(count)]
        start = time.perf_counter()
        textures = [stimulus.textures for stimulus in client.generate_many(requests)]
        seconds = time.perf_counter() - start
print(count / seconds, hashlib.sha256(b"".join(map(bytes, textures))).hexdigest())
"""


def stream_rates(tree, count):
    """For each size, stimuli a second and the digest of all their pixels."""
    address, images = f"127.0.0.1:{free_ports()}", datasets() / "vanhateren"
    serve = [
        *PYTHON,
        "-m",
        "natstim",
        "serve",
        "stimgen",
        f"--listen={address}",
        "--images",
        images,
    ]
    with (
        installation(tree) as environment,
        subprocess.Popen(serve, env=environment, stderr=subprocess.DEVNULL) as server,
    ):

        def run(script, *arguments):
            command = [*PYTHON, "-c", script, address, *map(str, arguments)]
            return subprocess.run(command, env=environment, capture_output=True, text=True)

        try:
            ask = "import natstim, sys; natstim.StimgenClient(sys.argv[1]).corpora()"
            eventually(lambda: not run(ask).returncode)
            return {size: run(STREAM, size, count).stdout.split() for size in (8, 16)}
        finally:
            server.terminate()


def streams(count):
    old, new = (stream_rates(tree, count) for tree in TREES)
    rows = (
        (
            f"{size}×{size}",
            *(f"{float(each[size][0]):,.0f}" for each in (new, old)),
            f"{float(new[size][0]) / float(old[size][0]):.2f}",
            "yes" if new[size][1] == old[size][1] else "NO",
        )
        for size in new
    )
    header = "`mec16`", "a second", "release's", "times faster (target at 16×16: 2)", "same pixels"
    print_table(header, rows)


def evaluate():
    flags = "--images", datasets() / "vanhateren", "--patch-size", "5"
    command = [*PYTHON, "-m", "natstim", "evaluate", *MODELS, *flags]
    with installation(TREES[1]) as environment:
        _, seconds = timed(
            lambda: subprocess.run(command, env=environment, check=True, stderr=subprocess.DEVNULL)
        )
    row = "`natstim evaluate`, ten models at 5×5, empty cache", f"{seconds:.0f}"
    print_table(("command", "seconds (target < 120)"), [row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("streams", "evaluate"))
    parser.add_argument("--count", type=int, default=2000)
    options = parser.parse_args()
    if options.part != "evaluate":
        streams(options.count)
    if options.part != "streams":
        evaluate()
